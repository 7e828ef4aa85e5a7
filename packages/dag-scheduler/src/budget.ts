import {
  acceptanceJobs,
  activeMsOf,
  budgetLeftMs,
  budgetMsOf,
  capsOf,
  formatDuration,
  type Job,
  type NodeState,
  raisedBudget,
  reachedCap,
  Refusal,
  runningNodes,
  type RunState,
  type Spec,
} from "@omo-dag/core"
import { combine, type Decision, only, stop } from "./decision.ts"
import { abortOrder } from "./jobs/orders.ts"

/** Once a budget is spent a run pauses, and from then on every agent and reviewer is stopped. Commands finish. */
export function enforceBudget(run: RunState, at: string): Decision | undefined {
  const isSpent = budgetLeftMs(run, at) <= 0 || reachedCap(capsOf(run.spec), run.spent) || run.unmetered
  if (run.status === "running")
    return !run.cancelling && isSpent ? only({ type: "dag.run.paused", reason: "budget" }) : undefined
  // A pause for another reason lets agents go on, but not beyond the budget.
  if (run.pauseReason !== "budget" && !isSpent) return undefined
  const stops = combine([
    ...runningNodes(run).flatMap((node) => (hasAgentAtWork(run, node) ? stop(node, "pause") : [])),
    ...acceptanceJobs(run).flatMap((job) => (isReviewing(job) && abortOrder(job)) || []),
  ])
  return stops.events.length > 0 ? stops : undefined
}

/** `spec` is the one under which the run would go on. */
export function refuseIfSpent(run: RunState, spec: Spec, at: string): void {
  const caps = capsOf(spec)
  const unit = reachedCap(caps, run.spent)
  if (unit) {
    const spent = run.spent[unit]
    const amount = (value: number): string => (unit === "usd" ? `$${Number(value.toFixed(4))}` : `${value} tokens`)
    refuse(`The run has used ${amount(spent)}, and its budget is ${amount(caps[unit]!)}.`, raisedBudget(unit, spent))
  }
  if (budgetLeftMs(run, at, spec) > 0) return
  const spentMs = activeMsOf(run, at)
  refuse(
    `The run has been active for ${formatDuration(spentMs)}, and its budget is ${formatDuration(budgetMsOf(spec)!)}.`,
    raisedBudget("time", spentMs),
  )

  function refuse(cause: string, budget: string): never {
    const { runId } = run
    throw new Refusal("budget_spent", `${cause} Raise the total: dag resume ${runId} --budget ${budget}`, {
      runId,
      budget,
    })
  }
}

function hasAgentAtWork({ running, jobs }: RunState, node: NodeState): boolean {
  const task = node.tasks.at(-1)
  return isReviewing(jobs.get(node)) || (!node.plan.run && task !== undefined && running.has(task.taskId))
}

function isReviewing(job: Job | undefined): boolean {
  return job?.order?.operation.kind === "review"
}
