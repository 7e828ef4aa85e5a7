// Views of a run for people. Each is a projection of the journal, and is loaded only when it is asked for.
import * as z from "zod"
import type { RunState, Snapshot, StoredEvent } from "@omo-dag/core"
import { nodeNamed } from "@omo-dag/scheduler"
import { RunReader } from "@omo-dag/store"
import type { Context } from "../context.ts"
import { finalEvidenceOf } from "../explaining/final-evidence.ts"
import { prepare } from "../prepare.ts"
import { markWaiting } from "../reading/attempt-files.ts"
import { findRun, readRun, snapshotNow } from "../reading/read-run.ts"
import { driftFrom, expectedSubject } from "../reading/workspace.ts"
import { operation, planSource, runName } from "./operation.ts"

/** The run now, and again whenever it has changed, until `signal` aborts or the engine closes. It never owns the run. */
export const watch = operation(
  { runId: runName, signal: z.instanceof(AbortSignal).optional() },
  async (context, { runId, signal }) => {
    const { watchRun } = await import("../reading/watch.ts")
    return watchRun(context, await findRun(context, runId), signal)
  },
)

/** When each node waited, worked and was checked. */
export const timeline = operation({ runId: runName }, async (context, { runId }) => {
  const { timelineOf } = await import("../explaining/timeline.ts")
  const { run, events, snapshot } = await readWhole(context, runId)
  return timelineOf(run, snapshot, events)
})

/** Why a node waits, failed, was skipped, reused or invalidated. */
export const why = operation({ runId: runName, nodeId: z.string() }, async (context, { runId, nodeId }) => {
  const { explain } = await import("../explaining/why.ts")
  const { run, events, snapshot } = await readWhole(context, runId)
  return explain(run, snapshot, events, nodeNamed(run, nodeId))
})

/** What the checks and reviewers of a node found or, with none named, those of the final tree. Oldest first. */
export const checks = operation({ runId: runName, nodeId: z.string().optional() }, async (context, { runId, nodeId }) =>
  readRun(context, await findRun(context, runId), (run) => ({
    runId: run.runId,
    nodeId,
    evidence: nodeId === undefined ? finalEvidenceOf(run) : [...nodeNamed(run, nodeId).evidence],
  })),
)

export const report = operation({ runId: runName }, async (context, { runId }) => {
  const { reportOf } = await import("../explaining/report.ts")
  const { run, events, snapshot } = await readWhole(context, runId)
  const expected = expectedSubject(run)
  const drift = expected ? await driftFrom(run.origin, expected) : undefined
  return reportOf(run, { ...snapshot, drift }, events)
})

/** Like `validate`, it needs no agent installed. */
export const graph = operation({ definition: planSource }, async (context, { definition }) => {
  const { mermaidOf } = await import("../explaining/mermaid.ts")
  const { spec } = await prepare(context, definition, { compileOnly: true })
  return { mermaid: mermaidOf(spec.plan) }
})

async function readWhole(
  context: Context,
  name: string,
): Promise<{ run: RunState; events: StoredEvent[]; snapshot: Snapshot }> {
  const commits: StoredEvent[][] = []
  const reader = new RunReader(context.folder, await findRun(context, name))
  const { run, holder } = await reader.read((commit) => commits.push(commit))
  const snapshot = snapshotNow(context, run, holder)
  await markWaiting(context.folder, snapshot)
  return { run, events: commits.flat(), snapshot }
}
