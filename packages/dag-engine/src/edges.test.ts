import { expect, test } from "bun:test"
import { gated, held, library, statesOf } from "./testing/index.ts"

test("editing a snapshot changes nothing in its run", async () => {
  const { engine, called } = library()
  const opened = await engine()
  const run = await opened.start({ key: "k", nodes: [held("a"), held("b", "a")] })
  run.snapshot.waves.shift().nodeIds.push("x")
  run.snapshot.nodes[1].route.agent = "other"
  for (const id of ["a", "b"]) (await called(id)).finish()
  expect(await run.done()).toMatchObject({
    status: "completed",
    snapshot: { waves: [{ nodeIds: ["a"] }, { nodeIds: ["b"] }] },
  })
})

test("a timeout that was raised in the plan holds for a retry, once the plan has been started again", async () => {
  const opened = await library().engine()
  const start = async (timeout) =>
    (await opened.start({ key: "k", nodes: [{ id: "a", run: "sleep 0.2", timeout }] })).done()
  await start("1ms")
  expect(await start("1h")).toMatchObject({ status: "failed", snapshot: { generation: 1 } })
  await opened.retry({ runId: "k" })
  expect(await opened.wait({ runId: "k" })).toMatchObject({ status: "completed" })
})

test("an engine without a run's functions can amend it while its owner lives", async () => {
  const { engine, called } = library()
  const owner = await engine({ agents: { own: (call) => `did ${call.nodeId}` } })
  const nodes = [held("a"), { id: "b", dependsOn: ["a"], prompt: "Go.", subagent_type: "own" }]
  const run = await owner.start({ key: "k", nodes })
  await (await engine()).amend({ runId: "k", definition: { key: "k", nodes: [...nodes, { id: "c", run: "true" }] } })
  ;(await called("a")).finish()
  expect((await run.done()).snapshot.counts.completed).toBe(3)
})

test("a start that is overtaken by an interrupt gives its run, paused as on request", async () => {
  const { engine, calls } = library()
  const opened = await engine()
  const starting = opened.start({ key: "k", nodes: [held("a")] })
  await opened.close({ stopAttempts: true })
  expect((await (await starting).done()).snapshot).toMatchObject({ status: "paused", pause: { reason: "user" } })
  expect(calls).toEqual([])
})

test("what ended while there was no owner counts as ended, for a dry amendment and for a cancel", async () => {
  const place = library()
  const plan = { key: "k", nodes: [gated("a"), gated("b")] }
  const orphan = async (key, nth) => {
    const owner = await place.engine()
    await owner.start({ ...plan, key })
    for (const id of ["a", "b"]) await place.launched(id, nth)
    await owner.close()
    place.open("a", "exit 3")
    place.open("b")
    await place.quiet()
    for (const id of ["a", "b"]) place.shut(id)
    return place.engine()
  }
  const changed = { key: "one", nodes: [{ id: "a", run: "true" }, gated("b")] }
  expect(await (await orphan("one", 1)).amend({ runId: "one", definition: changed, dryRun: true })).toMatchObject({
    changedNodeIds: ["a"],
  })
  const engine = await orphan("two", 2)
  expect(await engine.cancel({ runId: "two" })).toMatchObject({ nodeIds: [] })
  expect(statesOf(await engine.snapshot({ runId: "two" }))).toEqual({ a: "failed", b: "completed" })
})

test("a function's error is cut to a size that a snapshot can carry", async () => {
  const opened = await library().engine({ agents: { loud: () => Promise.reject(new Error("x".repeat(1e6))) } })
  const { nodes } = await (
    await opened.start({ key: "k", nodes: [{ id: "a", prompt: "Go.", subagent_type: "loud" }] })
  ).done()
  expect(nodes.a.error.message).toHaveLength(2000)
})

test.each([
  [{ statedir: "elsewhere" }, 'Did you mean "stateDir"?'],
  [{ agents: { mine: { command: "cat" } } }, '"agents.mine" must be a function'],
  [{ sessionId: 5 }, '"sessionId" must be a string'],
])("the options %j are refused with their cause", async (options, cause) => {
  const refusal = { code: "invalid_arguments", message: expect.stringContaining(cause) }
  await expect(library().engine(options)).rejects.toMatchObject(refusal)
})
