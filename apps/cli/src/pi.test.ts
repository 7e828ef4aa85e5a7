import { expect, test } from "bun:test"
import { gated, project, sh, statesOf, until } from "./testing/project.ts"

const REFUSED = { error: { message: "credit is too low", type: "invalid_request_error" }, status: 400 }
const agent = (id, prompt, ...dependsOn) => ({ id, prompt, dependsOn, subagent_type: "pi" })
const bash = (command) => ({ tool: "bash", args: { command } })
const AT_WORK = bash("echo $$ > working; until [ -e go ]; do sleep 0.03; done")

test.each(["bun", "node"])(
  "on %s, Pi works through a diamond whose last node uses the others' files",
  async (runtime) => {
    const p = project({ runtime })
    await p.pi(({ user, toolResults }) => toolResults[0] ?? bash(user[0]))
    const { exit, nodes } = await p.json(
      "run",
      p.plan([
        agent("top", "echo seed | tee top"),
        agent("left", "sed s/^/left-/ top | tee left", "top"),
        agent("right", "sed s/^/right-/ top | tee right", "top"),
        agent("bottom", "cat top left right | tee bottom", "left", "right"),
      ]),
    )
    expect([exit, p.read("bottom"), nodes.bottom.output.trim()]).toEqual([
      0,
      "seed\nleft-seed\nright-seed\n",
      "seed\nleft-seed\nright-seed",
    ])
    for (const { runStats } of Object.values(nodes)) {
      expect(runStats).toMatchObject({
        turns: 2,
        tool_calls: 1,
        input_tokens: 200,
        output_tokens: 40,
        cost_usd: expect.closeTo(0.0012, 6),
      })
    }
    expect((await p.dag("status", "plan")).stdout).toContain("960 tokens · $0.0048")
    expect((await p.dag("logs", "plan", "bottom")).stdout).toContain("cat top left right")
    await p.quiet()
  },
)

test("a provider's error fails its node; a revive then holds the run open and saves the dependent", async () => {
  const p = project()
  const pi = await p.pi(({ user, toolResults }) =>
    user.length === 1 ? REFUSED : toolResults.length === 0 ? AT_WORK : "mended",
  )
  const owner = p.start("run", p.plan([gated("a"), agent("b", "Do b."), sh("c", "true", "a", "b")]))
  const { nodes } = await p.reached("b", "failed")
  expect(nodes[1].error).toMatchObject({ code: "task_error", message: expect.stringContaining("credit is too low") })

  expect(await p.json("send", "plan", "b", "Again.")).toMatchObject({ exit: 0, nodeId: "b", delivery: "revive" })
  p.open("a")
  const snapshot = await p.reached("a", "completed")
  expect([snapshot.status, statesOf(snapshot)]).toEqual(["running", { a: "completed", b: "running", c: "pending" }])
  p.write("go", "")
  expect([(await owner.ended).code, (await p.dag("output", "plan", "b")).stdout]).toEqual([0, "mended"])
  expect((await p.events()).filter(({ counts }) => counts)).toMatchObject([{ type: "dag.run.completed" }])
  expect(pi.requests.at(-1).user).toEqual(["Do b.", "Again."])
})

test("a message steers a running agent, even one whose owner has died", async () => {
  const p = project()
  await p.pi(({ user }) => (user.length === 1 ? AT_WORK : user.join("|")))
  const owner = p.start("run", p.plan([agent("a", "Do a.")]))
  await until(() => p.read("working"))
  await owner.signal("SIGKILL")
  expect(await p.json("send", "plan", "a", "Turn left.")).toMatchObject({
    exit: 0,
    delivery: "steer",
    status: "running",
  })
  p.write("go", "")
  expect((await p.json("wait", "plan")).nodes.a.output).toBe("Do a.|Turn left.")
})

test("a message to an agent that failed while its run had no owner revives it", async () => {
  const p = project()
  await p.pi(({ user, toolResults }) => (user.length > 1 ? "mended" : toolResults.length === 0 ? AT_WORK : REFUSED))
  const owner = p.start("run", p.plan([agent("a", "Do a.")]))
  await until(() => p.read("working"))
  await owner.signal("SIGKILL")
  p.write("go", "")
  await p.quiet()
  expect((await p.json("send", "plan", "a", "Again.")).delivery).toBe("revive")
  expect((await p.json("wait", "plan")).nodes.a.output).toBe("mended")
})

test("pause --now stops Pi, and resume continues its conversation, using no attempt", async () => {
  const p = project()
  const pi = await p.pi(({ user, toolResults }) =>
    user.length === 1 ? AT_WORK : (toolResults[0] ?? bash("printf 'attempt %s' $DAG_ATTEMPT")),
  )
  await p.dag("run", p.plan([agent("a", "Do a.")]), "--detach")
  const shell = Number(await until(() => p.read("working")))
  await p.dag("pause", "plan", "--now")
  expect([p.isAlive(shell), statesOf(await p.json("status", "plan"))]).toEqual([false, { a: "pending" }])

  const { exit, nodes, snapshot } = await p.json("resume", "plan")
  expect([exit, nodes.a.output, snapshot.nodes[0].execAttempt]).toEqual([0, "attempt 1", undefined])
  expect(pi.requests.at(-1).user).toEqual(["Do a.", expect.stringContaining("Continue")])
})
