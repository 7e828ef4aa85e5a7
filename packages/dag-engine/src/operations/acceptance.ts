import { randomUUID } from "node:crypto"
import * as z from "zod"
import { localRunner } from "@omo-dag/agents"
import {
  type Check,
  type Evidence,
  graphOf,
  isMishap,
  needsGit,
  type Observation,
  type Operation,
  plural,
  quote,
  quoteAll,
  Refusal,
  type RunId,
  type RunState,
  type Spec,
  taskIdOf,
  topologyOf,
} from "@omo-dag/core"
import { checkEvidence, nodeNamed } from "@omo-dag/scheduler"
import { attemptResults, discardRehearsal } from "@omo-dag/store"
import { diffOf, identityOf, inspectRepository, removeWorktrees, worktreeEnv } from "@omo-dag/workspace"
import type { Context } from "../context.ts"
import { oneAtATime, SideLaunches, workspaceFor } from "../owning/workspace.ts"
import { place, placementFields } from "../placement.ts"
import { prepare } from "../prepare.ts"
import { findRun, readRun } from "../reading/read-run.ts"
import { subjectNow } from "../reading/workspace.ts"
import { control } from "./controls.ts"
import { count, filled, operation, planSource, runName } from "./operation.ts"

export const verify = operation({ runId: runName, nodeId: z.string() }, (context, { runId, nodeId }) =>
  control(context, runId, { type: "verify", nodeId }),
)

export const finalize = operation({ runId: runName }, (context, { runId }) =>
  control(context, runId, { type: "finalize" }),
)

const note = filled.max(4000, "must be 4,000 characters or less").optional()

export const reject = operation({ runId: runName, nodeId: z.string(), note }, (context, { runId, ...answer }) =>
  control(context, runId, { type: "answer", approved: false, ...answer }),
)

/** A person's yes to an `approval` node or, with none named, their word in place of the final judgment. */
export const approve = operation({ runId: runName, nodeId: z.string().optional(), note }, async (context, input) => {
  const runId = await findRun(context, input.runId)
  const { asking } = await readRun(context, runId, ({ approvals }) => ({ asking: [...approvals].map(({ id }) => id) }))
  const nodeId = input.nodeId ?? (asking.length === 1 ? asking[0] : undefined)
  if (nodeId !== undefined) return control(context, runId, { type: "answer", approved: true, nodeId, note: input.note })
  if (asking.length > 0)
    throw new Refusal("invalid_arguments", `Name the approval: ${quoteAll(asking)}.`, { runId, nodeIds: asking })
  const { origin, spec } = await readRun(context, runId, (run) => ({ origin: run.origin, spec: run.spec }))
  const subject = spec.plan.finalJudgment && (await subjectNow(origin))
  return control(context, runId, { type: "approve", subject: subject ?? "" })
})

/** The changes of a run, or of one launch of a node: by default what the node landed, or else left. */
export const diff = operation(
  { runId: runName, nodeId: z.string().optional(), attempt: count.optional() },
  async (context, { nodeId, attempt, ...input }) => {
    const runId = await findRun(context, input.runId)
    const { cwd, from, to } = await readRun(context, runId, (run) => ({
      cwd: run.origin.cwd,
      ...changeOf(run, nodeId, attempt),
    }))
    const end = to ?? (await identityOf(cwd)).tree
    return { runId, nodeId, from, to: end, bytes: diffOf(cwd, from, end) }
  },
)

function changeOf(
  run: RunState,
  nodeId: string | undefined,
  attempt: number | undefined,
): { from: string; to?: string } {
  const { runId, origin, tip } = run
  if (nodeId === undefined) {
    if (origin.base) return { from: origin.base, to: tip }
    throw new Refusal(
      "invalid_arguments",
      "The run has no checks and no worktrees, so it kept no record of the files.",
      { runId },
    )
  }
  const { tasks } = nodeNamed(run, nodeId)
  const task = attempt ? tasks[attempt - 1] : tasks.findLast(({ work }) => work)
  if (task?.landed && !attempt) return { from: `${task.landed}^`, to: task.landed }
  // In a shared directory a correction changes only what it corrects, so the node's change begins before its first launch.
  const first = attempt || tip !== undefined ? task : tasks.find(({ work }) => work)
  if (task?.work) return { from: first!.work!.from, to: task.work.to }
  const why = attempt && !task ? `has had only ${plural(tasks.length, "attempt")}` : "has no recorded change"
  throw new Refusal("node_has_no_task", `Node ${quote(nodeId)} ${why}.`, { runId, nodeIds: [nodeId] })
}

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
  const checks = (plan.finalChecks ?? []).map((check: Check): Operation => ({ kind: "check", check, seat }))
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
