import { type Snapshot, statsOf } from "@omo-dag/engine"
import type { Usage } from "./host.ts"

/** What a run's agents and reviewers have used beyond what is `paid` for, if anything. Only the total cost is known. */
export function usageOf({ nodes, finalEvidence = [] }: Snapshot, paid: Usage[] = []): Usage | undefined {
  const stats = statsOf([...nodes, ...finalEvidence])
  const unpaid = (total = 0, partOf: (usage: Usage) => number): number =>
    Math.max(0, total - paid.reduce((sum, usage) => sum + partOf(usage), 0))
  const usage = {
    input: unpaid(stats?.input_tokens, ({ input }) => input),
    output: unpaid(stats?.output_tokens, ({ output }) => output),
    cacheRead: unpaid(stats?.cache_read_tokens, ({ cacheRead }) => cacheRead),
    cacheWrite: unpaid(stats?.cache_write_tokens, ({ cacheWrite }) => cacheWrite),
    totalTokens: unpaid(stats?.total_tokens, ({ totalTokens }) => totalTokens),
    cost: {
      input: 0,
      output: 0,
      cacheRead: 0,
      cacheWrite: 0,
      total: unpaid(stats?.cost_usd, ({ cost }) => cost.total),
    },
  }
  return usage.totalTokens > 0 ? usage : undefined
}
