import { formatDuration } from "../duration.ts"
import type { Spec } from "./spec.ts"
import type { RunState } from "./state.ts"

/** A stretch of time, in epoch milliseconds. */
export type Span = [fromMs: number, toMs: number]

export function budgetMsOf({ budgetMs, plan }: Spec): number | undefined {
  return budgetMs ?? plan.budgetMs
}

/** How long the run has been running, or has had an attempt at work, by the time `at`. */
export function activeMsOf({ activeSpans, activeSince }: RunState, at: string): number {
  const openMs = activeSince ? Math.max(0, Date.parse(at) - Date.parse(activeSince)) : 0
  return activeSpans.reduce((sum, [fromMs, toMs]) => sum + toMs - fromMs, openMs)
}

/** Infinite for a run with no budget. */
export function budgetLeftMs(run: RunState, at: string, spec = run.spec): number {
  const budgetMs = budgetMsOf(spec)
  return budgetMs === undefined ? Infinity : budgetMs - activeMsOf(run, at)
}

/** A total to suggest for a budget that is spent, as `--budget` takes it: twice what has been used. */
export function raisedBudget(unit: "time" | "tokens" | "usd", spent: number): string {
  return `${unit}=${unit === "time" ? formatDuration(spent * 2) : Number((spent * 2).toPrecision(2))}`
}

export function stopClock(run: RunState, at: string): void {
  if (run.activeSince) cover(run, [Date.parse(run.activeSince), Date.parse(at)])
  run.activeSince = undefined
}

/** An attempt may go on while its run is paused or has no owner. That time is work, and not downtime. */
export function chargeAttempt(run: RunState, startedAt: string, runtimeMs: number, at: string): void {
  if (run.activeSince && run.activeSince <= startedAt) return
  const fromMs = Date.parse(startedAt)
  cover(run, [fromMs, Math.min(fromMs + runtimeMs, Date.parse(run.activeSince ?? at))])
}

/** Spans that overlap are joined, so that no moment counts twice. */
function cover(run: RunState, [fromMs, toMs]: Span): void {
  if (toMs <= fromMs) return
  const joined: Span = [fromMs, toMs]
  const apart = run.activeSpans.filter((span) => {
    if (span[1] < fromMs || span[0] > toMs) return true
    joined[0] = Math.min(joined[0], span[0])
    joined[1] = Math.max(joined[1], span[1])
    return false
  })
  run.activeSpans = [...apart, joined]
}
