import { statSync } from "node:fs"
import { type Activity, Refusal, type RunEvent, type RunId } from "@omo-dag/core"
import { connect } from "@omo-dag/store"
import type { Context } from "../context.ts"
import type { FromOwner, ToOwner } from "../owning/owner.ts"
import { followEvents } from "./events.ts"
import { candidateRunIds, visibleRuns } from "./read-run.ts"

const LOOK_EVERY_MS = 250

export interface Follower {
  signal: AbortSignal
  /** Events of one run. Each comes once, in order. */
  onEvents: (events: RunEvent[]) => void
  onActivity: (activity: Activity) => void
  /** A run has no owner any more, and this engine is not about to take it up. It may be told twice. */
  onRest: (runId: RunId) => void
  onFault: (fault: Refusal) => void
}

interface Trail {
  lastSeq: number
  /** The journal's size when it was last followed. */
  bytes?: number
  isFollowed?: boolean
  isOverheard?: boolean
}

/** Resolves once it knows where each run stands, and follows them from there until `signal` aborts. */
export async function followRuns(
  context: Context,
  { signal, onEvents, onActivity, onRest, onFault }: Follower,
): Promise<void> {
  const { folder, owners, claims, news } = context
  const bytesOf = (runId: RunId): number | undefined => statSync(folder.journal(runId), { throwIfNoEntry: false })?.size
  const trails = new Map<RunId, Trail>(
    candidateRunIds(context).map((runId) => [runId, { lastSeq: 0, bytes: bytesOf(runId) }]),
  )
  for (const { runId, lastSeq, status } of (await visibleRuns(context)).runs)
    trails.set(runId, { lastSeq, bytes: status === "running" ? undefined : trails.get(runId)?.bytes })
  const report = (error: unknown): void => {
    const fault = Refusal.from(error)
    if (fault.code !== "run_not_found" && !signal.aborted) onFault(fault)
  }

  function look(runId: RunId): void {
    const trail = trails.get(runId) ?? trails.set(runId, { lastSeq: 0 }).get(runId)!
    if (trail.isFollowed) return void (owners.has(runId) || trail.isOverheard || overhear(runId, trail).catch(report))
    const bytes = bytesOf(runId)
    if (bytes === trail.bytes && !owners.has(runId)) return
    Object.assign(trail, { bytes, isFollowed: true })
    const tell = (events: RunEvent[]): void => {
      trail.lastSeq = events.at(-1)!.seq
      onEvents(events)
    }
    void owners.get(runId)?.released.then((last) => last instanceof Refusal && report(last))
    void followEvents(context, runId, trail.lastSeq, tell, signal)
      .then(() => {
        const isAtRest = !owners.has(runId) && !claims.has(runId)
        // It is looked at again, in case that claim comes to nothing.
        if (!isAtRest) trail.bytes = undefined
        else if (!signal.aborted) onRest(runId)
      })
      .catch(report)
      .finally(() => (trail.isFollowed = false))
  }

  /** Activity is never stored, so another process's comes over its socket. */
  async function overhear(runId: RunId, trail: Trail): Promise<void> {
    trail.isOverheard = true
    const channel = await connect<FromOwner, ToOwner>(folder.socket(runId, "owner"))
    if (channel) {
      const close = (): void => channel.close()
      signal.addEventListener("abort", close)
      channel.receive(({ activity }) => activity && onActivity(activity))
      channel.send({ type: "overhear" })
      if (signal.aborted) close()
      await channel.closed
      signal.removeEventListener("abort", close)
    }
    trail.isOverheard = false
  }

  function lookAtAll(): void {
    try {
      candidateRunIds(context).forEach(look)
    } catch (error) {
      report(error)
    }
  }

  if (signal.aborted) return
  const timer = setInterval(lookAtAll, LOOK_EVERY_MS).unref()
  const onOwned = (): void => queueMicrotask(lookAtAll)
  news.on("owned", onOwned).on("activity", onActivity)
  signal.addEventListener("abort", () => {
    clearInterval(timer)
    news.off("owned", onOwned).off("activity", onActivity)
  })
  lookAtAll()
}
