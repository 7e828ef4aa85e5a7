import { expect, test } from "bun:test"
import { library, refusalOf, sh } from "./testing/index.ts"

test("templates that would fill gigabytes fail their node, and not the run's owner", async () => {
  const engine = await library().engine()
  const nodes = [
    sh("large", "yes | head -c 4000000"),
    { id: "filled", dependsOn: "large", prompt: "{{nodes.large.output}}".repeat(2000), subagent_type: "held" },
  ]
  const result = await (await engine.start({ key: "k", nodes })).done()
  expect(result).toMatchObject({ status: "failed", nodes: { filled: { error: { code: "invalid_data" } } } })
})

test("defaults that would fill gigabytes, once each node has them, are refused", async () => {
  const engine = await library().engine()
  const nodes = Array.from({ length: 300 }, (_, id) => ({ id, run: "true" }))
  const refusal = await refusalOf(engine.validate({ key: "k", defaults: { description: "x".repeat(1e6) }, nodes }))
  expect(refusal.message).toContain('"defaults"')
})
