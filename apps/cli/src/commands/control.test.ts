import { describe, expect, test } from "bun:test"
import { gated, project, sh, statesOf, until } from "../testing/project.ts"

/** A run in which `bad` has failed and `slow` is running, under a live owner or with none. */
async function underWay(ownership, options?) {
  const p = project(options)
  const nodes = [gated("bad"), gated("slow"), sh("after-bad", "true", "bad"), sh("after-slow", "true", "slow")]
  p.open("bad", "exit 1")
  const owner = p.start("run", p.plan(nodes))
  await p.reached("bad", "failed")
  const slow = await p.launched("slow")
  if (ownership === "ownerless") await owner.signal("SIGKILL")
  return { ...p, nodes, slow }
}

describe.each([
  ["live", "bun"],
  ["ownerless", "bun"],
  ["ownerless", "node"],
])("a run that is %s, on %s", (ownership, runtime) => {
  test("retry runs a failed node and its dependent beside the running one", async () => {
    const p = await underWay(ownership, { runtime })
    p.open("bad")
    expect(await p.json("retry", "plan")).toMatchObject({ exit: 0, status: "running", nodeIds: ["bad"] })
    await p.reached("after-bad", "completed")
    p.open("slow")
    expect((await p.json("wait", "plan")).status).toBe("completed")
    expect(
      p
        .launches()
        .map(({ id, attempt }) => `${id} ${attempt}`)
        .sort(),
    ).toEqual(["bad 1", "bad 2", "slow 1"])
  })

  test("cancel returns once the agents have gone", async () => {
    const p = await underWay(ownership, { runtime })
    expect(await p.json("cancel", "plan", "--reason", "enough")).toMatchObject({ exit: 0, status: "cancelled" })
    expect(p.isAlive(p.slow.pid)).toBe(false)
    expect(await p.json("wait", "plan")).toMatchObject({
      exit: 1,
      nodes: { bad: { state: "failed" }, slow: { reason: "enough" } },
    })
    await p.quiet()
  })

  test("cancel of one node lets the run go on to its end", async () => {
    const p = await underWay(ownership, { runtime })
    expect(await p.json("cancel", "plan", "slow")).toMatchObject({ exit: 0, nodeIds: ["slow"] })
    expect(p.isAlive(p.slow.pid)).toBe(false)
    expect(await p.json("wait", "plan")).toMatchObject({
      status: "failed",
      nodes: { "after-slow": { state: "skipped" } },
    })
  })

  test("pause lets an attempt finish and starts nothing, not even a retry, until resume", async () => {
    const p = await underWay(ownership, { runtime })
    expect(await p.json("pause", "plan")).toMatchObject({ exit: 0, status: "paused", pause: { reason: "user" } })
    p.open("bad")
    p.open("slow")
    await p.quiet()
    expect(await p.json("retry", "plan")).toMatchObject({ exit: 0, status: "paused" })
    expect((await p.json("wait", "plan")).exit).toBe(3)
    expect(p.launches()).toHaveLength(2)

    expect(await p.json("resume", "plan", "--detach")).toMatchObject({ exit: 0, reused: true })
    expect([(await p.json("wait", "plan")).status, p.launches().length]).toEqual(["completed", 3])
  })

  test("pause --now stops the attempts", async () => {
    const p = await underWay(ownership, { runtime })
    await p.dag("pause", "plan", "--now")
    expect(p.isAlive(p.slow.pid)).toBe(false)
    expect(await p.json("wait", "plan")).toMatchObject({
      exit: 3,
      nodes: { slow: { error: { code: "task_interrupted" } } },
    })
  })

  test("amend changes what is not in flight, and refuses what is", async () => {
    const p = await underWay(ownership, { runtime })
    expect(await p.json("amend", "plan", p.plan(p.nodes.with(1, sh("slow", "true"))))).toMatchObject({
      exit: 2,
      error: { code: "amend_running_node", nodeIds: ["slow"] },
    })
    expect(
      await p.json("amend", "plan", p.plan([...p.nodes.with(0, sh("bad", "true")), sh("new", "true", "bad")])),
    ).toMatchObject({
      exit: 0,
      changedNodeIds: ["bad"],
      addedNodeIds: ["new"],
    })
    expect(statesOf(await p.reached("new", "completed")).slow).toBe("running")
  })
})

test("a control sees what ended while the run had no owner", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  await p.launched("a")
  await owner.signal("SIGKILL")
  p.open("a", "exit 1")
  await p.quiet()
  p.open("a")
  expect(await p.json("retry", "plan")).toMatchObject({ exit: 0, nodeIds: ["a"] })
  expect((await p.json("wait", "plan")).status).toBe("completed")
})

test("amend --dry-run says what would run again and changes nothing; amend then reopens a settled run", async () => {
  const p = project()
  for (const id of ["a", "c", "other"]) p.open(id)
  const nodes = [gated("a"), sh("b", "true", "a"), gated("c", "b"), gated("other")]
  const { runId } = await p.json("run", p.plan(nodes))
  const journal = p.read(p.journal(runId))
  p.plan(nodes.with(1, sh("b", "echo new", "a")))

  expect(await p.json("amend", "plan", "plan.json", "--dry-run")).toMatchObject({
    exit: 0,
    changedNodeIds: ["b"],
    reruns: [{ nodeId: "b", runStats: { runtime_ms: expect.any(Number) } }, { nodeId: "c" }],
  })
  expect((await p.dag("amend", "plan", "plan.json", "--dry-run")).stdout).toContain("2 nodes would run again")
  expect(p.read(p.journal(runId))).toBe(journal)

  await p.dag("amend", "plan", "plan.json")
  expect(await p.json("wait", "plan")).toMatchObject({
    status: "completed",
    snapshot: { generation: 2 },
    nodes: { b: { output: "new\n" } },
  })
  expect(p.launchedIds().sort()).toEqual(["a", "c", "c", "other"])
  expect((await p.dag("run", "plan.json")).stdout).toContain("nothing was launched")
})

test("retry --prompt reopens a failed run with the new prompt", async () => {
  const p = project()
  const agents = { picky: { driver: "command", command: "grep", args: ["please"] } }
  await p.dag("run", p.plan([{ id: "a", prompt: "do it", subagent_type: "picky" }], { agents }))
  expect((await p.dag("retry", "plan", "a", "--prompt", "do it, please")).code).toBe(0)
  expect((await p.json("wait", "plan")).nodes.a.output).toBe("do it, please\n")
})

test("on a completed run, controls do nothing or are refused with a code and a next step", async () => {
  const p = project()
  const { runId } = await p.json("run", p.plan([sh("a", "true")]))
  const journal = p.read(p.journal(runId))
  for (const verb of ["pause", "cancel", "resume"])
    expect(await p.json(verb, "plan")).toMatchObject({ exit: 0, status: "completed" })
  const renamed = p.write("renamed.json", { key: "else", nodes: [sh("a", "true")] })
  for (const [code, ...words] of [
    ["node_not_retryable", "retry", "plan"],
    ["node_not_retryable", "retry", "plan", "a"],
    ["node_not_found", "cancel", "plan", "b"],
    ["node_not_continuable", "send", "plan", "a", "more"],
    ["invalid_arguments", "send", "plan", "a", " "],
    ["invalid_amendment", "amend", "plan", renamed],
  ]) {
    expect(await p.json(...words)).toMatchObject({
      exit: 2,
      error: { code, next: expect.arrayContaining([expect.stringMatching(/^dag /)]) },
    })
  }
  expect(p.read(p.journal(runId))).toBe(journal)
})

test("concurrent retries of a settled run launch its node once", async () => {
  const p = project()
  p.open("a", "exit 1")
  await p.dag("run", p.plan([gated("a")]))
  p.shut("a")
  const retries = await Promise.all([1, 2, 3, 4].map(() => p.json("retry", "plan")))
  expect(retries.map(({ exit }) => exit).sort()).toEqual([0, 2, 2, 2])
  await until(() => p.launches().length === 2)
  p.open("a")
  expect([(await p.json("wait", "plan")).status, p.launches().length]).toEqual(["completed", 2])
})
