import * as z from "zod"
import type { Problem } from "../refusal.ts"
import { MAX_SUGGESTIONS, nearest, quote } from "../text.ts"

export type Path = (string | number)[]

const NOUNS: Record<string, string> = { array: "a list", object: "a mapping of fields", record: "a mapping of names" }

/** Names that people bring from other tools, which are too far from ours for spelling to find them. */
const SYNONYMS = new Map([
  ...["needs", "deps", "after", "requires", "dependencies"].map((name) => [name, "dependsOn"] as const),
  ...["tasks", "steps", "jobs"].map((name) => [name, "nodes"] as const),
  ...["command", "cmd", "script"].map((name) => [name, "run"] as const),
  ["agent", "subagent_type"],
  ["skills", "load_skills"],
  ["name", "label"],
])

/** Parses an object. Each faulty field is reported and left out, so that the others can still be checked. */
export function parseFields<Schema extends z.ZodObject>(
  schema: Schema,
  value: unknown,
  report: (problem: Omit<Problem, "nodeIds"> & { path: Path }) => void,
): Partial<z.output<Schema>> {
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data

  for (const issue of parsed.error.issues) {
    const path = issue.path as Path
    if (issue.code !== "unrecognized_keys") {
      report({ code: "invalid_field", message: `${describePath(path)} ${describeIssue(issue, value)}.`, path })
      continue
    }
    const unnamed = issue.keys.slice(MAX_SUGGESTIONS)
    if (unnamed.length > 0) {
      const message = `${describePath(path)} has ${unnamed.length} more unknown fields.`
      report({ code: "unknown_field", message, path: [...path, unnamed[0]!] })
    }
    for (const key of issue.keys.slice(0, MAX_SUGGESTIONS)) {
      const { choice: suggestion, isClose } = nearestField(key, fieldsAt(schema, path))
      const message = `${quote(key)} is not a field${path.length > 0 ? ` of ${describePath(path)}` : ""}.`
      report({
        code: "unknown_field",
        message: `${message} ${isClose ? `Did you mean ${quote(suggestion)}?` : `The nearest is ${quote(suggestion)}.`}`,
        path: [...path, key],
        suggestion,
      })
    }
  }
  const sound = Object.entries(schema.shape).flatMap(([name, field]) => {
    const { data } = z.safeParse(field, valueAt(value, [name]))
    return data === undefined ? [] : [[name, data]]
  })
  return Object.fromEntries(sound) as Partial<z.output<Schema>>
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Record<string | number, unknown> | undefined)?.[key], root)
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value)
}

function describeIssue(issue: z.core.$ZodIssue, root: unknown): string {
  const path = issue.path as Path
  if (isMapping(valueAt(root, path.slice(0, -1))) && valueAt(root, path) === undefined) return "is missing"
  if (issue.code === "invalid_key") return issue.issues[0]!.message
  const isStock = issue.code === "invalid_type" && issue.message.startsWith("Invalid input")
  return isStock ? `must be ${NOUNS[issue.expected] ?? `a ${issue.expected}`}` : issue.message
}

function describePath(path: Path): string {
  if (path.length === 0) return "It"
  return quote(path.map((key, depth) => (typeof key === "number" ? `[${key}]` : depth ? `.${key}` : key)).join(""))
}

function nearestField(key: string, fields: string[]): { choice: string; isClose: boolean } {
  const synonym = SYNONYMS.get(key)
  return synonym && fields.includes(synonym) ? { choice: synonym, isClose: true } : nearest(key, fields)!
}

/** The field names of the object that `schema` has at `path`. */
function fieldsAt(schema: z.core.$ZodType, path: Path): string[] {
  if (schema instanceof z.ZodPipe) return fieldsAt(schema.out instanceof z.ZodTransform ? schema.in : schema.out, path)
  if (schema instanceof z.ZodOptional) return fieldsAt(schema.unwrap(), path)
  if (schema instanceof z.ZodArray) return fieldsAt(schema.element, path.slice(1))
  if (schema instanceof z.ZodRecord) return fieldsAt(schema.valueType, path.slice(1))
  const { shape } = schema as z.ZodObject
  return path.length === 0 ? Object.keys(shape) : fieldsAt(shape[path[0]!], path.slice(1))
}
