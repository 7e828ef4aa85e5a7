// What the parent has been told of its runs, and charged for them. The session itself is the record, so that a message
// and the note of it are saved together, and a restart neither repeats nor loses one.
import { type RunRow, type Snapshot, statsOf } from "@omo-dag/engine"
import type { Conversation } from "./conversation.ts"

export const WAKE_MESSAGE = "omo-dag.wake"
const TOLD_ENTRY = "omo-dag.told"
const USAGE_KIND = "omo-dag"

/** Names one end of one generation of a run. Undefined while there is nothing to tell. */
export function outcomeOf({ runId, generation, status, pause, autoDag }: RunRow): string | undefined {
  const isUnderWay = status === "pending" || status === "running"
  return isUnderWay || autoDag ? undefined : `${runId} ${generation} ${pause?.reason ?? status}`
}

export function toldOutcomes({ ctx }: Conversation): Set<string> {
  const notes = ctx.sessionManager
    .getEntries()
    .filter(({ customType }) => customType === WAKE_MESSAGE || customType === TOLD_ENTRY)
  return new Set(notes.flatMap(({ details, data }) => ((details ?? data) as { outcomes: string[] }).outcomes))
}

/** For an outcome that a tool's result tells. */
export function markTold(conversation: Conversation, snapshot: Snapshot): void {
  const outcome = outcomeOf(snapshot)
  if (!outcome || toldOutcomes(conversation).has(outcome)) return
  charge(conversation, snapshot)
  conversation.pi.appendEntry(TOLD_ENTRY, { outcomes: [outcome] })
}

/** Adds to the parent's usage what the run's agents have used since it was last charged. */
export function charge({ pi, ctx }: Conversation, { runId, nodes, finalEvidence = [] }: Snapshot): void {
  const stats = statsOf([...nodes, ...finalEvidence])
  const charged = ctx.sessionManager
    .getEntries()
    .flatMap(({ kind, note, usage }) => (kind === USAGE_KIND && note === runId && usage) || [])
  const unpaid = (total: number | undefined, paid: (usage: (typeof charged)[number]) => number): number =>
    Math.max(0, (total ?? 0) - charged.reduce((sum, usage) => sum + paid(usage), 0))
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
  if (usage.totalTokens > 0)
    pi.appendUsage?.({ kind: USAGE_KIND, provider: "omo-dag", model: "agents", usage, note: runId })
}
