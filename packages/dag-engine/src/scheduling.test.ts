import { expect, test } from "bun:test"
import { openJournal } from "@omo-dag/store"
import { gated, held, library, reached, refusalOf, sh, statesOf, until } from "./testing/index.ts"

const REFUSED = { error: { message: "credit is too low", type: "invalid_request_error" }, status: 400 }
const typesOf = async (engine, { runId }) => (await engine.journal({ runId })).events.map(({ type }) => type)
const endingsOf = async (engine, run) =>
  (await typesOf(engine, run)).filter((type) => /^dag\.run\.(completed|failed|cancelled)$/.test(type))

/** C needs A and B. B has failed and been revived, and is at work until `answer` is called. A is still running. */
async function withRevivedNode() {
  const lib = library()
  const { promise: reply, resolve: answer } = Promise.withResolvers()
  const pi = await lib.pi(({ user }) => (user.length === 1 ? REFUSED : reply))
  lib.defer(() => answer("over"))
  const engine = await lib.engine()
  const nodes = [held("a"), { id: "b", prompt: "Do b.", subagent_type: "pi" }, held("c", "a", "b")]
  const run = await engine.start({ key: "k", nodes })
  await reached(engine, run, "b", "failed")
  expect(await engine.send({ runId: run.runId, nodeId: "b", message: "Again." })).toMatchObject({ delivery: "revive" })
  await until(() => pi.requests.at(-1).user.length === 2)
  return { lib, engine, run, answer }
}

test("a run does not settle while a revived node is at work", async () => {
  const { lib, engine, run, answer } = await withRevivedNode()
  ;(await lib.called("a")).finish()
  const snapshot = await reached(engine, run, "a", "completed")
  expect({ run: snapshot.status, ...statesOf(snapshot) }).toEqual({
    run: "running",
    a: "completed",
    b: "running",
    c: "pending",
  })

  answer("mended")
  ;(await lib.called("c")).finish()
  expect(await run.done()).toMatchObject({ status: "completed", nodes: { b: { output: "mended" } } })
  expect(await endingsOf(engine, run)).toEqual(["dag.run.completed"])
})

test("the audit rejects a history that completes with nodes unfinished", async () => {
  const { lib, engine, run } = await withRevivedNode()
  ;(await lib.called("a")).finish()
  const { counts } = await reached(engine, run, "a", "completed")
  await engine.close()
  const { runId } = run
  const { lastSeq, updatedAt } = await engine.snapshot({ runId })
  expect(counts).toMatchObject({ total: 3, pending: 1, running: 1, completed: 1 })
  expect((await engine.audit({ runId })).ok).toBe(true)

  const journal = await openJournal(lib.journal(runId), () => {})
  await journal.append([{ seq: lastSeq + 1, at: updatedAt, type: "dag.run.completed", counts }])
  await journal.close()
  expect((await engine.audit({ runId })).violations).toMatchObject([
    { message: expect.stringContaining("settled with 2 of its nodes unfinished") },
  ])
})

test("a node that is revived after its run has failed is folded once, and its dependent runs", async () => {
  const lib = library()
  await lib.pi(({ user }) => (user.length === 1 ? REFUSED : "mended"))
  const engine = await lib.engine()
  const run = await engine.start({
    key: "k",
    nodes: [{ id: "b", prompt: "Do b.", subagent_type: "pi" }, sh("c", "true", "b")],
  })
  expect((await run.done()).nodes).toMatchObject({ b: { state: "failed" }, c: { state: "skipped" } })

  await engine.send({ runId: "k", nodeId: "b", message: "Again." })
  expect(await engine.wait({ runId: "k" })).toMatchObject({ status: "completed", nodes: { b: { output: "mended" } } })
  const { events } = await engine.journal({ runId: "k" })
  expect(events.filter(({ to }) => to === "completed").map(({ nodeId }) => nodeId)).toEqual(["b", "c"])
  expect(await endingsOf(engine, run)).toEqual(["dag.run.failed", "dag.run.completed"])
})

test("a node starts when its own dependency completes, while an unrelated one runs on", async () => {
  const lib = library()
  const engine = await lib.engine()
  const run = await engine.start({ key: "k", nodes: [held("a"), held("b", "a"), held("c")] })
  ;(await lib.called("a")).finish()
  expect(statesOf(await reached(engine, run, "a", "completed"))).toEqual({ a: "completed", b: "running", c: "running" })
  await lib.called("b")
})

test("a node that completes through a retry from outside starts its dependent", async () => {
  const lib = library()
  const [engine, outsider] = [await lib.engine(), await lib.engine()]
  const run = await engine.start({ key: "k", nodes: [held("a"), held("b", "a"), held("slow")] })
  ;(await lib.called("a")).fail()
  await reached(engine, run, "a", "failed")

  await outsider.retry({ runId: "k" })
  ;(await lib.called("a", 2)).finish()
  expect(statesOf(await reached(engine, run, "a", "completed"))).toEqual({
    a: "completed",
    b: "running",
    slow: "running",
  })
  const { events } = await engine.journal({ runId: "k" })
  expect(events.filter(({ to }) => to === "completed")).toMatchObject([{ nodeId: "a" }])
})

test("a second run waits its turn for the engine's slots", async () => {
  const lib = library()
  const engine = await lib.engine({ settings: { max_concurrency: 2 } })
  const first = await engine.start({ key: "first", nodes: [held("a"), held("b"), held("c", "a")] })
  await lib.called("b")
  const second = await engine.start({ key: "second", nodes: [held("x"), held("y")] })
  expect(statesOf(second.snapshot)).toEqual({ x: "scheduled", y: "scheduled" })

  for (const id of ["a", "x", "y", "c", "b"]) (await lib.called(id)).finish()
  expect([(await first.done()).status, (await second.done()).status]).toEqual(["completed", "completed"])
  expect(lib.calls.map(({ nodeId }) => nodeId)).toEqual(["a", "b", "x", "y", "c"])
})

test("after a shutdown has begun, cancel and wait return and nothing more launches", async () => {
  const lib = library()
  const engine = await lib.engine()
  await engine.start({ key: "k", nodes: [gated("a"), gated("b", "a")] })
  await lib.launched("a")
  const closed = engine.close()
  await until(async () => (await engine.snapshot({ runId: "k" })).status === "paused")
  lib.open("a")
  await lib.quiet()

  await engine.cancel({ runId: "k" })
  expect(await engine.wait({ runId: "k" })).toMatchObject({
    status: "cancelled",
    nodes: { a: { state: "completed" }, b: { state: "cancelled" } },
  })
  await closed
  expect(lib.launchedIds()).toEqual(["a"])
  expect(await refusalOf(engine.retry({ runId: "k" }))).toMatchObject({ message: expect.stringContaining("closed") })
})

test("a launch that is slow holds up none of those admitted with it", async () => {
  const lib = library()
  const engine = await lib.engine()
  // This one never answers the request that begins its work.
  const agents = { mute: { driver: "pi", command: "sh", args: ["-c", "sleep 600", "sh"] } }
  const nodes = [{ id: "slow", prompt: "Go.", subagent_type: "mute" }, sh("a", "true"), sh("b", "true", "a")]
  const run = await engine.start({ key: "k", agents, nodes })
  expect(statesOf(await reached(engine, run, "b", "completed"))).toEqual({
    slow: "running",
    a: "completed",
    b: "completed",
  })
})

test("an agent that falls silent is ended by its idle timeout, and its files survive", async () => {
  const lib = library()
  const engine = await lib.engine()
  const node = { ...sh("a", "echo work > deliverable; echo written; sleep 600"), idleTimeout: "2s" }
  const run = await engine.start({ key: "k", nodes: [node] })
  expect((await run.done()).nodes.a).toMatchObject({ state: "failed", error: { message: expect.stringMatching(/2s/) } })
  expect(lib.read("deliverable")).toBe("work\n")
  await lib.quiet()
})

test("a cancelled run of which only some nodes are retried does not end completed", async () => {
  const lib = library()
  const engine = await lib.engine()
  const run = await engine.start({ key: "k", nodes: [held("a"), held("b")] })
  await lib.called("b")
  await run.cancel("enough")
  await engine.retry({ runId: "k", nodeIds: ["a"] })
  ;(await lib.called("a", 2)).finish()
  expect(await engine.wait({ runId: "k" })).toMatchObject({
    status: "cancelled",
    nodes: { a: { state: "completed" }, b: { state: "cancelled", reason: "enough" } },
  })
})
