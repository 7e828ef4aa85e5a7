import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { readReply } from "./data/json-reply.ts"
import { expand, parseReference, valueAlong } from "./data/template.ts"
import { parseDocument } from "./document/document.ts"
import { formatDuration, parseDuration } from "./duration.ts"
import { outputSchema } from "./plan/output-schema.ts"
import { joinWords, splitWords } from "./plan/words.ts"
import { damaged, samples, textsOf } from "./testing/fuzz.ts"
import { compileText } from "./testing/plans.ts"

const JSON_PIECES = ['"a"', '"', "\\", "\\u00e9", "{", "}", "[", "]", ":", ",", "1", "-", ".5", "e", "true", " ", "\n"]

test("any text is a duration that can be written and read again, or none", async () => {
  const texts = textsOf(["1", "0", "90", ".", "5", "ms", "s", "m", "h", "d", " ", "-", "e"], 5)
  const read = (await samples(texts, 5000)).flatMap((text) => parseDuration(text) ?? [])
  expect(read.length).toBeGreaterThan(20)
  for (const ms of read) {
    expect(ms).toBeGreaterThanOrEqual(0)
    expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(ms / 20)
  }
})

test("any command line gives a cause, or words that can be joined and split again", async () => {
  for (const line of await samples(textsOf(["a", " ", "'", '"', "\\", "\n", "$", "|", "=", "“", "\u00a0"], 8), 5000)) {
    const split = splitWords(line)
    if ("fault" in split) expect(split.fault).toMatch(/^(has|ends) /)
    else expect(splitWords(joinWords(split.words))).toEqual(split)
  }
})

test("any template is left as it is, or names a part that the value itself has", async () => {
  const steps = textsOf([".", "[", "]", "0", "list", "length", "__proto__", "constructor", "{", "}}", " "], 4)
  const templates = fc.tuple(fc.constantFrom("item", " nodes.a.output", "nodes.{a}.output", "nodes"), steps)
  const value = { list: [7] }
  for (const [head, rest] of await samples(templates, 5000)) {
    expect(expand(`{{${head}${rest}}}`, () => undefined)).toBe(`{{${head}${rest}}}`)
    expect([undefined, value, value.list, 7]).toContain(valueAlong(value, parseReference(head + rest)?.path ?? []))
  }
})

test("the JSON reader agrees with JSON.parse, but for repeated fields and trailing commas", async () => {
  for (const text of await samples(textsOf(JSON_PIECES, 7), 10_000)) {
    // Within an `output` schema nothing is taken as typed.
    const whole = `{"defaults": {"output": {"const": ${text}}}}`
    const { value, fault } = await parseDocument(whole, "json", "plan")
    if (!fault) expect(value).toEqual(Bun.JSONC.parse(whole))
    else if (!fault.message.includes("twice")) expect(() => JSON.parse(whole)).toThrow()
  }
})

test("any YAML gives a plan or problems with their lines", async () => {
  const pieces = [
    "nodes:",
    "id: a",
    "run:",
    "output:",
    "\n",
    "\r",
    "  ",
    " ",
    "\t",
    "- ",
    "? ",
    ": ",
    "&a ",
    "*a",
    "<<: ",
  ]
  const more = ["[", "]", "{", "}", ",", "|", ">", "'", '"', "!!str ", "#", "---\n", "...\n", "%YAML 1.2\n"]
  for (const text of await samples(textsOf([...pieces, ...more], 10), 10_000)) {
    const { plan, problems } = await compileText(text)
    expect(problems.length + plan.nodes.length).toBeGreaterThan(0)
    for (const { line, column } of problems) expect(Math.min(line, column)).toBeGreaterThan(0)
  }
})

test("a schema is refused with the plan, or can judge any reply", async () => {
  const schema = {
    type: ["object", "array"],
    required: ["a"],
    properties: { a: { $ref: "#/$defs/a" } },
    patternProperties: { "^a": { enum: [1], multipleOf: 2 } },
    dependentRequired: { a: ["b"] },
    dependentSchemas: { a: { minProperties: 1 } },
    unevaluatedProperties: { type: "string" },
    items: { anyOf: [{ const: 1 }, { format: "date", pattern: "a" }] },
    $defs: { a: { $anchor: "a", not: { type: "null" } } },
  }
  const replies = fc.oneof(textsOf([...JSON_PIECES, "```\n"]), fc.constantFrom('{"a": 1, "c": 2}', '["a", 1, {}]'))
  for (const [written, reply] of await samples(fc.tuple(damaged([schema]), replies), 3000)) {
    const each = JSON.parse(JSON.stringify(written))
    if (outputSchema.safeParse(each).success)
      expect([each, readReply(reply, each).misfit ?? ""]).not.toEqual([
        each,
        expect.stringContaining("cannot be applied"),
      ])
  }
})
