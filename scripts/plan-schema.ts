// dist/plan.schema.json, for editors. It takes all that a plan's reader does, and leaves the finer rules to `dag validate`.
import * as z from "zod"
import { outputSchema } from "../packages/dag-core/src/plan/output-schema.ts"
import { duration, text, timeLimit } from "../packages/dag-core/src/plan/scalars.ts"
import { nodeSchema, planFrameSchema } from "../packages/dag-core/src/plan/schema.ts"
import { DESCRIPTIONS } from "./plan-descriptions.ts"

interface Schema {
  [keyword: string]: unknown
  properties?: Record<string, Schema>
  required?: string[]
  anyOf?: unknown[]
  enum?: unknown[]
}

/** `id: 1` and `id: null` are taken as typed. */
const SCALAR = { type: ["string", "number", "boolean", "null"] }
const DURATION = { type: "string", pattern: String.raw`^(\d+(\.\d+)? ?(ms|d|h|m|s) ?)+$` }

export function planJsonSchema(): string {
  const plan = planFrameSchema.extend({ nodes: z.array(nodeSchema).min(1) })
  const generated = z.toJSONSchema(plan, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const written = asWritten(zodSchema, { ...jsonSchema } as Schema)
      for (const keyword of Object.keys(jsonSchema)) delete jsonSchema[keyword]
      Object.assign(jsonSchema, written)
    },
  })
  const describe = (_: string, part: Schema | null): unknown =>
    part?.properties ? { ...part, properties: describedFields(part) } : part
  return JSON.stringify({ title: "An omo-dag plan", ...generated }, describe, 2)
}

/** zod describes a value as it is once its shorthand has been written out. This adds the shorthands. */
function asWritten(source: z.core.$ZodType, schema: Schema): Schema {
  if (source instanceof z.ZodUnion && source.options === text.options) return SCALAR
  if (source === duration || source === timeLimit) return DURATION
  if (source === outputSchema) return { type: "object" }
  if (!(source instanceof z.ZodPipe && source.in instanceof z.ZodTransform)) return schema
  if (source.out instanceof z.ZodArray) return { anyOf: [schema, schema.items] }
  if (schema.required?.includes("command")) return { anyOf: [SCALAR, { type: "array", items: SCALAR }, schema] }
  return schema.required?.includes("criterion") ? { anyOf: [{ type: "string" }, schema] } : schema
}

function describedFields({ properties = {}, required = [] }: Schema): Record<string, Schema> {
  const described = Object.entries(properties).map(([name, field]) => [
    name,
    { description: DESCRIPTIONS[name], ...(required.includes(name) ? field : orEmpty(field)) },
  ])
  return Object.fromEntries(described) as Record<string, Schema>
}

/** A field without a value is absent. */
function orEmpty(field: Schema): Schema {
  if (field.anyOf) return { anyOf: [...field.anyOf, { type: "null" }] }
  return { ...field, type: [...new Set([field.type, "null"].flat())], enum: field.enum && [...field.enum, null] }
}
