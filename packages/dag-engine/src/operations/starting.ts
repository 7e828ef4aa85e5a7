import { randomUUID } from "node:crypto"
import { rmSync } from "node:fs"
import * as z from "zod"
import {
  budgetSchema,
  type Control,
  graphOf,
  type NewEvent,
  quote,
  Refusal,
  runCreated,
  type RunId,
  type RunResult,
  type Snapshot,
  type TemporalOrigin,
  topologyOf,
} from "@omo-dag/core"
import {
  addToConversation,
  bindKey,
  checkActiveRuns,
  claimLock,
  listRuns,
  lockKeys,
  openRun,
  type Outline,
  readOutline,
  runOfKey,
} from "@omo-dag/store"
import { createResultBranch, identityOf } from "@omo-dag/workspace"
import { type Context, inBackground } from "../context.ts"
import { abandon, deliver, refuseIfClosed, takeOver } from "../owning/deliver.ts"
import { refuseMissingAgents } from "../owning/in-process.ts"
import { pursue, type Pursuit } from "../owning/pursue.ts"
import { place, placementFields } from "../placement.ts"
import { prepare, type Prepared } from "../prepare.ts"
import { awaitResult, findRun, readSnapshot } from "../reading/read-run.ts"
import { admitRequest, autoDagRequest } from "./auto-dag.ts"
import { pruneNowAndThen } from "./upkeep.ts"
import { count, operation, planSource, runName } from "./operation.ts"

/** What a start found: nothing, a run with nothing left to do, one that another process owns, or one to take up. */
export type Found = "nothing" | "settled" | "joined" | "resumed"

export interface RunHandle {
  runId: RunId
  /** Whether the key already had this run. */
  reused: boolean
  found: Found
  /** As the run stood when the call returned. */
  snapshot: Snapshot
  /** Resolves when the run has settled or paused, however that came about. It never rejects. */
  done(): Promise<RunResult>
  cancel(reason?: string): Promise<void>
}

export const validate = operation({ definition: planSource }, async (context, { definition }) => {
  const { spec, diagnostics } = await prepare(context, definition, { compileOnly: true })
  return { definitionFingerprint: spec.fingerprint, ...topologyOf(graphOf(spec.plan.nodes)), diagnostics }
})

export const start = operation(
  {
    definition: planSource,
    fresh: z.boolean().optional(),
    concurrency: count.optional(),
    autoDag: autoDagRequest.optional(),
    ...placementFields,
  },
  async (context, { definition, fresh, concurrency, autoDag, ...placement }) => {
    refuseIfClosed(context)
    const prepareFor = async (onWorkers: boolean): Promise<Prepared> => {
      const prepared = await prepare(context, definition, { autoDag, onWorkers })
      prepared.spec.concurrency = concurrency
      return prepared
    }
    let prepared = await prepareFor(placement.temporal !== undefined)
    const temporal = await place(context.cwd, prepared, placement)
    const { runId, existing } = await inBackground(context, findOrCreate(context, prepared, fresh ?? false, temporal))
    if (!existing) {
      pruneNowAndThen(context)
      return handleFor(context, runId, "nothing")
    }
    const { ending, origin } = existing
    if (temporal && ending !== "completed" && temporal.address !== origin.temporal?.address) {
      const where = origin.temporal ? `on Temporal at ${origin.temporal.address}` : "on this machine"
      const message = `The plan's run is ${where}, and stays there. Leave out --temporal, or start a new one with --fresh.`
      throw new Refusal("invalid_arguments", message, { runId })
    }
    if (origin.temporal && !temporal) prepared = await prepareFor(true)
    // Timeouts and slots that the plan has changed hold for a retry. The work is the same, so nothing reopens.
    if (ending === "failed" || ending === "cancelled")
      await deliver(context, runId, { type: "amend", spec: prepared.spec, diagnostics: [] })
    if (ending) return handleFor(context, runId, "settled")
    return takeUp(context, runId, { spec: prepared.spec })
  },
)

export const resume = operation({ runId: runName, budget: budgetSchema.optional() }, async (context, input) => {
  const runId = await findRun(context, input.runId)
  const { ending } = await readOutline(context.folder, runId)
  return ending
    ? handleFor(context, runId, "settled")
    : takeUp(context, runId, {
        budgetMs: input.budget?.time,
        budgetTokens: input.budget?.tokens,
        budgetUsd: input.budget?.usd,
      })
})

/** Gives `existing` only for a run that was there already. */
async function findOrCreate(
  context: Context,
  prepared: Prepared,
  fresh: boolean,
  temporal: TemporalOrigin | undefined,
): Promise<{ runId: RunId; existing?: Outline }> {
  const { folder, scope, settings } = context
  const { plan, fingerprint, autoDag } = prepared.spec
  await folder.create()
  using _keys = await lockKeys(folder)
  const existing = fresh ? undefined : await newestRunOf(context, plan.key)
  if (autoDag) await admitRequest(context, prepared, existing?.runId)
  if (!existing) {
    checkActiveRuns(folder, scope, settings.max_runs_per_session)
    return { runId: await create(context, prepared, temporal) }
  }
  const { runId } = existing
  if (existing.fingerprint === fingerprint) return { runId, existing }
  throw new Refusal(
    "definition_conflict",
    `The key ${quote(plan.key)} has a run of a different plan. Amend that run, or start a fresh one.`,
    { runId },
  )
}

/** A fresh start that failed or was killed leaves its key bound to no run. The key then goes back to the one before. */
async function newestRunOf(context: Context, key: string): Promise<(Outline & { runId: RunId }) | undefined> {
  const { folder, scope } = context
  const bound = runOfKey(folder, scope, key)
  if (!bound) return undefined
  try {
    return { runId: bound, ...(await readOutline(folder, bound)) }
  } catch (error) {
    if (Refusal.from(error).code !== "run_not_found") throw error
  }
  const earlier = (await listRuns(folder)).runs.find((row) => row.runKey === key && row.parentSessionId === scope)
  if (!earlier) return undefined
  await bindKey(folder, scope, key, earlier.runId)
  return newestRunOf(context, key)
}

async function create(
  context: Context,
  { spec, diagnostics, base }: Prepared,
  temporal: TemporalOrigin | undefined,
): Promise<RunId> {
  const { folder, scope, cwd, project } = context
  refuseMissingAgents(context, spec)
  const runId = `dag_${randomUUID()}` as RunId
  const branch = spec.plan.workspace && (await createResultBranch(cwd, spec.plan.key, base!))
  const identity = spec.autoDag && (await identityOf(cwd))
  const at = new Date().toISOString()
  const opening = [
    runCreated(spec, { cwd, project, base, identity, branch, temporal, parentSessionId: scope, rootSessionId: scope }),
    ...diagnostics.map((diagnostic): NewEvent => ({ type: "dag.diagnostic.added", diagnostic })),
  ].map((event, index) => ({ seq: index + 1, at, ...event }))

  if (context.options.sessionId) await addToConversation(folder, scope, [runId])
  await bindKey(folder, scope, spec.plan.key, runId)
  const lock = (await claimLock(folder.lock(runId, "owner"), scope))!
  const opened = await openRun(folder.journal(runId), runId, opening).catch((error: unknown) => {
    rmSync(folder.journal(runId), { force: true })
    lock.release()
    throw error
  })
  const { signal } = context.closing
  // If the engine has closed meanwhile, the run stands as if it had closed a moment later.
  const first: Control = !signal.aborted ? { type: "resume" } : { type: "pause" }
  if (signal.aborted && signal.reason !== "stop") await abandon(lock, opened)
  else if (!(await takeOver(context, lock, opened, first))) await deliver(context, runId, first)
  return runId
}

async function takeUp(context: Context, runId: RunId, terms: Parameters<typeof pursue>[2]): Promise<RunHandle> {
  // The fingerprint is the same, but slots, timeouts, estimates and settings may not be. They count from here on.
  const pursuit = await pursue(context, runId, terms)
  return handleFor(context, runId, pursuit.joined ? "joined" : "resumed", pursuit)
}

async function handleFor(context: Context, runId: RunId, found: Found, pursuit?: Pursuit): Promise<RunHandle> {
  // Asked for at once, so that a fault which ends this engine's ownership is not missed.
  let fault: Refusal | undefined
  void context.owners.get(runId)?.released.then((last) => (fault = last instanceof Refusal ? last : undefined))
  const snapshot = await readSnapshot(context, runId)
  return {
    runId,
    reused: found !== "nothing",
    found,
    snapshot,
    async done() {
      try {
        await pursuit?.over
        const result = await awaitResult(context, runId)
        return fault && result.status === "paused" ? { ...result, error: fault.toJSON() } : result
      } catch (error) {
        // Nothing can be read of the run any more, or this engine cannot take it up.
        const status = "failed"
        return {
          runId,
          status,
          snapshot: { ...snapshot, status },
          nodes: {},
          error: (fault ?? Refusal.from(error)).toJSON(),
        }
      }
    },
    cancel: async (reason) => void (await deliver(context, runId, { type: "cancel", reason })),
  }
}
