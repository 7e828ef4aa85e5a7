import { randomUUID } from "node:crypto"
import { localRunner } from "@omo-dag/agents"
import {
  type Evidence,
  graphOf,
  isMishap,
  needsGit,
  type Observation,
  type Operation,
  type RunId,
  type Spec,
  taskIdOf,
  topologyOf,
} from "@omo-dag/core"
import { checkEvidence } from "@omo-dag/scheduler"
import { attemptResults, discardRehearsal } from "@omo-dag/store"
import { inspectRepository, removeWorktrees, worktreeEnv } from "@omo-dag/workspace"
import type { Context } from "../context.ts"
import { oneAtATime, SideLaunches, workspaceFor } from "../owning/workspace.ts"
import { place, placementFields } from "../placement.ts"
import { prepare } from "../prepare.ts"
import { operation, planSource } from "./operation.ts"

export interface Rehearsal {
  /** False if the run would stop on something that no agent's work can fix. */
  ok: boolean
  /** Why `setup` or git failed. */
  failure?: string
  /** The final checks, on the tree as it is before any work. */
  finalChecks: Evidence[]
}

/** Resolves every agent and launches none, then tries `setup` and the final checks on the base. It leaves no run. */
export const rehearse = operation(
  { definition: planSource, ...placementFields },
  async (context, { definition, ...placement }) => {
    const prepared = await prepare(context, definition, { onWorkers: placement.temporal !== undefined })
    await place(context.cwd, prepared, placement)
    const { spec, diagnostics } = prepared
    const { plan, fingerprint, agents } = spec
    return {
      dryRun: true as const,
      definitionFingerprint: fingerprint,
      ...topologyOf(graphOf(plan.nodes)),
      agents: Object.values(agents).map(({ name, driver, model }) => ({ name, driver, model })),
      diagnostics,
      ...(needsGit(plan) ? await tryOnBase(context, spec) : { ok: true, finalChecks: [] }),
    }
  },
)

async function tryOnBase({ folder, cwd, closing }: Context, { plan }: Spec): Promise<Rehearsal> {
  const runId = `dag_${randomUUID()}` as RunId
  const { head } = await inspectRepository(cwd, { worktrees: plan.workspace === "worktree" })
  await folder.create()
  const launches = new SideLaunches(() => runner)
  const runner = localRunner(
    {
      results: attemptResults(folder.results(runId)),
      functions: new Map(),
      env: plan.workspace ? worktreeEnv : () => process.env,
    },
    { found: (taskId, finding) => launches.found(taskId, finding), activity: () => {} },
  )
  const workspace = oneAtATime((onResult) => workspaceFor(folder, { runId, cwd }, launches, onResult))
  closing.signal.addEventListener("abort", () => workspace.stop())

  const seat = plan.workspace && { worktree: "check-1" as const, commit: head }
  const checks = (plan.finalChecks ?? []).map((check): Operation => ({ kind: "check", check, seat }))
  const steps: Operation[] =
    seat && plan.setup && checks.length === 0 ? [{ kind: "prepare", worktree: seat.worktree, tip: head }] : checks
  const finalChecks: Evidence[] = []
  try {
    for (const [index, step] of steps.entries()) {
      const result = await workspace.perform({
        id: taskIdOf(runId, index + 1),
        operation: step,
        setup: plan.setup ?? [],
      })
      if (isMishap(result))
        return { ok: false, failure: "message" in result ? result.message : "It was stopped.", finalChecks }
      if (step.kind === "check")
        finalChecks.push(checkEvidence(step.check, result as Observation, new Date().toISOString()))
    }
    return { ok: finalChecks.every(({ fault }) => fault?.correctable ?? true), finalChecks }
  } finally {
    await workspace.close()
    await removeWorktrees(cwd, folder.worktrees(runId))
    await discardRehearsal(folder, runId)
  }
}
