import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "bun:test"
import { ECHO_MS } from "../signals.ts"
import { gated, project, sh, signal, statesOf, until } from "../testing/project.ts"

describe.each(["bun", "node"])("on %s", (runtime) => {
  test("a run's result and exit code tell how it ended", async () => {
    const p = project({ runtime })
    expect(await p.json("run", p.plan([sh("a", "printf one"), sh("b", "printf two", "a")]))).toMatchObject({
      exit: 0,
      runId: expect.stringMatching(/^dag_[\da-f-]{36}$/),
      status: "completed",
      snapshot: { runKey: "plan", counts: { total: 2, completed: 2 } },
      nodes: { a: { state: "completed", output: "one" }, b: { output: "two" } },
    })
    const failing = p.plan([sh("a", "echo oops >&2; exit 4"), sh("b", "true", "a"), sh("c", "true")], { key: "bad" })
    expect(await p.json("run", failing)).toMatchObject({
      exit: 1,
      status: "failed",
      nodes: {
        a: { error: { code: "task_error", message: expect.stringContaining("oops") } },
        b: { state: "skipped", dependencyIds: ["a"] },
        c: { state: "completed" },
      },
    })
    expect([(await p.dag("wait", "bad")).code, (await p.dag("status", "bad")).code]).toEqual([1, 0])
    await p.quiet()
  })

  test("a detached run outlives the whole process tree of its launcher", async () => {
    const p = project({ runtime })
    const plan = p.plan([gated("a"), gated("b", "a")])
    const launcher = p.launch(["sh", "-c", '"$@"; sleep 600', "sh", ...p.command, "run", plan, "--detach", "--json"])
    await launcher.says("\n")
    expect(JSON.parse(launcher.printed().stdout)).toEqual({ runId: expect.any(String), reused: false })
    const { leaseHolderPid, status } = await p.json("status", "plan")
    expect([status, leaseHolderPid]).toEqual(["running", p.processes().find(({ role }) => role === "owner").pid])

    const tree = new Set([launcher.pid])
    const rows = p.processes()
    for (const member of tree) for (const { pid, parent } of rows) if (parent === member) tree.add(pid)
    for (const pid of tree) signal(pid, "SIGKILL")
    await launcher.ended
    p.open("a")
    p.open("b")
    expect(await p.json("wait", "plan")).toMatchObject({ exit: 0, status: "completed" })
    await p.quiet()
  })

  test.each(["SIGINT", "SIGTERM"])(
    "%s pauses the run and stops its attempts, which are not replayed unasked",
    async (name) => {
      const p = project({ runtime })
      const owner = p.start("run", p.plan([gated("a"), gated("b", "a")]), "--json")
      const { pid } = await p.launched("a")
      const { code, stdout } = await owner.signal(name)
      expect([code, p.isAlive(pid)]).toEqual([3, false])
      expect(JSON.parse(stdout)).toMatchObject({
        snapshot: { status: "paused", pause: { reason: "user" } },
        nodes: { a: { error: { code: "task_interrupted" } }, b: { state: "pending" } },
      })
      await p.quiet()
      expect(await p.json("resume", "plan")).toMatchObject({ exit: 1, status: "failed" })
      expect(p.launchedIds()).toEqual(["a"])
    },
  )

  test("SIGHUP leaves the attempts running, and the same plan again adopts them", async () => {
    const p = project({ runtime })
    const owner = p.start("run", p.plan([gated("a"), sh("b", "true", "a")]))
    const { pid } = await p.launched("a")
    expect([(await owner.signal("SIGHUP")).code, p.isAlive(pid)]).toEqual([3, true])
    expect(await p.json("wait", "plan")).toMatchObject({ exit: 3, snapshot: { pause: { reason: "session_shutdown" } } })

    const successor = p.start("run", "plan.json")
    await successor.says("Resumed")
    p.open("a")
    expect([(await successor.ended).code, p.launchedIds()]).toEqual([0, ["a"]])
  })

  test("a long state path with spaces works, and is private", async () => {
    const p = project({ runtime, stateName: `my state/${"very long ".repeat(20)}é` })
    await p.dag("run", p.plan([gated("a")]), "--detach")
    await p.launched("a")
    expect(await p.json("cancel", "plan")).toMatchObject({ exit: 0, status: "cancelled" })
    await p.quiet()
    const modes = readdirSync(p.stateDir, { recursive: true }).map(
      (name) => statSync(join(p.stateDir, name)).mode & 0o077,
    )
    expect(new Set(modes)).toEqual(new Set([0]))
  })
})

test("the same plan again launches nothing, a changed one conflicts, and --fresh starts anew", async () => {
  const p = project()
  p.open("a")
  const { runId } = await p.json("run", p.plan([gated("a")]))
  expect(await p.dag("run", "plan.json")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/nothing was launched.*--fresh/),
  })
  expect(await p.json("run", "plan.json", "--detach")).toEqual({ exit: 0, runId, reused: true })

  const { exit, error } = await p.json("run", p.plan([gated("a"), sh("b", "true")]))
  expect([exit, error.code, error.runId]).toEqual([2, "definition_conflict", runId])
  expect(error.next.join()).toMatch(/dag amend .*--fresh/)
  expect(p.launchedIds()).toEqual(["a"])

  const fresh = await p.json("run", "plan.json", "--fresh")
  expect(fresh.runId).not.toBe(runId)
  expect([(await p.json("status", "plan")).runId, p.launchedIds()]).toEqual([fresh.runId, ["a", "a"]])
})

test("a live run is joined; Ctrl-C only leaves it, and one who stays gets its result", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  const { pid } = await p.launched("a")
  const [leaver, stayer] = [p.start("run", "plan.json"), p.start("run", "plan.json")]
  for (const each of [leaver, stayer]) await each.says(`already running under process ${owner.pid}`)

  const left = await leaver.signal("SIGINT")
  expect([left.code, p.isAlive(pid), (await p.json("status", "plan")).status]).toEqual([130, true, "running"])
  expect(left.stdout).not.toContain("Stopping")
  p.open("a")
  expect([(await owner.ended).code, (await stayer.ended).code, p.launchedIds()]).toEqual([0, 0, ["a"]])
})

test("concurrent starts of one key make one run", async () => {
  const p = project()
  p.plan([gated("a")])
  const starts = await Promise.all([1, 2, 3, 4, 5].map(() => p.json("run", "plan.json", "--detach")))
  expect(new Set(starts.map(({ runId }) => runId)).size).toBe(1)
  expect(starts.filter(({ reused }) => reused === false)).toHaveLength(1)
  p.open("a")
  expect([(await p.json("wait", "plan")).status, p.launchedIds()]).toEqual(["completed", ["a"]])
})

test("--concurrency overrides the plan's slots", async () => {
  const p = project()
  await p.dag("run", p.plan([gated("a"), gated("b")]), "--detach", "--concurrency", "1")
  expect(statesOf(await p.json("status", "plan"))).toEqual({ a: "running", b: "scheduled" })
})

test("a second Ctrl-C leaves at once, and the keeper sees the stop through", async () => {
  const p = project()
  const owner = p.start("run", p.plan([sh("a", "trap '' TERM; touch deaf; sleep 600")]))
  await until(() => existsSync(join(p.cwd, "deaf")))
  signal(owner.pid, "SIGINT")
  await owner.says("paused")
  const firstMs = performance.now()
  await until(() => performance.now() - firstMs > ECHO_MS)
  signal(owner.pid, "SIGINT")
  // The stop may have come to its end first.
  expect([130, 3]).toContain((await owner.ended).code)
  await p.quiet()
  expect((await p.json("resume", "plan")).nodes.a.error.code).toBe("task_interrupted")
})

test("a signal that a wrapper such as bunx passes on is not a second Ctrl-C", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  const { pid } = await p.launched("a")
  for (const name of ["SIGSTOP", "SIGINT", "SIGTERM", "SIGCONT"]) signal(owner.pid, name)
  await owner.ended
  expect((await p.json("status", "plan")).pause).toEqual({ reason: "user" })
  await until(() => !p.isAlive(pid))
})

test("SIGTERM to a detached owner pauses its run", async () => {
  const p = project()
  await p.dag("run", p.plan([gated("a")]), "--detach")
  await p.launched("a")
  signal((await p.json("status", "plan")).leaseHolderPid, "SIGTERM")
  expect(await p.json("wait", "plan")).toMatchObject({ exit: 3, snapshot: { pause: { reason: "user" } } })
  await p.quiet()
})

test("the cap on active runs refuses one more, until one has ended", async () => {
  const p = project()
  p.write(".omo/dag.yaml", "max_runs_per_session: 1")
  await p.dag("run", p.plan([gated("a")]), "--detach")
  const other = p.write("other.json", { nodes: [sh("x", "true")] })
  expect(await p.json("run", other)).toMatchObject({
    exit: 2,
    error: { code: "run_limit_exceeded", message: expect.stringContaining("max_runs_per_session") },
  })
  p.open("a")
  await p.dag("wait", "plan")
  expect((await p.json("run", other)).status).toBe("completed")
})

test("an attempt inherits the owner's environment, which is never written down", async () => {
  const p = project()
  Object.assign(p.env, { SECRET: "hunter2", "odd.name": "kept" })
  const script = `const { SECRET, DAG_ATTEMPT, DAG_NODE_ID, "odd.name": odd } = process.env
    process.stdout.write([SECRET.length, DAG_ATTEMPT, DAG_NODE_ID, odd].join())`
  await p.dag("run", p.plan([{ id: "a", run: ["node", "-e", script] }]), "--detach")
  expect((await p.json("wait", "plan")).nodes.a.output).toBe("7,1,a,kept")
  await p.quiet()
  expect((await p.launch(["grep", "-r", "hunter2", p.stateDir]).ended).code).toBe(1)
})

test("runs are kept under the user's state home, and a project's subfolders share them", async () => {
  const p = project()
  delete p.env.DAG_STATE_DIR
  await p.launch(["git", "init"]).ended
  p.write("sub/plan.json", { nodes: [sh("a", "pwd")] })
  await p.launch(["sh", "-c", 'cd sub && exec "$@"', "sh", ...p.command, "run", "plan.json"]).ended
  expect((await p.dag("output", "plan", "a")).stdout).toBe(`${p.cwd}/sub\n`)
  expect(readdirSync(join(p.env.HOME, ".local/state/omo-dag"))).toEqual([expect.stringMatching(/^project-/)])
})
