import { rowOf, type RunId, type Spec } from "@omo-dag/core"
import { watchLease } from "@omo-dag/recovery"
import { realClock } from "../clock.ts"
import type { Context } from "../context.ts"
import { isHeld, readRun } from "../reading/read-run.ts"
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
export async function pursue(
  context: Context,
  runId: RunId,
  terms: { spec?: Spec } & Pick<Spec, "budgetMs" | "budgetTokens" | "budgetUsd">,
): Promise<Pursuit> {
  const joined = !context.owners.has(runId) && isHeld(context, runId)
  const resumed = deliver(context, runId, { type: "resume", ...terms })
  if (!joined || context.options.detach) {
    await resumed
    if (context.owners.has(runId) || context.options.detach) return { joined, over: Promise.resolve() }
  }
  const over = resumed.then(() => claimWhenFree(context, runId)).catch(unlessClosed(context))
  over.catch(() => {})
  return { joined, over }
}

/** Resumes a run once it has no owner, unless it has settled or was paused on purpose by then. */
export function claimWhenFree(context: Context, runId: RunId): Promise<void> {
  const lease = {
    isHeld: () => isHeld(context, runId),
    read: () => readRun(context, runId, rowOf),
    claim: () => deliver(context, runId, { type: "resume", automatic: true }),
  }
  const isOurs = (): boolean => context.owners.has(runId)
  context.claims.add(runId)
  return watchLease(lease, isOurs, realClock, context.closing.signal)
    .catch(unlessClosed(context))
    .finally(() => context.claims.delete(runId))
}

function unlessClosed({ closing }: Context): (error: unknown) => void {
  return (error) => {
    if (!closing.signal.aborted) throw error
  }
}
