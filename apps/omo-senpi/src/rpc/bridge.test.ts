import { appendFileSync, readFileSync, rmSync } from "node:fs"
import { expect, test } from "bun:test"
import { held, until } from "@omo-dag/engine/testing"
import { attachPushes } from "./pushes.ts"
import { answer } from "./requests.ts"
import { followedEngine } from "../testing/followed-engine.ts"

const quick = (id, ...dependsOn) => ({ id, dependsOn, prompt: `Do ${id}.`, subagent_type: "quick" })
const many = (count, node, ...dependsOn) => Array.from({ length: count }, (_, index) => node(`n${index}`, ...dependsOn))

/** The bridge on a real engine. Event pushes take as long as the promise in `bridge.busy`. */
async function bridged(settings = {}) {
  const { place, engine, session, warnings } = await followedEngine({ settings, agents: { quick: async () => "done" } })
  const pushes = []
  const bridge = {
    place,
    engine,
    session,
    warnings,
    busy: undefined,
    pushed: (channel) => pushes.flatMap(({ name, data }) => (name === `omo.dag.${channel}` ? data : [])),
    request: (name, params?) => answer(async () => engine, `omo.dag.${name}`, params),
  }
  const emit = (name, data) => pushes.push({ name, data }) && name === "omo.dag.event" && bridge.busy
  attachPushes({ ...session, pi: { rpc: { emit } } }, engine)
  return bridge
}

/** A client that joins now, as docs/hosts.md describes it. `finish` gives its events once the run has completed. */
async function join({ pushed, request }, runId) {
  const joinedAt = pushed("event").length
  const events = []
  const readThrough = async (throughSeq) => {
    while (events.length < throughSeq)
      events.push(...(await request("history", { runId, sinceSeq: events.length, throughSeq, limit: 50 })).value.events)
  }
  const { highWaterSeq, page } = (await request("subscribe", { runId, limit: 2 })).value
  events.push(...page.events)
  await readThrough(highWaterSeq)
  return async function finish() {
    await until(() => pushed("event").at(-1)?.type === "dag.run.completed")
    for (const event of pushed("event").slice(joinedAt)) {
      if (event.type === "dag.stream.overflow") await readThrough(event.recoverAfterSeq + event.droppedCount)
      else if (event.seq > highWaterSeq) events.push(event)
    }
    return events
  }
}

test("clients that join at any time see every event once and in order, through a failure and a retry", async () => {
  const bridge = await bridged()
  const { engine, place } = bridge
  const run = await engine.start({ key: "k", nodes: [held("gate"), ...many(40, quick, "gate")] })
  const clients = [await join(bridge, run.runId)]
  ;(await place.called("gate")).fail()
  await run.done()
  clients.push(await join(bridge, run.runId))
  await engine.retry({ runId: run.runId })
  const gate = await place.called("gate", 2)
  clients.push(await join(bridge, run.runId))
  gate.finish()
  for (let late = 0; late < 5; late++) clients.push(await join(bridge, run.runId))

  await engine.wait({ runId: run.runId })
  const { events } = await engine.journal({ runId: run.runId })
  for (const finish of clients) expect(await finish()).toEqual(events)
  expect(bridge.pushed("event")).toEqual(events)
})

test("a slow reader is told of the events that it lost, and history fills the gap exactly", async () => {
  const bridge = await bridged({ subscriber_ring: 5 })
  const { engine, place, pushed } = bridge
  const reading = Promise.withResolvers()
  bridge.busy = reading.promise
  const run = await engine.start({ key: "k", nodes: [held("gate"), ...many(30, quick, "gate")] })
  await until(() => pushed("event").length > 0)
  const finish = await join(bridge, run.runId)
  ;(await place.called("gate")).finish()
  await run.done()
  reading.resolve()

  const { events } = await engine.journal({ runId: run.runId })
  expect(await finish()).toEqual(events)
  const seqs = pushed("event").map(({ seq }) => seq)
  expect(seqs).toEqual([...new Set(seqs)].sort((a, b) => a - b))
  expect(pushed("event").slice(-6)).toMatchObject([{ type: "dag.stream.overflow" }, ...events.slice(-5)])
})

test("the list is pushed when it changes, heartbeats while a run is unsettled, and only a node's latest activity", async () => {
  const { engine, place, pushed, session } = await bridged({ heartbeat_ms: 20 })
  const run = await engine.start({ key: "k", nodes: [{ ...held("a"), label: "First" }, held("b", "a")] })
  const a = await place.called("a")
  const { runId, lastSeq, nodes } = await engine.snapshot({ runId: run.runId })
  const beats = () => pushed("heartbeat").filter(({ runs }) => runs[0].headSeq === lastSeq)
  await until(() => beats().length > 0)
  const updates = pushed("updated").length
  await until(() => beats().length > 2)
  expect(pushed("updated")).toHaveLength(updates)
  expect(beats()[0]).toEqual({ schemaVersion: 1, at: expect.any(String), runs: [{ runId, headSeq: lastSeq }] })

  for (const activity of ["one", "two"])
    for (const nodeId of ["a", "b"]) session.feed.emit("activity", { runId, nodeId, activity })
  await until(() => pushed("activity").length > 0)
  expect(pushed("activity")).toEqual(["a", "b"].map((nodeId) => ({ runId, nodeId, activity: "two" })))

  a.fail("it broke")
  const { counts } = (await run.done()).snapshot
  const at = expect.any(String)
  expect(await until(() => pushed("updated").find(({ runs }) => runs[0]?.status === "failed"))).toStrictEqual({
    parent_session_id: session.sessionId,
    runs: [
      {
        ...{ run_id: runId, run_key: "k", name: "k", status: "failed", counts },
        ...{ created_at: at, updated_at: at, completed_at: at },
        nodes: [
          {
            ...{ id: "a", label: "First", prompt: "Do a.", depends_on: [], state: "failed", attempt: 1 },
            ...{ task_id: nodes[0].taskId, created_at: at, started_at: at, completed_at: at },
            last_error: { code: "task_error", message: expect.stringContaining("it broke") },
          },
          {
            id: "b",
            prompt: "Do b.",
            depends_on: ["a"],
            state: "skipped",
            attempt: 0,
            created_at: at,
            completed_at: at,
          },
        ],
        edges: [{ from: "a", to: "b" }],
        waves: ["a", "b"].map((id, index) => ({ index, node_ids: [id] })),
      },
    ],
  })

  const next = await engine.start({ key: "next", nodes: [held("c")] })
  const beat = await until(() => pushed("heartbeat").find(({ runs }) => runs[0].runId === next.runId))
  expect(beat.runs).toHaveLength(1)
})

test("a store fault on a timer gives one warning and no push, and pushes go on once it has passed", async () => {
  const { engine, place, pushed, session, warnings } = await bridged({ heartbeat_ms: 10 })
  const { runId } = await engine.start({ key: "k", nodes: [held("a")] })
  await until(() => pushed("heartbeat").length > 0)

  const { list, snapshot } = engine
  let faults = 0
  engine.list = engine.snapshot = () => (faults++, Promise.reject(new Error("the disk has gone")))
  await until(() => faults > 0)
  const beats = pushed("heartbeat").length
  await until(() => faults > 3)
  expect(pushed("heartbeat")).toHaveLength(beats)
  expect(warnings).toEqual(["omo-dag: the disk has gone"])
  Object.assign(engine, { list, snapshot })
  await until(() => pushed("heartbeat").length > beats)

  await engine.pause({ runId, now: true })
  await engine.wait({ runId })
  await until(() => pushed("updated").at(-1).runs[0].status === "paused")
  rmSync(place.stateDir, { recursive: true })
  await until(() => pushed("updated").at(-1).runs.length === 0)
  expect(pushed("updated").at(-1)).toEqual({ parent_session_id: session.sessionId, runs: [] })
})

test("requests clamp large limits, and refuse with the four codes", async () => {
  const { engine, place, request } = await bridged({ history_max_limit: 4 })
  const { runId, done } = await engine.start({ key: "k", nodes: [quick("a")] })
  await done()
  const other = await (await place.engine({ sessionId: "other" })).start({ key: "k", nodes: [held("a")] })

  expect(await request("list")).toMatchObject({ ok: true, value: { runs: [{ runId }], limit: 100 } })
  expect((await request("list", { limit: 1e30, statuses: ["running"] })).value).toEqual({ runs: [], limit: 256 })
  expect((await request("snapshot", { runId })).value).toEqual(await engine.snapshot({ runId }))
  expect((await request("history", { runId, limit: 1e30 })).value).toMatchObject({ nextSinceSeq: 4, hasMore: true })
  expect((await request("history", { runId, lane: "activity" })).value).toMatchObject({ events: [], hasMore: false })
  expect((await request("subscribe", { runId, lane: "boundary", types: ["dag.run.started"] })).value).toMatchObject({
    ...{ schemaVersion: 1, eventName: "omo.dag.event", snapshot: { runId } },
    page: { events: [{ seq: 2 }], hasMore: false },
  })

  const codeOf = async (name, params) => (await request(name, params)).error?.code
  for (const params of [{ limit: 0 }, { limit: "5" }, { statuses: ["done"] }, "all"])
    expect(await codeOf("list", params)).toBe("invalid_arguments")
  for (const params of [null, { runId, limit: -1 }, { runId, sinceSeq: -1 }, { runId, lane: "fast" }])
    expect(await codeOf("subscribe", params)).toBe("invalid_arguments")
  expect(await codeOf("snapshot", { runId: "dag_none" })).toBe("run_not_found")
  expect(await codeOf("history", { runId: other.runId })).toBe("run_not_owned")
  appendFileSync(place.journal(runId), `damage\n${readFileSync(place.journal(runId))}`)
  expect(await codeOf("history", { runId })).toBe("history_unavailable")
})
