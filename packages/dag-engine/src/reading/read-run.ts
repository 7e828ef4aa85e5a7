import { statSync } from "node:fs"
import {
  didYouMean,
  type Lease,
  quote,
  quoteAll,
  Refusal,
  resultOf,
  rowOf,
  type RunId,
  type RunResult,
  type RunRow,
  type RunState,
  type RunStatus,
  type Snapshot,
  snapshotOf,
} from "@omo-dag/core"
import { untilFree } from "@omo-dag/recovery"
import {
  holderOf,
  isInConversation,
  type Listing,
  listRuns,
  runNotFound,
  runOfKey,
  RunReader,
  runsOfConversation,
} from "@omo-dag/store"
import { realClock } from "../clock.ts"
import type { Context } from "../context.ts"
import { markWaiting, outputStart, rosterOf, transcriptPath } from "./attempt-files.ts"
import { driftFrom, expectedSubject } from "./workspace.ts"

/** As much of an engine as it takes to read runs. */
export type Viewpoint = Pick<Context, "folder" | "project" | "options" | "scope" | "owners">

/** Looks at a run as it stands on disk: through this engine's owner if it has one, else by replaying the journal. */
export async function readRun<T extends object>(
  context: Viewpoint,
  runId: RunId,
  look: (run: RunState, lease: Lease) => T,
): Promise<T> {
  const owner = context.owners.get(runId)
  const seen = await owner?.read((run) => look(run, { pid: process.pid }))
  if (seen) return seen
  await owner?.released
  const { run, holder } = await new RunReader(context.folder, runId).read()
  return look(run, holder)
}

export async function readSnapshot(context: Viewpoint, runId: RunId, seeksDrift = true): Promise<Snapshot> {
  const { snapshot, origin, expected } = await readRun(context, runId, (run, lease) => ({
    snapshot: snapshotNow(context, run, lease),
    origin: run.origin,
    expected: expectedSubject(run),
  }))
  await markWaiting(context.folder, snapshot)
  const drift = seeksDrift && expected && (await driftFrom(origin, expected))
  return drift ? { ...snapshot, drift } : snapshot
}

/** Waits until the run's owner has let go, which it does once the run has settled or is paused with nothing running. */
export async function awaitResult(context: Context, runId: RunId): Promise<RunResult> {
  const result = await resultAtRest(context, runId)
  await markWaiting(context.folder, result.snapshot)
  return result
}

async function resultAtRest(context: Context, runId: RunId): Promise<RunResult> {
  const { folder, owners, closing } = context
  const resultNow = (run: RunState, lease: Lease): RunResult =>
    resultOf(run, snapshotNow(context, run, lease), (task) => outputStart(folder, runId, task))
  for (;;) {
    const last = await owners.get(runId)?.released
    if (last instanceof Refusal) {
      const result = await readRun(context, runId, resultNow).catch(() => Promise.reject(last))
      return { ...result, error: last.toJSON() }
    }
    if (last) return resultNow(last, undefined)
    await untilFree(() => !owners.has(runId) && isHeld(context, runId), realClock, closing.signal)
    if (owners.has(runId)) continue
    const { run, holder } = await new RunReader(folder, runId).read()
    if (!holder || closing.signal.aborted) return resultNow(run, holder)
  }
}

export function isHeld({ folder }: Viewpoint, runId: RunId): boolean {
  return holderOf(folder.lock(runId, "owner")) !== undefined
}

/** The runs that this engine may see: a conversation's own, or else all of the project's. */
export async function visibleRuns(context: Viewpoint): Promise<Listing> {
  const { folder, options, owners, project } = context
  const ownRow = async (runId: RunId): Promise<RunRow | undefined> =>
    owners.get(runId)?.read((run) => rowOf(run, { pid: process.pid }))
  const { runs, damaged } = await listRuns(folder, candidateRunIds(context), ownRow)
  return { runs: options.sessionId ? runs : runs.filter((row) => row.project === project), damaged }
}

export async function readList(
  context: Viewpoint,
  { statuses, limit }: { statuses?: RunStatus[]; limit?: number },
): Promise<Pick<Listing, "runs"> & Partial<Listing>> {
  const { runs, damaged } = await visibleRuns(context)
  const wanted = runs.filter(({ status }) => statuses?.includes(status) ?? true)
  return { runs: wanted.slice(0, limit), ...(damaged.length > 0 && { damaged }) }
}

export function candidateRunIds({ folder, options: { sessionId } }: Viewpoint): RunId[] {
  return sessionId ? runsOfConversation(folder, sessionId) : folder.runIds()
}

/** The run that `name` means: an id, a key (its newest run) or a unique prefix of an id. */
export async function findRun(context: Viewpoint, name: string): Promise<RunId> {
  const runId = await lookUp(context, name)
  const { sessionId } = context.options
  if (!sessionId || isInConversation(context.folder, sessionId, runId)) return runId
  throw new Refusal("run_not_owned", `The run ${runId} belongs to another conversation.`, { runId })
}

async function lookUp(context: Viewpoint, name: string): Promise<RunId> {
  const { folder, owners, scope } = context
  if (owners.has(name as RunId)) return name as RunId
  const runIds = folder.runIds()
  const named = runIds.includes(name as RunId) ? (name as RunId) : runOfKey(folder, scope, name)
  if (named && runIds.includes(named)) return named
  const matches = runIds.filter((runId) => runId.startsWith(name) || runId.startsWith(`dag_${name}`))
  if (matches.length === 1) return matches[0]!
  const { runs } = await visibleRuns(context)
  const elsewhere = runs.find(({ runKey }) => runKey === name)
  if (elsewhere) return elsewhere.runId
  if (matches.length === 0) {
    const { code, message } = runNotFound(name)
    const keys = runs.map(({ runKey }) => runKey)
    throw new Refusal(code, message + didYouMean(name, keys))
  }
  throw new Refusal("invalid_arguments", `${quote(name)} could be any of ${quoteAll(matches, 4)}. Give more of the id.`)
}

/** An attempt touches its transcript whenever it is active, which is how other processes see a silence. */
export function snapshotNow({ folder }: Viewpoint, run: RunState, lease: Lease): Snapshot {
  return snapshotOf(
    run,
    lease,
    ({ taskId, startedAt }) => {
      const touched = statSync(transcriptPath(folder, run.runId, taskId), {
        throwIfNoEntry: false,
      })?.mtime.toISOString()
      return touched && touched > startedAt ? touched : startedAt
    },
    rosterOf(folder, run),
  )
}
