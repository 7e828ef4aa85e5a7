import { expect, test } from "bun:test"
import { gated, project } from "./testing/project.ts"

test("a run whose time is spent exits 3, and goes on only once resume raises its budget", async () => {
  const p = project()
  const nodes = [{ id: "a", prompt: "Wait.", subagent_type: "slow", retries: 1 }]
  const [command, ...args] = gated("a").run
  const plan = p.plan(nodes, { budget: { time: "300ms" }, agents: { slow: { command, args } } })
  const spent = await p.dag("run", plan)
  expect(spent).toMatchObject({ code: 3, stdout: expect.stringContaining("--budget time=") })
  expect(await p.json("resume", "plan")).toMatchObject({ exit: 2, error: { code: "budget_spent" } })
  expect((await p.json("resume", "plan", "--budget", "usd=60")).error.message).toContain("cannot report cost")

  p.open("a")
  const raised = await p.json("resume", "plan", "--budget", "time=1h")
  expect(raised).toMatchObject({ exit: 0, snapshot: { budget: { timeMs: 3_600_000 } } })
})
