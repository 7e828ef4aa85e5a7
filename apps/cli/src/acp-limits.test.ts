import { expect, test } from "bun:test"
import { join } from "node:path"
import { project } from "./testing/project.ts"

const SCRIPTED = join(import.meta.dirname, "../../../packages/dag-agents/src/testing/scripted-acp.ts")
const agentNamed = (name) => ({ agents: { [name]: { driver: "acp", command: process.execPath, args: [SCRIPTED] } } })
const node = (subagent_type, ...steps) => ({ id: "a", subagent_type, prompt: JSON.stringify(steps) })
const costs = (amount) => ({
  update: { sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount, currency: "USD" } },
})

test("an ACP agent that tells its cost as it works is stopped at the cap, and continues once that is raised", async () => {
  const p = project()
  const plan = p.plan([node("mine", { say: "Working." }, costs(2), { wait: true })], {
    ...agentNamed("mine"),
    budget: { usd: 1, tokens: 1e6 },
  })
  expect(await p.json("run", plan)).toMatchObject({
    exit: 3,
    snapshot: { pause: { reason: "budget" }, counts: { pending: 1 } },
  })
  await p.json("resume", "plan", "--budget", "usd=5")
  expect((await p.json("status", "plan")).nodes[0]).toMatchObject({ state: "completed", attempt: 2 })
})

test("a budget is refused for a preset that cannot report what it counts", async () => {
  const p = project()
  const { exit, error } = await p.json("run", p.plan([node("codex")], { ...agentNamed("codex"), budget: { usd: 1 } }))
  expect([exit, error.message]).toEqual([2, expect.stringContaining("cannot report cost")])
})

test("an ACP agent's usage limit is a wait, after which its conversation goes on", async () => {
  const p = project()
  const error = { code: -32603, message: "Internal error: You've hit your usage limit. Try again in 1 second." }
  const result = await p.json("run", p.plan([node("mine", { say: "Working." }, { error })], agentNamed("mine")))
  expect(result).toMatchObject({ exit: 0, nodes: { a: { output: expect.stringContaining("1 before") } } })
  expect(await p.events()).toContainEqual(expect.objectContaining({ to: "blocked" }))
})
