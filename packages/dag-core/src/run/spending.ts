import type { TaskId } from "../ids.ts"
import { reports, type RunStats, type Spending } from "../launch.ts"
import type { Allowance } from "../ports.ts"
import { quoteAll } from "../text.ts"
import { agentLaunches } from "./agent-load.ts"
import type { Spec } from "./spec.ts"
import type { RunState } from "./state.ts"

export const SPENDING_UNITS = ["tokens", "usd"] as const
export const NO_SPENDING: Spending = { tokens: 0, usd: 0 }

type Budgeted = Pick<Spec, "plan" | "budgetTokens" | "budgetUsd">

export function capsOf({ budgetTokens, budgetUsd, plan }: Budgeted): Partial<Spending> {
  return { tokens: budgetTokens ?? plan.budgetTokens, usd: budgetUsd ?? plan.budgetUsd }
}

export function isMetered(spec: Budgeted): boolean {
  const { tokens, usd } = capsOf(spec)
  return (tokens ?? usd) !== undefined
}

export function spendingOf(stats: Partial<RunStats> | undefined): Spending {
  return { tokens: stats?.total_tokens ?? 0, usd: stats?.cost_usd ?? 0 }
}

/** `total`, and what `now` has over `before`. Dollars are rounded, so that twelve tenths reach a cap of 1.2. */
export function plusGrowth(total: Spending, now: Spending, before = NO_SPENDING): Spending {
  const sum = (unit: keyof Spending): number => total[unit] + Math.max(0, now[unit] - before[unit])
  return { tokens: sum("tokens"), usd: Math.round(sum("usd") * 1e12) / 1e12 }
}

export function reachedCap(caps: Partial<Spending>, spent: Spending): keyof Spending | undefined {
  return SPENDING_UNITS.find((unit) => spent[unit] >= (caps[unit] ?? Infinity))
}

/** A cap that cannot hold, given that `spending` is what an agent reports after a model has answered it. */
export function blindCap(caps: Partial<Spending>, spending: Spending): keyof Spending | undefined {
  return SPENDING_UNITS.find((unit) => caps[unit] !== undefined && spending[unit] === 0)
}

/** For each cap that an agent or a reviewer of the plan would slip past: why. */
export function unenforceableCaps(spec: Budgeted & Pick<Spec, "agents">): { unit: keyof Spending; message: string }[] {
  return SPENDING_UNITS.flatMap((unit) => {
    if (capsOf(spec)[unit] === undefined) return []
    const silent = new Set(Object.values(spec.agents).flatMap((agent) => (reports(agent, unit) ? [] : agent.name)))
    const what = unit === "usd" ? "cost" : "tokens"
    const message = `A "${unit}" budget would not hold, since ${quoteAll([...silent])} cannot report ${what}. Use another agent, or a "time" budget.`
    return silent.size > 0 ? { unit, message } : []
  })
}

export function allowanceOf(run: RunState): Allowance {
  const { tokens, usd } = capsOf(run.spec)
  return {
    left: { tokens: tokens && tokens - run.spent.tokens, usd: usd && usd - run.spent.usd },
    counted: agentLaunches(run).map(({ taskId }) => [taskId, run.charges.get(taskId) ?? NO_SPENDING]),
  }
}

export function charge(run: RunState, taskId: TaskId, { tokens, usd }: Spending): void {
  const before = run.charges.get(taskId) ?? NO_SPENDING
  run.spent = plusGrowth(run.spent, { tokens, usd }, before)
  run.charges.set(taskId, { tokens: Math.max(tokens, before.tokens), usd: Math.max(usd, before.usd) })
}

/** A launch that was lost has no stats, and stays charged with what it last reported. */
export function chargeEnd(run: RunState, taskId: TaskId, stats: RunStats | undefined): void {
  if (stats?.total_tokens || stats?.cost_usd) charge(run, taskId, spendingOf(stats))
  run.charges.delete(taskId)
}
