import * as z from "zod"

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"] as const
const type = z.enum(TYPES, `must be one of ${TYPES.join(", ")}`)

const PLAIN_KEYWORDS = `$schema $id $ref $anchor $comment title description default examples deprecated readOnly writeOnly
  const format dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties contentEncoding contentMediaType`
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
  ...each(BOUNDS, z.number()),
  ...each("items contains additionalProperties propertyNames not if then else", subschema),
  ...each("properties patternProperties $defs definitions", z.record(z.string(), subschema)),
  ...each("allOf anyOf oneOf prefixItems", z.array(subschema)),
  type: z.preprocess((value) => [value].flat(), z.array(type)).optional(),
  required: z.array(z.string()).optional(),
  enum: z.array(z.unknown()).optional(),
  uniqueItems: z.boolean().optional(),
  pattern: z.string().refine(isPattern, "must be a regular expression").optional(),
})

/** A JSON Schema, which is checked and then kept as it was written. */
export const outputSchema = z.custom<object>().superRefine((value, context) => {
  for (const issue of keywords.safeParse(value).error?.issues ?? []) {
    const message =
      issue.code === "unrecognized_keys" ? `has ${issue.keys.join(", ")}, which JSON Schema does not` : issue.message
    context.addIssue({
      code: "custom",
      path: issue.path,
      message: message.replace(/^Invalid input: expected/, "must be of type"),
    })
  }
})

function isPattern(source: string): boolean {
  try {
    return new RegExp(source, "u") instanceof RegExp
  } catch {
    return false
  }
}
