import type { RunStats, UsageLimit } from "@omo-dag/core"
import type { World } from "./world.ts"

const HOUR_MS = 3_600_000

/** Now and then a limit: with no reset, or one that is past, near, or more than a day away. */
export function maybeLimit({ random, odds, nowMs }: World): UsageLimit | undefined {
  if (!random.chance(odds.usageLimit)) return undefined
  const delayMs = random.pick([undefined, undefined, 0, 1500, 4000, 14 * HOUR_MS, 30 * HOUR_MS])
  return { message: "limited", resetAt: delayMs === undefined ? undefined : new Date(nowMs + delayMs).toISOString() }
}

/** What one answer of a model adds to `before`. A token costs a dollar, if it has a price. */
export function answered({ random, odds }: World, before?: RunStats): RunStats {
  const tokens = (before?.total_tokens ?? 0) + random.between(1, 9)
  const isPriced = before ? before.cost_usd! > 0 : !random.chance(odds.noPrice)
  return { runtime_ms: 0, turns: 1, tool_calls: 0, total_tokens: tokens, cost_usd: isPriced ? tokens : 0 }
}
