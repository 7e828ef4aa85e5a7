import {
  type BudgetSnapshot,
  type Counts,
  formatDuration,
  type NodeSnapshot,
  type RunStats,
  type Snapshot,
} from "@omo-dag/core"

export function since(at: string, until?: string): string {
  return formatDuration(Math.max(0, (until ? Date.parse(until) : Date.now()) - Date.parse(at)))
}

/** From a run's start to now, or to where it stopped. */
export function elapsed({ status, createdAt, completedAt, updatedAt }: Snapshot): string {
  return since(createdAt, status === "running" ? undefined : (completedAt ?? updatedAt))
}

/** A time that is watched as it passes: `0:07`, `12:30`, `1:02:03`. */
export function clock(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60]
  const padded = (count: number): string => String(count).padStart(2, "0")
  return `${hours > 0 ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds % 60)}`
}

export function stopwatch(startedAt: string): string {
  return clock(Date.now() - Date.parse(startedAt))
}

/** In the local zone. */
export function timeOfDay(at: string): string {
  return new Date(at).toTimeString().slice(0, 8)
}

/** With the day, unless that is the day of `now`. */
export function dayAndTime(at: string, now = new Date().toISOString()): string {
  const day = new Date(at).toDateString()
  return day === new Date(now).toDateString() ? timeOfDay(at) : `${day.slice(4, 10)} ${timeOfDay(at)}`
}

export function dollars(usd: number): string {
  return usd === 0 ? "$0" : `$${usd.toFixed(usd < 0.01 ? 4 : 2)}`
}

/** `$1.50 of $40` */
export function dollarsOf(spentUsd: number, budgetUsd: number): string {
  return `${dollars(spentUsd)} of ${dollars(budgetUsd).replace(/\.00$/, "")}`
}

export function tokenCount(tokens: number): string {
  if (tokens < 1000) return String(tokens)
  return tokens < 999_950 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`
}

/** Tokens and dollars, where they are known. */
export function spending({ total_tokens: tokens, cost_usd: usd }: Partial<RunStats> = {}): string[] {
  return [...(tokens ? [`${tokenCount(tokens)} tokens`] : []), ...(usd ? [dollars(usd)] : [])]
}

/** All that a run has used. Under a budget, that includes what its running agents have reported. */
export function runSpending({ spent }: Pick<Snapshot, "spent">): string[] {
  return spending({ total_tokens: spent?.tokens, cost_usd: spent?.usd })
}

export function effort(stats: RunStats | undefined): string {
  return stats ? [formatDuration(stats.runtime_ms), ...spending(stats)].join(", ") : ""
}

export function tally({ total, completed, ...others }: Counts): string {
  const rest = Object.entries(others).flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []))
  return [`${completed}/${total} completed`, ...rest].join(", ")
}

/** How many of `nodes` are in each state. */
export function census(nodes: NodeSnapshot[]): string {
  const counts = new Map<string, number>()
  for (const { state } of nodes) counts.set(state, (counts.get(state) ?? 0) + 1)
  return Array.from(counts, ([state, count]) => `${count} ${state}`).join(", ")
}

/** What is spent of a time budget by now. Its clock stands while the run only waits for a usage limit. */
export function activeMs({ status, counts, limits, budget, updatedAt }: Snapshot): number {
  const isActive = status === "running" && (counts.running > 0 || !limits)
  return (budget?.spentMs ?? 0) + (isActive ? Math.max(0, Date.now() - Date.parse(updatedAt)) : 0)
}

/** The budgets that are used up. */
export function spentBudgets(budget: BudgetSnapshot = {}): ("time" | "tokens" | "usd")[] {
  const { timeMs = Infinity, tokens = Infinity, usd = Infinity, spentMs = 0, spentTokens = 0, spentUsd = 0 } = budget
  const isSpent = { time: spentMs >= timeMs, tokens: spentTokens >= tokens, usd: spentUsd >= usd }
  return (["time", "tokens", "usd"] as const).filter((unit) => isSpent[unit])
}
