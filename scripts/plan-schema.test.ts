import { expect, test } from "bun:test"
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { readReply } from "../packages/dag-core/src/index.ts"
import { compileText } from "../packages/dag-core/src/testing/plans.ts"
import { planJsonSchema } from "./plan-schema.ts"

const ROOT = dirname(import.meta.dirname)
const schema = JSON.parse(planJsonSchema())
const read = (pattern) =>
  [...new Bun.Glob(pattern).scanSync(ROOT)].map((file) => readFileSync(join(ROOT, file), "utf8"))
/** As an editor reads it, with no help from our reader. */
const misfitOf = (yaml) => readReply(JSON.stringify(Bun.YAML.parse(yaml)), schema).misfit
const withFields = (fields) => `nodes: [{ id: a, ${fields} }]`

const SHORTHANDS = `
$schema: plan.schema.json
key: 1.10
concurrency: "4"
commitsAllowed: no
budget: { usd: 0.5, time: 1h 30m }
setup: npm ci
finalChecks: [[npm, test, 1], { command: make, once: yes, timeout: 5m }]
finalJudgment: It is tidy.
agents: { mine: { command: ./agent, env: { A: 1, B: }, tools: read } }
defaults:
nodes:
  - { id: 1, run: true, dependsOn: , forEach: [1, { a: null }], output: { type: object } }
  - { id: null, dependsOn: 1, prompt: 5, category: quick, judgment: { criterion: c }, writes: src, checks: make }
`

test("the schema takes every plan of the examples and the manual, and every shorthand", async () => {
  const inPages = [...read("docs/*.md"), ...read("README.md")].flatMap((page) =>
    Array.from(page.matchAll(/^```yaml\n([^]*?)^```/gm), ([, plan]) => plan),
  )
  const plans = [SHORTHANDS, ...read("examples/*/*.yaml"), ...inPages]
  expect(plans.length).toBeGreaterThan(8)
  for (const plan of plans) {
    expect((await compileText(plan)).problems).toEqual([])
    expect(misfitOf(plan)).toBeUndefined()
  }
})

test.each([
  "node: []",
  "nodes: [{ run: x }]",
  `workspace: worktrees\n${withFields("run: x")}`,
  `agents: { a: { drivr: pi } }\n${withFields("run: x")}`,
  withFields("promt: x"),
  withFields("run: x, timeout: 10"),
  withFields("run: x, timeout: ten minutes"),
  withFields("run: x, retries: many"),
  withFields("run: x, checks: [{ command: x, onse: true }]"),
])("it flags %j", (plan) => expect(misfitOf(plan)).toBeString())

test("every field has a description", () => {
  const fields = []
  JSON.stringify(schema, (keyword, value) => (keyword === "properties" && fields.push(...Object.entries(value)), value))
  expect(fields.length).toBeGreaterThan(50)
  expect(fields.filter(([, { description }]) => !description).map(([name]) => name)).toEqual([])
})
