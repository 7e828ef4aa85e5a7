import {
  agentLaunches,
  blindCap,
  capsOf,
  isMetered,
  type NewEvent,
  NO_SPENDING,
  quote,
  type RunState,
  type RunStats,
  type Spending,
  spendingOf,
  type TaskId,
  type UsageLimit,
} from "@omo-dag/core"
import { type Decision, only } from "./decision.ts"
import { noteLimit } from "./limits.ts"

/** A report is journalled, so that it counts against the budget even if its launch is lost. */
export function foldSpending(run: RunState, taskId: TaskId, { tokens, usd }: Spending): Decision {
  const launch = isMetered(run.spec) && agentLaunches(run).find((each) => each.taskId === taskId)
  if (!launch) return only()
  const before = run.charges.get(taskId) ?? NO_SPENDING
  const isNews = tokens > before.tokens || usd > before.usd
  const charged: NewEvent[] = isNews ? [{ type: "dag.budget.charged", taskId, tokens, usd }] : []
  // An ACP agent may tell its cost as it goes, and its tokens only at the end.
  return only(...charged, ...(usd > 0 ? [] : noteUnmetered(run, launch.agent, { tokens, usd })))
}

/** What the end of a launch or a review tells the run about its agent. A command has none. */
export function noteAgent(
  run: RunState,
  agent: string | undefined,
  end: { hasSucceeded: boolean; limit?: UsageLimit; runStats?: RunStats },
  at: string,
): NewEvent[] {
  if (agent === undefined) return []
  const spending = spendingOf(end.runStats)
  const wasAnswered = end.hasSucceeded || spending.tokens > 0
  return [...noteLimit(run, agent, end, at), ...(wasAnswered ? noteUnmetered(run, agent, spending) : [])]
}

function noteUnmetered(run: RunState, agent: string, spending: Spending): NewEvent[] {
  const unit = blindCap(capsOf(run.spec), spending)
  if (!unit || run.unmetered) return []
  const [lacks, remedy] =
    spending.tokens > 0 ? ["tokens but no price", "Give its model a price"] : ["no usage", "Use another model"]
  const message = `The agent ${quote(agent)} reports ${lacks}, so the "${unit}" budget cannot hold. ${remedy}, or amend the budget; then resume.`
  return [{ type: "dag.budget.unmetered", message }]
}
