import { rowOf, type RunId, type Spec } from "@omo-dag/core"
import { watchLease } from "@omo-dag/recovery"
import { holderOf } from "@omo-dag/store"
import { realClock } from "../clock.ts"
import type { Context } from "../context.ts"
import { readRun } from "../reading/read-run.ts"
import { deliver } from "./deliver.ts"

export interface Pursuit {
  /** Whether another process owns the run for now. */
  joined: boolean
  /** Resolves once this engine owns the run, or has no more reason to. */
  over: Promise<void>
}

/**
 * Sees that a run goes on. If another process owns it, this engine does not wait for that one: it watches the lease,
 * and takes over when the other has gone.
 */
export async function pursue(context: Context, runId: RunId, spec?: Spec): Promise<Pursuit> {
  const isOurs = (): boolean => context.owners.has(runId)
  const isHeld = (): boolean => holderOf(context.folder.lock(runId, "owner")) !== undefined
  const joined = !isOurs() && isHeld()
  const resumed = deliver(context, runId, { type: "resume", spec })
  if (!joined || context.options.detach) {
    await resumed
    if (isOurs() || context.options.detach) return { joined, over: Promise.resolve() }
  }
  const lease = {
    isHeld,
    read: () => readRun(context, runId, rowOf),
    claim: () => deliver(context, runId, { type: "resume", automatic: true }),
  }
  const over = resumed
    .then(() => watchLease(lease, isOurs, realClock, context.closing.signal))
    .catch((error: unknown) => {
      if (!context.closing.signal.aborted) throw error
    })
  over.catch(() => {})
  return { joined, over }
}
