import type { Activity, Engine, RunId, Snapshot } from "@omo-dag/engine"
import { onRequest, type Session } from "../background.ts"
import type { Conversation } from "../conversation.ts"
import { UNSETTLED, watchRuns } from "../watch-runs.ts"
import { forwarder, type Sink } from "./forwarder.ts"
import { EVENT_CHANNEL } from "./names.ts"
import { MOST_RUNS } from "./requests.ts"
import { wireRun } from "./wire-run.ts"

const ACTIVITY_MS = 150
const UPDATED_MS = 50

type Emit = (channel: string, payload: object) => unknown

/** Serves the four `omo.dag.*` channels, where the host has `pi.rpc`. */
export function attachPushes(conversation: Conversation, engine: Engine): void {
  const { rpc } = conversation.pi
  if (!rpc) return
  const emit: Emit = (channel, payload) => rpc.emit(channel, payload)
  pushEvents(conversation, engine, emit)
  pushActivity(conversation, emit)
  pushRuns(conversation, engine, emit)
}

function pushEvents(session: Session, engine: Engine, emit: Emit): void {
  const sink: Sink = { send: (event) => emit(EVENT_CHANNEL, event), signal: session.signal }
  const forwarders = new Map<RunId, () => void>()
  session.feed.on("events", ([first]) => {
    const { runId, seq } = first!
    if (!forwarders.has(runId)) forwarders.set(runId, forwarder(session, engine, runId, seq - 1, sink))
    forwarders.get(runId)!()
  })
}

function pushActivity(session: Session, emit: Emit): void {
  const latest = new Map<string, Activity>()
  const pushSoon = onRequest(session, ACTIVITY_MS, () => {
    const activities = [...latest.values()]
    latest.clear()
    for (const activity of activities) emit("omo.dag.activity", activity)
  })
  session.feed.on("activity", (activity) => {
    latest.set(`${activity.runId}/${activity.nodeId}`, activity)
    pushSoon()
  })
}

function pushRuns(session: Session, engine: Engine, emit: Emit): void {
  let pushed: string | undefined
  watchRuns(session, engine, {
    limit: MOST_RUNS,
    delayMs: UPDATED_MS,
    recheckMs: engine.settings.heartbeat_ms,
    onRead(runs, { omitted, isRecheck }) {
      // All that the list says of a run follows from its journal and from whether it has an owner.
      const version = [omitted, ...runs.map(({ runId, lastSeq, status }) => `${runId} ${lastSeq} ${status}`)].join()
      if (version !== pushed) {
        const truncation = omitted > 0 && { truncated_runs: omitted }
        emit("omo.dag.updated", { parent_session_id: session.sessionId, runs: runs.map(wireRun), ...truncation })
      }
      pushed = version
      if (isRecheck) pushHeartbeat(runs, emit)
    },
  })
}

function pushHeartbeat(all: Snapshot[], emit: Emit): void {
  const runs = all.flatMap(({ runId, status, lastSeq }) =>
    UNSETTLED.includes(status) ? { runId, headSeq: lastSeq } : [],
  )
  if (runs.length > 0) emit("omo.dag.heartbeat", { schemaVersion: 1, at: new Date().toISOString(), runs })
}
