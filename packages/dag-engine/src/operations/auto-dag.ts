import * as z from "zod"
import {
  activeMsOf,
  finishedTask,
  type Identity,
  type Intervention,
  type NodeId,
  quote,
  Refusal,
  type RunId,
  type Snapshot,
  snapshotOf,
  stoppedNode,
  workersOf,
} from "@omo-dag/core"
import { listRuns, lockKeys } from "@omo-dag/store"
import { identityOf } from "@omo-dag/workspace"
import type { Context } from "../context.ts"
import { prepare, type Prepared } from "../prepare.ts"
import { outputStart } from "../reading/attempt-files.ts"
import { findRun, readRun } from "../reading/read-run.ts"
import { driftFrom } from "../reading/workspace.ts"
import { control } from "./controls.ts"
import { operation, planSource, runName } from "./operation.ts"

/** What the journal says of an Auto DAG request, beyond its snapshot. */
export interface RequestProgress {
  /** As it was given to `start`, or to the last replacement. */
  request: object
  snapshot: Snapshot
  /** What the request last left in the workspace, or was told to take as its own. */
  workspace: Identity
  /** Only while no work is in flight, since work changes the workspace by design. */
  drift?: Snapshot["drift"]
  activeMs: number
  interventions: number
  stoppedAt?: NodeId
  /** In the order of the snapshot's nodes. */
  tasks: { workers: number; output?: string; verified?: Identity }[]
}

export const autoDagRequest = z.record(z.string(), z.unknown())

export const request = operation({ runId: runName }, async (context, input): Promise<RequestProgress> => {
  const runId = await findRun(context, input.runId)
  const { origin, ...progress } = await readRun(context, runId, (run, lease) => ({
    origin: run.origin,
    request: run.spec.autoDag ?? refuseOrdinaryRun(runId),
    snapshot: snapshotOf(run, lease, ({ startedAt }) => startedAt),
    workspace: run.expected!,
    activeMs: activeMsOf(run, lease ? new Date().toISOString() : run.updatedAt),
    interventions: run.interventions,
    stoppedAt: stoppedNode(run)?.id,
    tasks: run.nodes.map((node) => {
      const task = finishedTask(node)
      const output = task && outputStart(context.folder, runId, task)
      return { workers: workersOf(node), output, verified: node.verified }
    }),
  }))
  const { status, counts } = progress.snapshot
  const isStill = status !== "running" && counts.running === 0
  return { ...progress, drift: isStill ? await driftFrom(origin, progress.workspace) : undefined }
})

/** A replacement brings the whole request and its plan, in which `nodeId` is the task that has changed. */
export const intervene = operation(
  {
    runId: runName,
    action: z.enum(["retry", "verify", "replace", "finalize", "approve_final_judgment"]),
    nodeId: z.string().optional(),
    replacement: z.strictObject({ definition: planSource, autoDag: autoDagRequest }).optional(),
  },
  async (context, { action, nodeId = "", replacement, ...input }) => {
    const runId = await findRun(context, input.runId)
    const { origin, isBusy } = await readRun(context, runId, ({ spec, counts, ...run }) => {
      if (!spec.autoDag) refuseOrdinaryRun(runId)
      return { origin: run.origin, isBusy: counts.running > 0 }
    })
    let intervention: Intervention
    if (action !== "replace") intervention = { action, nodeId }
    else if (replacement) {
      const { spec } = await prepare(context, replacement.definition, { cwd: origin.cwd, autoDag: replacement.autoDag })
      intervention = { action, nodeId, spec }
    } else throw new Refusal("invalid_arguments", '"replacement" is missing.')

    using _keys = await lockKeys(context.folder)
    await refuseSecondRequest(context, origin.project)
    // A worker that has outlived its host would go on writing beside the work that takes its place.
    if (isBusy && (action === "verify" || action === "replace"))
      await control(context, runId, { type: "pause", now: true })
    return await control(context, runId, { type: "intervene", intervention, found: await identityOf(origin.cwd) })
  },
)

/** `earlier` is the run that the request's key has already. */
export async function admitRequest(context: Context, { spec, isDirty }: Prepared, earlier?: RunId): Promise<void> {
  if (earlier) {
    const message = `There is a request ${quote(spec.plan.name)} already. Resume it, or use another id.`
    throw new Refusal("definition_conflict", message, { runId: earlier })
  }
  await refuseSecondRequest(context, context.project)
  if (isDirty)
    throw new Refusal("invalid_workspace", "A request needs a clean workspace, and `git status` shows changes.")
}

/** The caller holds the keys' lock until its own request has an owner, so that two cannot both pass. */
async function refuseSecondRequest({ folder }: Context, project: string): Promise<void> {
  const locks = new Set(folder.names("locks"))
  const { runs } = await listRuns(
    folder,
    folder.runIds().filter((runId) => locks.has(`${runId}.owner`)),
  )
  const active = runs.find(
    (row) => row.autoDag && row.project === project && (row.status === "running" || row.status === "pending"),
  )
  if (!active) return
  const message = `The request ${quote(active.name)} is active in this workspace. Wait for it, or abort it.`
  throw new Refusal("run_still_active", message, { runId: active.runId })
}

function refuseOrdinaryRun(runId: RunId): never {
  throw new Refusal("invalid_arguments", `The run ${runId} is not an Auto DAG request.`, { runId })
}
