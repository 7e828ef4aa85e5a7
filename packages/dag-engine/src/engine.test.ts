import { existsSync, rmSync } from "node:fs"
import { expect, spyOn, test } from "bun:test"
import { gated, held, library, reached, refusalOf, statesOf } from "./testing/index.ts"

test("an engine that is reopened in the same process resumes its run at once", async () => {
  const lib = library()
  const plan = { key: "k", nodes: [gated("a"), held("b", "a")] }
  const first = await lib.engine()
  const before = await first.start(plan)
  await lib.launched("a")
  await first.close()
  const { status, snapshot } = await before.done()
  expect([status, snapshot.pause]).toEqual(["paused", { reason: "session_shutdown" }])

  const run = await (await lib.engine()).start(plan)
  expect({ found: run.found, status: run.snapshot.status }).toEqual({ found: "resumed", status: "running" })
  lib.open("a")
  ;(await lib.called("b")).finish()
  expect(await run.done()).toMatchObject({ runId: before.runId, status: "completed" })
  expect(lib.launchedIds()).toEqual(["a"])
})

test("a successor takes over from an engine that is slow to close", async () => {
  const lib = library()
  const plan = { key: "k", nodes: [{ id: "deaf", prompt: "Go.", subagent_type: "deaf" }, gated("a"), held("b", "a")] }
  const agents = { deaf: () => new Promise(() => {}) }
  const [first, second] = [await lib.engine({ agents }), await lib.engine({ agents })]
  await first.start(plan)
  await lib.launched("a")
  const closed = first.close()
  const run = await second.start(plan)
  lib.open("a")
  ;(await lib.called("b")).finish()
  await closed
  expect((await run.done()).nodes).toMatchObject({
    deaf: { error: { code: "task_interrupted" } },
    b: { state: "completed" },
  })
})

test("another conversation neither sees nor takes over a run, which its own finds paused and resumes", async () => {
  const lib = library()
  const plan = { key: "k", nodes: [gated("a")] }
  const own = await lib.engine({ sessionId: "one" })
  const { runId } = await own.start(plan)
  await lib.launched("a")
  await own.close()

  const other = await lib.engine({ sessionId: "two" })
  expect(await other.list()).toEqual({ runs: [] })
  for (const call of [other.resume, other.cancel, other.snapshot]) {
    expect(await refusalOf(call({ runId }))).toMatchObject({ code: "run_not_owned" })
  }
  const namesake = await other.start({ key: "k", nodes: [held("z")] })
  expect(namesake.reused).toBe(false)

  const back = await lib.engine({ sessionId: "one" })
  expect((await back.list()).runs).toMatchObject([{ runId, status: "paused", counts: { running: 1, cancelled: 0 } }])
  lib.open("a")
  expect((await (await back.resume({ runId })).done()).status).toBe("completed")
  expect(lib.launchedIds()).toEqual(["a"])
})

test("when the state folder is deleted the listing is empty and a new run works", async () => {
  const lib = library()
  const engine = await lib.engine({ agents: { echo: () => "done" } })
  const plan = { key: "k", nodes: [{ id: "a", prompt: "Go.", subagent_type: "echo" }] }
  await (await engine.start(plan)).done()
  rmSync(lib.stateDir, { recursive: true })

  expect(await engine.list().catch(({ code }) => code)).toEqual({ runs: [] })
  const run = await engine.start(plan)
  expect([run.reused, (await run.done()).status]).toEqual([false, "completed"])
})

test("a live run whose state folder is deleted stops its agents and says why", async () => {
  const lib = library()
  const engine = await lib.engine()
  const run = await engine.start({ key: "k", nodes: [gated("a"), held("b")] })
  await lib.launched("a")
  const { signal } = await lib.called("b")
  rmSync(lib.stateDir, { recursive: true, maxRetries: 5 })

  expect(await run.done()).toMatchObject({ status: "failed", error: { code: "state_vanished" } })
  expect(signal.aborted).toBe(true)
  await lib.quiet()
  lib.open("a")
  expect((await (await engine.start({ key: "k", nodes: [gated("a")] })).done()).status).toBe("completed")
})

test("concurrent starts of one key make one run", async () => {
  const lib = library()
  const engines = [await lib.engine(), await lib.engine()]
  const runs = await Promise.all(
    [...engines, ...engines].map((engine) => engine.start({ key: "k", nodes: [held("a")] })),
  )
  expect(new Set(runs.map(({ runId }) => runId)).size).toBe(1)
  expect(runs.filter(({ reused }) => !reused)).toHaveLength(1)
  ;(await lib.called("a")).finish()
  for (const run of runs) expect((await run.done()).status).toBe("completed")
  expect(lib.calls).toHaveLength(1)
})

test("work that needs in-process agents is refused where they are missing, and can still be cancelled there", async () => {
  const lib = library()
  const host = await lib.engine({ agents: { own: () => Promise.reject(new Error("no")) } })
  await (await host.start({ key: "k", nodes: [{ id: "a", prompt: "Go.", subagent_type: "own" }] })).done()
  const elsewhere = await lib.engine()
  expect(await refusalOf(elsewhere.retry({ runId: "k" }))).toMatchObject({
    code: "run_not_owned",
    message: expect.stringContaining('"own"'),
  })
  expect(await elsewhere.cancel({ runId: "k" })).toMatchObject({ status: "failed", nodeIds: [] })
})

test("a listener that throws harms neither the run nor the host", async () => {
  const lib = library()
  using warn = spyOn(process, "emitWarning").mockImplementation(() => {})
  const onActivity = () => {
    throw new Error("the listener's own fault")
  }
  const engine = await lib.engine({ onActivity })
  lib.open("a", "echo busy; sleep 0.3")
  const run = await engine.start({ key: "k", nodes: [gated("a"), held("b")] })
  const call = await lib.called("b")
  call.activity("busy")
  await reached(engine, run, "a", "completed")
  call.finish()
  expect(statesOf((await run.done()).snapshot)).toEqual({ a: "completed", b: "completed" })
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("the listener's own fault"))
})

test("an invalid plan or argument is refused before anything is written", async () => {
  const lib = library()
  const engine = await lib.engine()
  const refusals = await Promise.all(
    [
      engine.start({ key: "k", nodes: [held("a", "a")] }),
      engine.start(null),
      engine.start({ key: "k", nodes: [held("a")] }, { concurrency: 0 }),
      engine.snapshot({ runId: " " }),
      engine.snapshot({ runId: "nothing" }),
    ].map(refusalOf),
  )
  expect(refusals.map(({ code }) => code)).toEqual([
    "invalid_definition",
    "invalid_definition",
    "invalid_arguments",
    "invalid_arguments",
    "run_not_found",
  ])
  expect([existsSync(lib.stateDir), lib.calls]).toEqual([false, []])
})

test("an engine that only pauses a run does not stay its owner", async () => {
  const lib = library()
  const first = await lib.engine()
  await first.start({ key: "k", nodes: [gated("a"), held("b", "a")] })
  await lib.launched("a")
  await first.close()
  await (await lib.engine()).pause({ runId: "k" })

  const run = await (await lib.engine({ agents: { held: () => "by the one that resumed" } })).resume({ runId: "k" })
  expect(run.found).toBe("resumed")
  lib.open("a")
  expect((await run.done()).nodes.b).toMatchObject({ output: "by the one that resumed" })
})
