import { expect, test } from "bun:test"
import { held, library, reached } from "../testing/library.ts"
import { until } from "../testing/waiting.ts"

const chainOf = ({ causes }) => causes.map(({ depth, message }) => `${depth} ${message}`)
const historyOf = ({ causes }) => causes[0].history?.map(({ message }) => message)

async function started(nodes, fields = {}, options = {}) {
  const p = library()
  const engine = await p.engine(options)
  const run = await engine.start({ key: "k", ...fields, nodes })
  const { runId } = run
  return { p, engine, run, runId, why: (nodeId) => engine.why({ runId, nodeId }) }
}

test("a skipped node is traced to every failure above it, and to none beside it", async () => {
  const { p, run, why } = await started([held("a"), held("b"), held("x"), held("c", "a"), held("d", "c", "b")])
  for (const id of ["a", "b", "x"]) (await p.called(id)).fail(`${id} broke`)
  await run.done()
  const { next, ...explained } = await why("d")
  expect(chainOf(explained)).toEqual([
    "0 d was skipped, because it needs c, b, which did not complete.",
    "1 b failed: b broke",
    "1 c was skipped, because it needs a, which did not complete.",
    "2 a failed: a broke",
  ])
  expect(next.map((command) => command.replace(/ dag_\w+/, ""))).toEqual([
    "dag logs b",
    "dag retry b",
    "dag logs a",
    "dag retry a",
  ])
})

test("a long chain is shown by its ends, and a wide one by its first causes", async () => {
  const chain = Array.from({ length: 2000 }, (_, at) => held(`n${at}`, ...(at ? [`n${at - 1}`] : [])))
  const fan = Array.from({ length: 30 }, (_, at) => held(`f${at}`))
  const { p, why } = await started([...chain, ...fan, held("join", ...fan.map(({ id }) => id))])
  await p.called("n0")
  expect(chainOf(await why("n1999"))).toEqual([
    "0 n1999 waits for n1998.",
    "1 n1998 and 1997 nodes before it each wait for the one before, back to n0.",
    expect.stringMatching(/^2 n0 has been running for /),
  ])
  expect(await why("join")).toMatchObject({ causes: { length: 6 }, moreCauses: 25 })
})

test("of many failures, only the first two get commands", async () => {
  const ids = ["a", "b", "c", "d"]
  const agents = { held: () => Promise.reject(new Error("no")) }
  const { run, why } = await started([...ids.map((id) => held(id)), held("join", ...ids)], {}, { agents })
  await run.done()
  expect((await why("join")).next.map((command) => command.at(-1))).toEqual(["a", "a", "b", "b"])
})

test("a ready node says what keeps it: the slots, then a pause", async () => {
  const { p, engine, runId, why } = await started([held("a"), held("b")], { concurrency: 1 })
  await p.called("a")
  expect(chainOf(await why("b"))).toEqual(["0 b is ready, and waits, because the run's one slot is taken, by a."])
  await engine.pause({ runId })
  const paused = await why("b")
  expect([paused.causes[0].message, paused.next[0]]).toEqual([
    expect.stringContaining("paused (on request)"),
    expect.stringContaining("dag resume"),
  ])
})

test("an amendment is named by what it changed, for the node, those below it and those that it spared", async () => {
  const nodes = [held("a"), held("b", "a"), held("c")]
  const { engine, run, runId, why } = await started(nodes, {}, { agents: { held: async () => "done" } })
  await run.done()
  await engine.amend({ runId, definition: { key: "k", nodes: nodes.with(0, { ...nodes[0], prompt: "Again." }) } })
  await engine.wait({ runId })
  expect((await Promise.all(["a", "b", "c"].map(why))).map(historyOf)).toEqual([
    ["An amendment changed its prompt, and so invalidated it."],
    ["An amendment changed the prompt of a, which it depends on, and so invalidated it."],
    ["An amendment left it unchanged, so its result was reused."],
  ])
})

test("a budget that is raised is no part of a node's story", async () => {
  const { p, engine, run, runId, why } = await started([held("a"), held("b")], { budget: { time: "1h" } })
  ;(await p.called("a")).finish()
  await reached(engine, run, "a", "completed")
  await engine.pause({ runId })
  await engine.resume({ runId, budget: { time: "2h" } })
  expect(historyOf(await why("a")) ?? []).not.toContainEqual(expect.stringContaining("amendment"))
})

test("the deciding path follows what ended last, and not the longest chain", async () => {
  const { p, engine, run, runId } = await started([held("a"), held("b", "a"), held("slow"), held("end", "b", "slow")])
  for (const id of ["a", "b"]) (await p.called(id)).finish()
  const { updatedAt } = await reached(engine, run, "b", "completed")
  await until(() => new Date().toISOString() > updatedAt)
  for (const id of ["slow", "end"]) (await p.called(id)).finish()
  await run.done()
  const { path, spans } = await engine.timeline({ runId })
  expect(path.map(({ nodeId }) => nodeId)).toEqual(["slow", "end"])
  expect(spans.filter(({ kind }) => kind === "attempt").map(({ nodeId, ok }) => [nodeId, ok])).toEqual(
    ["a", "slow", "b", "end"].map((id) => [id, true]),
  )
})

test("the time that the deciding path stood failed is told apart from its work", async () => {
  let calls = 0
  const agents = { held: async () => (calls++ === 0 ? Promise.reject(new Error("no")) : "done") }
  const { engine, run, runId } = await started([held("a")], {}, { agents })
  const { snapshot } = await run.done()
  expect((await engine.report({ runId })).stoodMs).toBe(0)
  await until(() => Date.now() - Date.parse(snapshot.completedAt) >= 50)
  await engine.retry({ runId })
  await engine.wait({ runId })
  const { stoodMs, elapsedMs, path } = await engine.report({ runId })
  expect(stoodMs).toBeGreaterThanOrEqual(50)
  expect(stoodMs + path[0].workMs).toBeLessThanOrEqual(elapsedMs)
})

test("a watcher in another engine sees each change, the estimate and what needs a person, until it is aborted", async () => {
  const nodes = [{ ...held("a"), estimate: "1h" }, { ...held("b", "a"), estimate: "2h" }, held("c")]
  const { p, runId } = await started(nodes)
  const aborter = new AbortController()
  const views = await (await p.engine()).watch({ runId, signal: aborter.signal })
  const first = async (holds) => {
    for (;;) {
      const { value } = await views.next()
      if (holds(value)) return value
    }
  }
  expect((await first(({ snapshot }) => snapshot.counts.running === 2)).remainingMs / 3_600_000).toBeCloseTo(3, 1)
  ;(await p.called("a")).fail()
  const { needs, remainingMs } = await first(({ snapshot }) => snapshot.counts.failed === 1)
  expect(needs).toMatchObject([{ kind: "failure", nodeId: "a", message: "it broke" }])
  // What depends on the failure will not run, and the node with no estimate counts as the median, as it does in the queue.
  expect(remainingMs / 3_600_000).toBeCloseTo(2, 1)
  aborter.abort()
  expect((await views.next()).done).toBe(true)
})
