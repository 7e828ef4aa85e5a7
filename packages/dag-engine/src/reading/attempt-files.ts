import { closeSync, createReadStream, existsSync, openSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import type { LedgerEntry } from "@omo-dag/agents"
import {
  type Roster,
  ROSTER_FILE,
  type RunId,
  type RunState,
  type Snapshot,
  type Task,
  type TaskId,
} from "@omo-dag/core"
import {
  holderOf,
  OUTPUT_EXTENSION,
  readJournal,
  readRange,
  type StateFolder,
  storeFailure,
  TRANSCRIPT_EXTENSION,
  unlessMissing,
} from "@omo-dag/store"

/** How much of an output a run result carries. */
const RESULT_BYTES = 2 ** 20
const FOLLOW_EVERY_MS = 100

export function transcriptPath(folder: StateFolder, runId: RunId, taskId: TaskId): string {
  return join(folder.results(runId), `${taskId}.${TRANSCRIPT_EXTENSION}`)
}

export function outputPath(folder: StateFolder, runId: RunId, taskId: TaskId): string {
  return join(folder.results(runId), `${taskId}.${OUTPUT_EXTENSION}`)
}

/** Where the attempts of a run on Temporal are. The file is a cache, so one that cannot be read is as good as none. */
export function rosterOf(folder: StateFolder, { runId, origin }: RunState): Roster | undefined {
  try {
    return origin.temporal && (JSON.parse(readFileSync(join(folder.results(runId), ROSTER_FILE), "utf8")) as Roster)
  } catch {
    return undefined
  }
}

export function outputStart(folder: StateFolder, runId: RunId, { taskId, output }: Task): string {
  const fd = output?.inFile && unlessMissing(() => openSync(outputPath(folder, runId, taskId), "r"))
  if (!fd) return output?.text ?? ""
  try {
    const bytes = readRange(fd, 0, Math.min(output.bytes, RESULT_BYTES))
    // As a stream, so that a character which the limit cuts in two is left out.
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: output.bytes > RESULT_BYTES })
  } finally {
    closeSync(fd)
  }
}

export async function* outputBytes(
  folder: StateFolder,
  runId: RunId,
  { taskId, output }: Task,
): AsyncGenerator<Uint8Array> {
  if (!output?.inFile) return yield Buffer.from(output?.text ?? "")
  const path = outputPath(folder, runId, taskId)
  try {
    yield* createReadStream(path)
  } catch (error) {
    throw storeFailure(path, error)
  }
}

/** Tells, each time it is called, which tasks a keeper still runs. With no owner, the journal cannot say. */
export function keeperWatch(folder: StateFolder, runId: RunId): () => Promise<Set<TaskId>> {
  let offset = 0
  const running = new Set<TaskId>()
  return async () => {
    if (!holderOf(folder.lock(runId, "keeper")) || !existsSync(folder.ledger(runId))) return new Set()
    offset = await readJournal<LedgerEntry>(folder.ledger(runId), offset, (entries) => {
      for (const { type, taskId } of entries) running[type === "ended" ? "delete" : "add"](taskId)
    })
    return running
  }
}

/** In a run with no owner, gives the phase `waiting` to each running node that has no agent or command at work. */
export async function markWaiting(folder: StateFolder, snapshot: Snapshot): Promise<void> {
  const { runId, status, leaseHolderPid, counts, temporal, nodes } = snapshot
  if (status !== "paused" || leaseHolderPid || counts.running === 0 || temporal) return
  const kept = await keeperWatch(folder, runId)()
  for (const node of nodes) if (node.state === "running" && !kept.has(node.taskId!)) node.phase = "waiting"
}

/** The transcript so far, and then what is added for as long as `isLive`. One that has none gives its output. */
export async function* transcriptBytes(
  folder: StateFolder,
  runId: RunId,
  task: Task,
  isLive: () => Promise<boolean>,
  start = 0,
): AsyncGenerator<Uint8Array> {
  const path = transcriptPath(folder, runId, task.taskId)
  for (let live = true; live;) {
    live = await isLive()
    for await (const chunk of existsSync(path) ? createReadStream(path, { start }) : []) {
      start += (chunk as Buffer).length
      yield chunk as Buffer
    }
    if (live) await sleep(FOLLOW_EVERY_MS)
  }
  if (start === 0) yield* outputBytes(folder, runId, task)
}
