import {
  acceptanceJobs,
  activeMsOf,
  budgetLeftMs,
  budgetMsOf,
  formatDuration,
  type Job,
  type NodeState,
  Refusal,
  runningNodes,
  type RunState,
  type Spec,
} from "@omo-dag/core"
import { combine, type Decision, only, stop } from "./decision.ts"
import { abortOrder } from "./jobs/orders.ts"

/** Once its time is spent a run pauses, and from then on every agent and reviewer is stopped. Commands finish. */
export function enforceBudget(run: RunState, at: string): Decision | undefined {
  if (run.status === "running")
    return !run.cancelling && budgetLeftMs(run, at) <= 0
      ? only({ type: "dag.run.paused", reason: "budget" })
      : undefined
  if (run.pauseReason !== "budget") return undefined
  const stops = combine([
    ...runningNodes(run).flatMap((node) => (hasAgentAtWork(run, node) ? stop(node, "pause") : [])),
    ...acceptanceJobs(run).flatMap((job) => (isReviewing(job) && abortOrder(job)) || []),
  ])
  return stops.events.length > 0 ? stops : undefined
}

/** `spec` is the one under which the run would go on. */
export function refuseIfSpent(run: RunState, spec: Spec, at: string): void {
  if (budgetLeftMs(run, at, spec) > 0) return
  const spentMs = activeMsOf(run, at)
  const message =
    `The run has been active for ${formatDuration(spentMs)}, and its budget is ${formatDuration(budgetMsOf(spec)!)}. ` +
    `Raise the total: dag resume ${run.runId} --budget time=${formatDuration(spentMs * 2)}`
  throw new Refusal("budget_spent", message, { runId: run.runId })
}

function hasAgentAtWork({ running, jobs }: RunState, node: NodeState): boolean {
  const task = node.tasks.at(-1)
  return isReviewing(jobs.get(node)) || (!node.plan.run && task !== undefined && running.has(task.taskId))
}

function isReviewing(job: Job | undefined): boolean {
  return job?.order?.operation.kind === "review"
}
