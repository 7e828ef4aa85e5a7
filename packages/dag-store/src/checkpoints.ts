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

/** Once a list has had to open this many checkpoints, it leaves a copy of them all in one file for the next. */
const WORTH_A_DIGEST = 32

export interface Listing {
  /** Newest first. */
  runs: RunRow[]
  damaged: (RefusalJson & { runId: RunId })[]
}

/** For an owner that is letting go. */
export function saveCheckpoint(folder: StateFolder, run: RunState): void {
  const checkpoint = { journalVersion: journalVersion(folder, run.runId), row: rowOf(run, undefined) }
  write(folder.checkpoint(run.runId), [checkpoint])
}

/** One damaged run hides none of the others. `ownRow` saves the replay of a run that the caller owns. */
export async function listRuns(
  folder: StateFolder,
  runIds = folder.runIds(),
  ownRow?: (runId: RunId) => Promise<RunRow | undefined>,
): Promise<Listing> {
  const listing: Listing = { runs: [], damaged: [] }
  const locks = new Set(folder.names("locks"))
  const digest = runIds.length < WORTH_A_DIGEST ? [] : read(folder.digest())
  const digested = new Map(digest.map((checkpoint) => [checkpoint.row.runId, checkpoint]))
  const checkpoints: Checkpoint[] = []
  let opened = 0
  for (const runId of runIds) {
    try {
      if (locks.has(`${runId}.owner`) && holderOf(folder.lock(runId, "owner"))) {
        listing.runs.push((await ownRow?.(runId)) ?? (await replayedRow(folder, runId)))
        continue
      }
      const version = journalVersion(folder, runId)
      let checkpoint = digested.get(runId)
      if (checkpoint?.journalVersion !== version) {
        checkpoint = read(folder.checkpoint(runId)).find((each) => each.journalVersion === version)
        if (checkpoint) opened++
      }
      if (checkpoint) checkpoints.push(checkpoint)
      listing.runs.push(checkpoint?.row ?? (await replayedRow(folder, runId)))
    } catch (error) {
      const refusal = Refusal.from(error)
      if (refusal.code !== "run_not_found") listing.damaged.push({ ...refusal.toJSON(), runId })
    }
  }
  if (opened >= WORTH_A_DIGEST) write(folder.digest(), checkpoints)
  listing.runs.sort((a, b) => (a.createdAt < b.createdAt ? 1 : -1))
  return listing
}

async function replayedRow(folder: StateFolder, runId: RunId): Promise<RunRow> {
  const version = journalVersion(folder, runId)
  const { run, holder } = await new RunReader(folder, runId).read()
  const row = rowOf(run, holder)
  if (!holder) write(folder.checkpoint(runId), [{ journalVersion: version, row }])
  return row
}

function read(path: string): Checkpoint[] {
  try {
    const bytes = readFileSync(path)
    return endOfCommit(bytes, 0) === bytes.length ? decodeCommit(bytes) : []
  } catch {
    return []
  }
}

function write(path: string, checkpoints: Checkpoint[]): void {
  try {
    writeFileSync(path, encodeCommit(checkpoints), { mode: PRIVATE_FILE })
  } catch {
    // Without its checkpoint a run is replayed.
  }
}

function journalVersion(folder: StateFolder, runId: RunId): string {
  const stats = statSync(folder.journal(runId), { throwIfNoEntry: false })
  return `${stats?.size}@${stats?.mtimeMs}`
}
