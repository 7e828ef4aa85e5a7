import { type Engine, Refusal, type RunId, type RunRow, type RunStatus, type Snapshot } from "@omo-dag/engine"
import { onRequest, repeat, type Session } from "./background.ts"

export const UNSETTLED: RunStatus[] = ["pending", "running", "paused"]

export interface Watch {
  /** Which runs, newest first. Default: all. */
  statuses?: RunStatus[]
  limit: number
  /** How long events are gathered before their runs are read. */
  delayMs: number
  /** How often unsettled runs are looked at unprompted, since an owner that dies writes no event. */
  recheckMs: number
  /** A run that was not read again is the same object as before. `omitted` counts those beyond `limit`. */
  onRead(runs: Snapshot[], found: { omitted: number; isRecheck: boolean }): void
}

/** Keeps snapshots of a conversation's runs, reading only those that change. After a store fault it tells nothing. */
export function watchRuns(session: Session, engine: Engine, watch: Watch): void {
  const { statuses, limit, delayMs, recheckMs } = watch
  const snapshots = new Map<RunId, Snapshot>()
  const stale = new Set<RunId>()
  let listed: RunRow[] | undefined
  let isRecheckDue = false

  async function read(): Promise<void> {
    const isRecheck = isRecheckDue
    const changed = new Set(stale)
    isRecheckDue = false
    stale.clear()
    // A listing looks at all the conversation's runs, so an event of a known one does not call for it.
    const known = new Set(listed?.map(({ runId }) => runId))
    const mayBeOrphaned = isRecheck && [...snapshots.values()].some(({ status }) => UNSETTLED.includes(status))
    if (!listed || mayBeOrphaned || [...changed].some((runId) => !known.has(runId))) {
      listed = (await engine.list({ statuses })).runs
      for (const { runId, status } of listed) if (snapshots.get(runId)?.status !== status) changed.add(runId)
    }

    const runs: Snapshot[] = []
    for (const { runId } of listed.slice(0, limit)) {
      const kept = snapshots.get(runId)
      runs.push(kept && !changed.has(runId) ? kept : await engine.snapshot({ runId, drift: false }))
    }
    snapshots.clear()
    for (const run of runs) snapshots.set(run.runId, run)
    const wanted = runs.filter(({ status }) => statuses?.includes(status) ?? true)
    if (!session.signal.aborted) watch.onRead(wanted, { omitted: listed.length - runs.length, isRecheck })
  }

  const readSoon = onRequest(session, delayMs, async () => {
    try {
      await read()
    } catch (error) {
      listed = undefined
      snapshots.clear()
      // A run that was pruned, or whose state folder was deleted, is simply gone.
      if (Refusal.from(error).code !== "run_not_found") throw error
      readSoon()
    }
  })

  session.feed.on("events", ([event]) => {
    stale.add(event!.runId)
    readSoon()
  })
  repeat(session, recheckMs, () => {
    isRecheckDue = true
    readSoon()
  })
  readSoon()
}
