import { readFileSync, statSync, writeFileSync } from "node:fs"
import { Refusal, type RefusalJson, rowOf, type RunId, type RunRow, type RunState } from "@omo-dag/core"
import { decodeCommit, encodeCommit, endOfCommit } from "./commit-line.ts"
import { PRIVATE_FILE } from "./disk.ts"
import { holderOf } from "./lock.ts"
import { RunReader } from "./run-journal.ts"
import type { StateFolder } from "./state-folder.ts"

/**
 * How a run stood when nobody owned it. It is a cache, good for as long as the journal is untouched, and is
 * checksummed like a commit because retention acts on it.
 */
interface Checkpoint {
  journalVersion: string
  row: RunRow
}

export interface Listing {
  /** Newest first. */
  runs: RunRow[]
  damaged: (RefusalJson & { runId: RunId })[]
}

/** For an owner that is letting go. */
export function saveCheckpoint(folder: StateFolder, run: RunState): void {
  write(folder, rowOf(run, undefined), journalVersion(folder, run.runId))
}

/** One damaged run hides none of the others. `ownRow` saves the replay of a run that the caller owns. */
export async function listRuns(
  folder: StateFolder,
  runIds = folder.runIds(),
  ownRow?: (runId: RunId) => Promise<RunRow | undefined>,
): Promise<Listing> {
  const listing: Listing = { runs: [], damaged: [] }
  const locks = new Set(folder.names("locks"))
  for (const runId of runIds) {
    try {
      const isOwned = locks.has(`${runId}.owner`) && holderOf(folder.lock(runId, "owner"))
      const known = isOwned ? await ownRow?.(runId) : cachedRow(folder, runId)
      listing.runs.push(known ?? (await replayedRow(folder, runId)))
    } catch (error) {
      const refusal = Refusal.from(error)
      if (refusal.code !== "run_not_found") listing.damaged.push({ ...refusal.toJSON(), runId })
    }
  }
  listing.runs.sort((a, b) => (a.createdAt < b.createdAt ? 1 : -1))
  return listing
}

function cachedRow(folder: StateFolder, runId: RunId): RunRow | undefined {
  try {
    const bytes = readFileSync(folder.checkpoint(runId))
    if (endOfCommit(bytes, 0) !== bytes.length) return undefined
    const [checkpoint] = decodeCommit<Checkpoint>(bytes)
    return checkpoint?.journalVersion === journalVersion(folder, runId) ? checkpoint.row : undefined
  } catch {
    return undefined
  }
}

async function replayedRow(folder: StateFolder, runId: RunId): Promise<RunRow> {
  const version = journalVersion(folder, runId)
  const { run, holder } = await new RunReader(folder, runId).read()
  const row = rowOf(run, holder)
  if (!holder) write(folder, row, version)
  return row
}

function write(folder: StateFolder, row: RunRow, version: string): void {
  try {
    const checkpoint: Checkpoint = { journalVersion: version, row }
    writeFileSync(folder.checkpoint(row.runId), encodeCommit([checkpoint]), { mode: PRIVATE_FILE })
  } catch {
    // Without its checkpoint a run is replayed.
  }
}

function journalVersion(folder: StateFolder, runId: RunId): string {
  const stats = statSync(folder.journal(runId), { throwIfNoEntry: false })
  return `${stats?.size}@${stats?.mtimeMs}`
}
