import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { DEFAULT_SETTINGS } from "../settings.ts"
import { compileText, planOf } from "../testing/plans.ts"
import { compilePlan } from "./compile.ts"
import { fingerprintOf } from "./fingerprint.ts"
import vectors from "./fixtures/compat-vectors.json"
import { graphOf, topologyOf } from "./graph.ts"
import { nodeSchema, planFrameSchema } from "./schema.ts"

const messagesOf = async (text: string) => (await compileText(text)).problems.map(({ message }) => message)
const node = { id: "a", prompt: "Do a.", subagent_type: "pi" }

test.each(vectors)("omo's definition $definition.key compiles to omo's values", ({ definition, ...expected }) => {
  const plan = planOf(definition)
  expect<unknown>({ definitionFingerprint: fingerprintOf(plan), ...topologyOf(graphOf(plan.nodes)) }).toEqual(expected)
})

test("every fault is reported at once, in the file's order, with its line and a suggestion", async () => {
  const lines = [
    "concurency: 2",
    "nodes:",
    "  - { id: build, run: x, dependsOn: [build] }",
    "  - { id: build, run: x }",
    "  - { id: b, run: x, dependsOn: [biuld] }",
    "  - { id: c, run: x, dependsOn: [d] }",
    "  - { id: d, run: x, dependsOn: [c] }",
    "  - { id: e, prompt: x }",
    "  - { id: f, prompt: x, category: quick, subagent_type: pi }",
    "  - { id: g, prompt: x, category: quick, model: m }",
    "  - { id: h, prompt: x, run: x }",
    "  - { id: i }",
    "  - { id: j, run: x, needs: [b] }",
    "  - { id: k/l, run: x }",
    "  - { id: m, prompt: ééé, category: quick }",
    `  - { id: n, run: x, dependsOn: [${"b,".repeat(21)}] }`,
  ]
  const { problems } = await compileText(lines.join("\n"), "yaml", { max_nodes_per_run: 20, max_prompt_bytes: 5 })
  expect(
    problems.map(({ file, line, code, suggestion = "" }) => `${file}:${line} ${code} ${suggestion}`.trim()),
  ).toEqual([
    "plan.yaml:1 unknown_field concurrency",
    "plan.yaml:3 self_dependency",
    "plan.yaml:4 duplicate_node_id",
    "plan.yaml:5 unknown_dependency build",
    "plan.yaml:6 cycle",
    "plan.yaml:8 no_target",
    "plan.yaml:9 both_targets",
    "plan.yaml:10 category_with_model",
    "plan.yaml:11 both_actions",
    "plan.yaml:12 no_action",
    "plan.yaml:13 unknown_field dependsOn",
    "plan.yaml:14 invalid_field",
    "plan.yaml:15 prompt_bytes_exceeded",
    "plan.yaml:16 dependency_fanout_exceeded",
  ])
})

test("a plan with no nodes, or too many, is refused", () => {
  const limits = { ...DEFAULT_SETTINGS, max_nodes_per_run: 1 }
  expect(compilePlan({ nodes: [] }, limits, "k").problems).toMatchObject([{ code: "empty_graph" }])
  expect(compilePlan({ nodes: [node, node] }, limits, "k").problems).toMatchObject([{ code: "node_count_exceeded" }])
})

test.each([
  ["", "It is empty."],
  ["# soon\n", "It is empty."],
  ["- id: a\n  run: x", 'It is a list. Put the nodes under "nodes".'],
  ["Fix the parser", "It is plain text."],
  ["nodes:\n  a: { run: x }", 'must be a list, in which each node begins with "- id: NAME"'],
  ["nodes: [{ id: a, run: { command: x, arg: [y] } }]", 'Did you mean "args"?'],
  ["nodes: [{ id: a, run: { args: [y] } }]", '"run.command" is missing'],
  ["nodes: [{ id: a, promt: x }]", 'Did you mean "prompt"?'],
  ["nodes: [{ id: a, run: x, colour: red }]", '"colour" is not a field. The nearest is'],
  ["nodes: [{ id: a, run: x, __proto__: { retries: 1 } }]", '"__proto__" is not a field'],
  ["nodes: [{ id: a, run: x, timeout: 90 }]", "with a unit"],
  ["nodes: [{ id: a, run: x, timeout: 25d }]", "24d or less"],
  ["nodes: [{ id: a, run: x, model: m }]", "is for an agent"],
  ["nodes: [{ id: a, run: x && y }]", '[sh, -c, "x && y"]'],
  ["defaults: { subagent_type: pi, timeout: 5 }\nnodes: [{ id: a, prompt: x }]", '"defaults.timeout"'],
  ["defaults: { subagent_type: pi, category: c }\nnodes: [{ id: a, prompt: x }, { id: b, prompt: x }]", '"defaults"'],
  ["defaults: { category: c, model: m }\nnodes: [{ id: a, prompt: x }]", "A category picks its own model"],
  ["agents: { __proto__: { command: x } }\nnodes: [{ id: a, run: x }]", '"__proto__"'],
  ["categories: { __proto__: { model: x } }\nnodes: [{ id: a, run: x }]", '"__proto__"'],
  ["agents: { x: { env: { __proto__: x } } }\nnodes: [{ id: a, run: x }]", '"__proto__"'],
])("%j gets one message, which names the cause", async (text, cause) => {
  expect(await messagesOf(text)).toEqual([expect.stringContaining(cause)])
})

test("a short id is not mistaken for another that has nothing in common with it", async () => {
  expect(await messagesOf("nodes: [{ id: a, run: x }, { id: b, run: x, dependsOn: z }]")).toEqual([
    'Node "b" depends on "z", which is not a node.',
  ])
})

test("a queue says where a node runs and not what it does, so it is outside the fingerprint", () => {
  const nodes = [node, { ...node, id: "b", queue: "gpu" }]
  const plan = planOf({ defaults: { queue: "small" }, nodes })
  expect(plan.nodes.map(({ queue }) => queue)).toEqual(["small", "gpu"])
  expect(fingerprintOf(plan)).toBe(fingerprintOf(planOf({ nodes: [node, { ...node, id: "b" }] })))
  const { problems } = compilePlan({ nodes: [{ ...node, queue: 'a "b"' }] }, DEFAULT_SETTINGS, "k")
  expect(problems).toMatchObject([{ message: expect.stringContaining("must be a name") }])
})

test("braces that are no template are left alone, however many", () => {
  const near = ["{{nodes." + ".output".repeat(37_000), "{{nodes.a.output" + " ".repeat(260_000), "{".repeat(262_144)]
  for (const prompt of ["{{name}} ${{ github.sha }} {item}", ...near]) {
    expect(planOf({ nodes: [{ ...node, prompt }] }).nodes[0]!.prompt).toBe(prompt)
  }
})

test("defaults apply wherever they can, and a node's own fields win", () => {
  const plan = planOf({
    defaults: { subagent_type: "pi", model: "m", retries: 2, timeout: "1m", load_skills: "tests" },
    nodes: [
      { id: "a", prompt: "x" },
      { id: "b", prompt: "x", category: "quick", subagent_type: " ", retries: 0 },
      { id: "c", prompt: "x", subagent_type: "scout" },
      { id: "d", run: "x 'y z'" },
    ],
  })
  expect(plan).toMatchObject({ key: "plan", name: "plan" })
  expect(plan.nodes.map(({ route, retries, timeoutMs, skills }) => [route, retries, timeoutMs, skills])).toEqual([
    [{ kind: "agent", agent: "pi", model: "m" }, 2, 60_000, ["tests"]],
    [{ kind: "category", category: "quick" }, 0, 60_000, ["tests"]],
    [{ kind: "agent", agent: "scout" }, 2, 60_000, ["tests"]],
    [{ kind: "command" }, 2, 60_000, undefined],
  ])
  expect(plan.nodes[3]!.run).toEqual({ command: "x", args: ["y z"] })
})

test("the fingerprint covers the work, and not how to go about it", () => {
  const other = { id: "b", run: "x y" }
  const print = (top: object, fields = {}) =>
    fingerprintOf(planOf({ name: "n", nodes: [{ ...node, ...fields }, other], ...top }))
  const same = [
    print({ key: "other", concurrency: 2 }),
    print({ nodes: [{ id: "b", run: ["x", "y"] }, node] }),
    print({}, { timeout: "1s", idleTimeout: "1s", estimate: "1s", load_skills: ["s"], label: "a", dependsOn: [] }),
  ]
  expect(new Set(same)).toEqual(new Set([print({})]))

  const tops = [{}, { name: "m" }, { goal: "g" }, { agents: { x: {} } }, { nodes: [node, { ...other, run: "x z" }] }]
  const fields = ["prompt", "label", "model", "description", "task_summary", "dependsOn"].map((name) => ({
    [name]: "b",
  }))
  const changed = [...tops.map((top) => print(top)), ...[...fields, { retries: 1 }].map((each) => print({}, each))]
  expect(new Set(changed).size).toBe(changed.length)
})

test("any value in any field gives a plan or problems, never a throw", async () => {
  const value = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fc.constantFrom("a", "pi", "1s", { __proto__: null }, [[]]))
  const fieldsOf = (shape: object, item = value) => fc.dictionary(fc.constantFrom(...Object.keys(shape)), item)
  const nodes = fc.array(fc.oneof(fieldsOf(nodeSchema.shape), value), { maxLength: 3 })
  const top = fieldsOf(planFrameSchema.shape, fc.oneof(value, fieldsOf(nodeSchema.shape)) as typeof value)
  await fc.assert(
    fc.property(top, nodes, (fields, drafts) => {
      const { plan, problems } = compilePlan({ nodes: drafts, ...fields }, DEFAULT_SETTINGS, "k")
      expect(problems.length + plan.nodes.length).toBeGreaterThan(0)
      for (const { message } of problems) expect(message).not.toMatch(/undefined|Invalid input|\[object/)
    }),
    { seed: 1, numRuns: 500 },
  )
})
