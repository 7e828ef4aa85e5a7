import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { jsonChunks, toJson } from "./json.ts"

test("the chunks of a value make up its line of JSON", async () => {
  const values = fc.dictionary(fc.string(), fc.option(fc.jsonValue({ stringUnit: "binary" }), { nil: undefined }))
  await fc.assert(
    fc.property(values, (value) => expect([...jsonChunks(value)].join("")).toBe(`${toJson(value)}\n`)),
    { seed: 1, numRuns: 300 },
  )
})

test("no chunk of a run's result grows with the number of its nodes", () => {
  const nodes = Array.from({ length: 1000 }, (_, id) => ({ id, output: "x".repeat(1000) }))
  const result = { snapshot: { nodes }, nodes: Object.fromEntries(nodes.map((node) => [node.id, node])) }
  expect(Math.max(...jsonChunks(result).map(({ length }) => length))).toBeLessThan(70_000)
})
