import { expect, test } from "bun:test"
import { join } from "node:path"
import { compilePlan, DEFAULT_SETTINGS } from "@omo-dag/core"
import { resolveRoutes } from "./routes.ts"
import { scratchHomes } from "./testing/home.ts"

const home = scratchHomes()

function resolve(targets, fields = {}, context = {}) {
  const nodes = targets.map((target, index) => ({ id: `n${index}`, prompt: "x", ...target }))
  const { plan, problems } = compilePlan({ key: "k", nodes, ...fields }, DEFAULT_SETTINGS)
  const routes = resolveRoutes(plan, { layers: [], functionNames: [], ...context })
  return { ...routes, agents: Object.values(routes.agents), problems: [...problems, ...routes.problems] }
}

test("the plan overrides the project, which overrides the user, field by field", () => {
  const user = { agents: { x: { command: "user", args: ["u"], instructions: "user" } } }
  const project = { agents: { x: { command: "project", args: ["p"] } } }
  const { agents } = resolve(
    [{ subagent_type: "x" }],
    { agents: { x: { command: "plan" } } },
    { layers: [user, project] },
  )
  expect(agents).toMatchObject([{ driver: "command", command: "plan", args: ["p"], instructions: "user" }])
})

test("an agent that changes its driver keeps nothing of the old one", () => {
  const { agents } = resolve([{ subagent_type: "scout" }], { agents: { scout: { driver: "command", command: "x" } } })
  expect(agents).toEqual([{ driver: "command", name: "scout", command: "x", args: [] }])
})

test("a plan's command replaces a function of the same name", () => {
  const { agents } = resolve([{ subagent_type: "x" }], { agents: { x: { command: "cat" } } }, { functionNames: ["x"] })
  expect(agents).toMatchObject([{ driver: "command", command: "cat" }])
})

test("the built-in agents run the user's Pi, and a node's model wins", () => {
  const layers = [{ agents: { pi: { command: "my-pi", args: ["-e"], model: "usual", env: { A: "1" } } } }]
  const { agents } = resolve(
    [{ subagent_type: "reviewer" }, { subagent_type: "implementer", model: "m" }],
    {},
    { layers },
  )
  const pi = { driver: "pi", command: "my-pi", args: ["-e"], env: { A: "1" } }
  expect(agents).toMatchObject([
    { ...pi, model: "usual", tools: ["read", "grep", "find", "ls"] },
    { ...pi, model: "m", tools: undefined },
  ])
})

test("a category picks its agent and model, and omo's own fall back to pi with a diagnostic", () => {
  const layers = [{ categories: { deep: { model: "old" } } }]
  const categories = { deep: { agent: "scout", model: "m" } }
  const { agents, diagnostics } = resolve([{ category: "deep" }, { category: "quick" }], { categories }, { layers })
  expect(agents).toMatchObject([
    { name: "scout", model: "m" },
    { name: "pi", model: undefined },
  ])
  expect(diagnostics).toMatchObject([{ kind: "route_fallback", nodeId: "n1" }])
})

test.each([
  [{ subagent_type: "reveiwer" }, {}, 'Did you mean "reviewer"?'],
  [{ category: "quik" }, {}, 'Did you mean "quick"?'],
  [{ subagent_type: "x" }, {}, 'Define it under "agents"'],
  [{ subagent_type: "constructor" }, {}, 'no agent "constructor"'],
  [{ category: "__proto__" }, {}, 'no category "__proto__"'],
  [{ subagent_type: "x" }, { x: { driver: "command" } }, 'needs a "command"'],
  [{ subagent_type: "x" }, { x: { command: "x", tools: ["read"] } }, "only the pi driver"],
  [{ subagent_type: "x" }, { x: { comand: "x" } }, 'Did you mean "command"?'],
])("%j with the agents %j is one fault, however many nodes share it", (target, agents, cause) => {
  expect(resolve([target, target], { agents }).problems).toMatchObject([{ message: expect.stringContaining(cause) }])
})

test.each([
  ["agent", undefined],
  ["./bin/agent", undefined],
  ["absent", "not on PATH"],
  ["agent --fast", 'its arguments go in "args"'],
  ["./notes", "missing or not executable"],
  ["./bin", "missing or not executable"],
])("the program %j is looked for before anything starts", (command, cause) => {
  const cwd = home({ "bin/agent": "", notes: "" })
  const agents = { x: { command, env: { PATH: join(cwd, "bin") } } }
  const { problems } = resolve([{ subagent_type: "x" }], { agents }, { cwd })
  expect(problems).toMatchObject(cause ? [{ code: "plan_unresolved", message: expect.stringContaining(cause) }] : [])
})
