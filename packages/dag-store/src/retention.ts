import { statSync } from "node:fs"
import { rm } from "node:fs/promises"
import { isTerminal, type RunId, type RunRow } from "@omo-dag/core"
import { listRuns } from "./checkpoints.ts"
import { removeFromConversation } from "./conversations.ts"
import { lockKeys, runOfKey } from "./keys.ts"
import { claimLock } from "./lock.ts"
import type { StateFolder } from "./state-folder.ts"

export interface Pruning {
  /** Runs whose journals were last written before this time are old. */
  beforeMs: number
  /** Whether a run that is old and settled may go. */
  allows(row: RunRow): boolean
  /** Removes what the run keeps outside the state folder. */
  release?(row: RunRow): Promise<void>
  dryRun?: boolean
}

/** Removes old runs that have settled, and gives their rows. A paused or damaged run is never removed. */
export async function prune(folder: StateFolder, pruning: Pruning): Promise<RunRow[]> {
  const isOld = (runId: RunId): boolean =>
    (statSync(folder.journal(runId), { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < pruning.beforeMs
  const { runs } = await listRuns(folder, folder.runIds().filter(isOld))
  const expired = runs.filter((row) => isTerminal(row.status) && pruning.allows(row))
  if (pruning.dryRun || expired.length === 0) return expired

  await folder.create()
  const removed: RunRow[] = []
  for (const row of expired) {
    using _keys = await lockKeys(folder)
    using owner = await claimLock(folder.lock(row.runId, "owner"))
    // A control may have reopened it since it was listed.
    if (!owner || !isOld(row.runId)) continue
    await pruning.release?.(row)
    await remove(folder, row)
    removed.push(row)
  }
  return removed
}

/** The journal goes last, so that what a crash leaves is found and removed the next time. */
async function remove(folder: StateFolder, { runId, parentSessionId, runKey }: RunRow): Promise<void> {
  const key = runOfKey(folder, parentSessionId, runKey) === runId ? [folder.key(parentSessionId, runKey)] : []
  const leftovers = [
    folder.lock(runId, "keeper"),
    folder.lock(runId, "git"),
    folder.socket(runId, "keeper"),
    folder.socket(runId, "owner"),
  ]
  removeFromConversation(folder, parentSessionId, runId)
  const journal = folder.journal(runId)
  for (const path of [
    ...key,
    ...leftovers,
    folder.results(runId),
    folder.checkpoint(runId),
    folder.digest(),
    `${journal}.torn`,
    journal,
  ]) {
    await rm(path, { recursive: true, force: true })
  }
}

/** A dry run has results for as long as it lasts, and no journal. */
export function discardRehearsal(folder: StateFolder, runId: RunId): Promise<void> {
  return rm(folder.results(runId), { recursive: true, force: true })
}
