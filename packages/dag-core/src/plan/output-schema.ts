import { dereference } from "@cfworker/json-schema"
import * as z from "zod"
import { messageOf } from "../refusal.ts"
import { quote } from "../text.ts"

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"] as const
const type = z.enum(TYPES, `must be one of ${TYPES.join(", ")}`)

const pattern = z.string().refine(isPattern, "must be a regular expression")

const PLAIN_KEYWORDS = `$schema $comment title description default examples deprecated readOnly writeOnly const
  contentEncoding contentMediaType`
const BOUNDS = `minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minContains
  maxContains minProperties maxProperties`

const each = (names: string, schema: z.ZodType): z.ZodRawShape =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, schema.optional()]))

/** `true` and `false` are schemas too. */
const subschema: z.ZodType = z.preprocess(
  (value) => (typeof value === "boolean" ? {} : value),
  z.lazy(() => keywords),
)

/** A validator passes over a keyword that it does not know, so a misspelt one would check nothing. */
const keywords: z.ZodType = z.strictObject({
  ...each(PLAIN_KEYWORDS, z.unknown()),
  ...each("$id $ref $anchor", z.string()),
  ...each(BOUNDS, z.number()),
  ...each("items contains unevaluatedItems not if then else", subschema),
  ...each("additionalProperties unevaluatedProperties propertyNames", subschema),
  ...each("properties dependentSchemas $defs definitions", z.record(z.string(), subschema)),
  ...each("allOf anyOf oneOf prefixItems", z.array(subschema)),
  type: z.preprocess((value) => [value].flat(), z.array(type)).optional(),
  required: z.array(z.string()).optional(),
  dependentRequired: z.record(z.string(), z.array(z.string())).optional(),
  format: z
    .string()
    .regex(/^[a-z]/i, "must name a format")
    .optional(),
  enum: z.array(z.unknown()).optional(),
  uniqueItems: z.boolean().optional(),
  pattern: pattern.optional(),
  patternProperties: z.record(pattern, subschema, "must be a mapping from regular expressions to schemas").optional(),
})

/** A JSON Schema, which is checked and then kept as it was written. */
export const outputSchema = z.custom<object>().superRefine((value, context) => {
  const issues = keywords.safeParse(value).error?.issues ?? []
  const fault = issues.length === 0 && referenceFault(value)
  if (fault) context.addIssue(fault)
  for (const issue of issues) {
    const message =
      issue.code === "unrecognized_keys" ? `has ${issue.keys.join(", ")}, which JSON Schema does not` : issue.message
    context.addIssue({
      code: "custom",
      path: issue.path,
      message: message.replace(/^Invalid input: expected/, "must be of type"),
    })
  }
})

/** Otherwise it would be found only once an agent had been paid for a reply. */
function referenceFault(schema: object): string | undefined {
  if (!JSON.stringify(schema).includes('"$ref"')) return undefined
  try {
    const known = dereference(structuredClone(schema))
    const lost = Object.values(known)
      .filter((part) => typeof part === "object")
      .find((part) => part.$ref !== undefined && known[part.__absolute_ref__ ?? part.$ref] === undefined)
    return lost && `has the $ref ${quote(String(lost.$ref))}, which leads to no part of it`
  } catch (error) {
    return `has a $ref or an $id that cannot be followed (${messageOf(error)})`
  }
}

function isPattern(source: string): boolean {
  try {
    return new RegExp(source, "u") instanceof RegExp
  } catch {
    return false
  }
}
