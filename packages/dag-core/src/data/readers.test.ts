import { expect, test } from "bun:test"
import { readReply } from "./json-reply.ts"
import { expand } from "./template.ts"

const PIECES = [
  "{",
  "}",
  "{{",
  "}}",
  "[",
  "]",
  '"',
  "\\",
  ":",
  ",",
  ".",
  "1",
  " ",
  "\n",
  "\r",
  "```",
  "item",
  "nodes.a.output",
]

function* noises(count) {
  const roll = (...seeds) => Bun.hash.crc32(seeds.join())
  for (let seed = 0; seed < count; seed++)
    yield Array.from({ length: roll(seed) % 30 }, (_, at) => PIECES[roll(seed, at) % PIECES.length]).join("")
}

test("any text gives a value or a misfit, and a fenced answer is found after any noise on one line", () => {
  for (const noise of noises(2000)) {
    expect(Object.keys(readReply(noise))).toHaveLength(1)
    const reply = `So ${noise.replaceAll(/[\r\n]/g, " ")}\n\`\`\`json\n{"a":1}\n\`\`\``
    expect(readReply(reply, { type: "object", required: ["a"] })).toEqual({ value: { a: 1 } })
  }
})

test("expansion changes nothing but its templates, and never reads a value again", () => {
  for (const noise of noises(2000)) {
    expect(expand(noise, (_, written) => written)).toBe(noise)
    expect(expand("<{{item}}>", () => noise)).toBe(`<${noise}>`)
  }
})

test("JSON that is nested too deeply to be written again is a misfit", () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth)
  expect(readReply(nested(100))).toHaveProperty("value")
  expect(Object.keys(readReply(nested(50_000)))).toEqual(["misfit"])
})

test("a fence is found between Windows line ends", () => {
  expect(readReply("Here:\r\n```json\r\n7\r\n```\r\n")).toEqual({ value: 7 })
})

const STRINGS = { type: "array", items: { type: "string" } }

test.each([
  ['Todo: - [ ] look. Answer: ["a", 2]', STRINGS, undefined],
  ['Answer: ["a"], as in [1]. Todo: - [ ] look.', STRINGS, ["a"]],
  ["There are none: []", STRINGS, []],
  ['The format is {"ok":false,"why":"an example"}. My answer: {"ok":true}', {}, { ok: true }],
  ['{"ok":true} holds for ["x"]', { type: "object" }, { ok: true }],
  ["The count is: 42", { type: "integer" }, 42],
  ["I looked at 3 files", { type: "integer" }, undefined],
])("the answer in %j is its last JSON of the right kind, and nothing else is tried", (text, schema, value) => {
  expect(readReply(text, schema).value).toEqual(value)
})

test("a schema that would take for ever is a misfit, and does not hang the owner", () => {
  const doubling = Array.from({ length: 60 }, (_, level) => ({
    allOf: [0, 1].map(() => ({ $ref: `#/$defs/${level + 1}` })),
  }))
  const schema = { $ref: "#/$defs/0", $defs: Object.fromEntries([...doubling, {}].entries()) }
  expect(readReply("1", schema)).toEqual({ misfit: expect.stringContaining("timed out") })
})
