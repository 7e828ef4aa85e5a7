import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { DEFAULT_SETTINGS } from "../settings.ts"
import { planOf } from "../testing/plans.ts"
import { compilePlan } from "./compile.ts"
import { fingerprintOf } from "./fingerprint.ts"
import { nodeSchema } from "./schema.ts"

const chain = Array.from({ length: 150 }, (_, index) => ({
  id: `n${index}`,
  prompt: "Do a.",
  subagent_type: "pi",
  dependsOn: index > 0 ? [`n${index - 1}`] : [],
}))

test("the fingerprint of many nodes is that of their JSON as one text", () => {
  expect(fingerprintOf(planOf({ key: "k", setup: ["a"], nodes: chain }))).toBe(
    "ff5fabcf188c6eef3070359c9df61920dc709bc64ca4cc4d624df24ba7749451",
  )
})

test("a node compiles the same at the start of a plan as far into it, where a generated parser reads it", async () => {
  const likely = ["a", "n1", "1s", "3", 2, true, " ", "a b", "a | b", ["a", 1], { command: "a" }, { type: "object" }]
  const value = fc.oneof({ arbitrary: fc.constantFrom(...likely), weight: 5 }, fc.jsonValue({ maxDepth: 2 }))
  const fields = fc.dictionary(fc.constantFrom("stray", ...Object.keys(nodeSchema.shape).slice(1)), value, {
    maxKeys: 3,
  })
  const base = fc.constantFrom({ prompt: "Do it.", category: "deep" }, { run: "true" }, { approval: "Go?" })
  const compiled = (nodes) => {
    const { plan, problems } = compilePlan({ nodes }, DEFAULT_SETTINGS, "k")
    return [plan.nodes.find(({ id }) => id === "it"), problems.map(({ message }) => message)]
  }
  await fc.assert(
    fc.property(base, fields, (action, others) => {
      const node = { ...action, ...others, id: "it" }
      expect(compiled([...chain, node])).toEqual(compiled([node, ...chain]))
    }),
    { seed: 1, numRuns: 1000 },
  )
})
