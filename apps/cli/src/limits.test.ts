import { expect, test } from "bun:test"
import { outcomeBrief } from "@omo-dag/engine/tool"
import { gated, project, statesOf, until } from "./testing/project.ts"

const NO_RETRY = { retry: { enabled: false } }
const agent = (id, fields = {}) => ({ id, prompt: id, subagent_type: "pi", ...fields })
const limited = (message) => ({ error: { message, type: "usage_limit_reached" }, status: 400 })
const countOf = (events, type) => events.filter((event) => event.type === type).length

test("with forty nodes queued, a limit holds one agent through a kill, and the same conversation goes on", async () => {
  const p = project()
  const replies = [limited("You've hit your usage limit. Try again in 3 hours."), limited("Try again in 1s.")]
  const pi = await p.pi(() => replies.shift() ?? "done", NO_RETRY)
  const others = Array.from({ length: 37 }, (_, index) => agent(`n${index}`, { subagent_type: "echo" }))
  const plan = p.plan([agent("a"), agent("b"), agent("c"), ...others], {
    agents: { pi: { concurrency: 1 }, echo: { command: "cat" } },
  })
  const owner = p.start("run", plan)
  await owner.says("a is waiting until")
  const waiting = await until(async () => {
    const snapshot = await p.json("status", "plan")
    return snapshot.counts.completed === 37 && snapshot
  })
  expect(statesOf(waiting)).toMatchObject({ a: "blocked", b: "scheduled", c: "scheduled" })
  expect(waiting.nodes[0].blocked).toMatchObject({ reason: "usage_limit", agent: "pi" })
  expect((await p.dag("status", "plan")).stdout).toMatch(/waiting until .* \(in (3h|2h5\dm)\) .* hit your usage limit/)
  expect(outcomeBrief(waiting, true)).toMatch(/waiting until .* usage limit of pi/)

  await owner.signal("SIGKILL")
  await p.dag("resume", "plan", "--detach")
  expect([(await p.json("status", "plan")).limits, pi.requests.length]).toEqual([waiting.limits, 1])
  await p.dag("retry", "plan", "a")
  const { exit, snapshot } = await p.json("wait", "plan")
  expect([exit, snapshot.nodes[0].execAttempt]).toEqual([0, undefined])
  expect(pi.requests.map(({ user }) => `${user[0]}${user.length}`)).toEqual(["a1", "a2", "a3", "b1", "c1"])
  const events = await p.events()
  const { until: reset } = events.findLast(({ type }) => type === "dag.agent.limited")
  const launches = events.filter(({ type, nodeId }) => type === "dag.node.task-attached" && nodeId === "a")
  expect(launches.at(-1).at >= reset).toBe(true)
})

test("a reviewer that exits with 75 is waited for, and its author runs once", async () => {
  const p = project()
  await p.launch(["sh", "-c", "git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m base"])
    .ended
  const script = (text) => ({ command: "sh", args: ["-c", text] })
  const plan = p.plan(
    [agent("a", { subagent_type: "author", judgment: { criterion: "Good.", subagent_type: "judge" } })],
    {
      agents: { author: script("echo ran >> runs"), judge: script("mkdir .git/asked && exit 75; echo PASS") },
    },
  )
  expect(await p.json("run", plan)).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect([p.read("runs"), countOf(await p.events(), "dag.agent.limited")]).toEqual(["ran\n", 1])
})

test("a budget covers 12 of 13 nodes; once it is raised only the last runs, and the total carries over", async () => {
  const p = project()
  const pi = await p.pi(() => "done")
  const twelve = Array.from({ length: 12 }, (_, index) => agent(`n${index}`))
  const last = agent("last", { dependsOn: twelve.map(({ id }) => id) })
  const spent = await p.dag("run", p.plan([...twelve, last], { concurrency: 3, budget: { usd: 0.0072 } }))
  expect(spent).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/12\/13[^]*\$0.0072 of \$0.0072[^]*--budget usd=/),
  })
  expect(await p.json("resume", "plan")).toMatchObject({ exit: 2, error: { code: "budget_spent" } })
  const { exit, snapshot } = await p.json("resume", "plan", "--budget", "usd=60", "--budget", "tokens=9000")
  expect([exit, pi.requests.length]).toEqual([0, 13])
  expect(snapshot.budget).toEqual({ usd: 60, spentUsd: 0.0078, tokens: 9000, spentTokens: 1560 })
}, 120_000)

test("with no owner, the keeper stops agents that together spend the budget, and lets a command finish", async () => {
  const p = project()
  const { promise: ownerIsGone, resolve } = Promise.withResolvers()
  // Each uses 120 tokens of the 200, and then works for good.
  const pi = await p.pi(async () => (await ownerIsGone, { tool: "bash", args: { command: "sleep 600" } }))
  const owner = p.start("run", p.plan([agent("a"), agent("b"), gated("c")], { budget: { tokens: 200 } }))
  await until(() => pi.requests.length === 2)
  await owner.signal("SIGKILL")
  resolve()
  const [ledger] = new Bun.Glob("dag/results/*/keeper.jsonl").scanSync({ cwd: p.env.DAG_STATE_DIR, absolute: true })
  await until(async () => (await Bun.file(ledger).text()).match(/"stopped"/g)?.length === 2)
  p.open("c")
  await p.quiet()
  const { exit, snapshot } = await p.json("resume", "plan")
  expect([exit, snapshot.pause, snapshot.budget.spentTokens]).toEqual([3, { reason: "budget" }, 240])
  expect([snapshot.counts.completed, snapshot.counts.failed, pi.requests.length]).toEqual([1, 0, 2])
})

test("a model with no price is stopped under a budget in dollars, and the run says why", async () => {
  const p = project()
  const pi = await p.pi(() => ({ tool: "bash", args: { command: "sleep 600" } }))
  const models = Bun.file(`${pi.env.PI_CODING_AGENT_DIR}/models.json`)
  await models.write(JSON.stringify(await models.json(), (name, value) => (name === "cost" ? undefined : value)))
  expect(await p.dag("run", p.plan([agent("a")], { budget: { usd: 5 } }))).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("reports tokens but no price"),
  })
})

test("a plan whose reviewer cannot report what its budget counts is refused before anything starts", async () => {
  const p = project()
  const nodes = [{ id: "a", run: "true", judgment: { criterion: "Good.", subagent_type: "judge" } }]
  const plan = p.plan(nodes, { agents: { judge: { command: "cat" } }, budget: { tokens: 100 } })
  const { exit, error } = await p.json("run", plan)
  expect([exit, error.message]).toEqual([2, expect.stringContaining('"judge" cannot report tokens')])
  expect((await p.json("ls")).runs).toEqual([])
})
