import type { Engine, RunId, RunRow, Snapshot } from "@omo-dag/engine"
import { firstOf, outcomeBrief } from "@omo-dag/engine/tool"
import { onRequest } from "./background.ts"
import type { Conversation } from "./conversation.ts"
import { charge, outcomeOf, toldOutcomes } from "./told.ts"
import { WAKE_MESSAGE } from "./wake-message.ts"

/** Runs that end within this time of each other share a message. */
const GATHER_MS = 100
const MOST_RUNS_TOLD = 10

/**
 * Wakes the parent once for each outcome. It waits until the parent is idle: a queued message could still be dropped,
 * or be overtaken by a `wait` that tells the same.
 */
export function attachWake(conversation: Conversation, engine: Engine): void {
  const { ctx, pi, feed, signal } = conversation
  /** The host saves a message a little after it is sent. */
  const sent = new Set<string>()
  /** Runs that lost their owner, and that nothing is about to take up. */
  const stranded = new Set<RunId>()
  // A fork is not told of what had ended before it began.
  const begunAt = ctx.sessionManager.getHeader()?.timestamp ?? ""
  const tellSoon = onRequest(conversation, GATHER_MS, tell)

  function newsAmong<Row extends RunRow>(rows: Row[]): Row[] {
    const told = toldOutcomes(conversation)
    return rows.filter((row) => {
      const outcome = outcomeOf(row)
      if (!outcome || told.has(outcome) || sent.has(outcome)) return false
      const isLeft = row.pause?.reason === "interrupted" || row.pause?.reason === "session_shutdown"
      return isLeft ? stranded.has(row.runId) : row.updatedAt >= begunAt
    })
  }

  async function tell(): Promise<void> {
    if (!ctx.isIdle()) return tellSoon()
    const { runs } = await engine.list()
    const snapshots: Snapshot[] = []
    for (const { runId } of signal.aborted ? [] : newsAmong(runs).reverse())
      snapshots.push(await engine.snapshot({ runId }))
    if (signal.aborted) return
    if (!ctx.isIdle()) return tellSoon()
    const news = newsAmong(snapshots)
    if (news.length === 0) return
    for (const snapshot of news) charge(conversation, snapshot)
    const outcomes = news.map((snapshot) => outcomeOf(snapshot)!)
    const briefs = news.map((snapshot) => outcomeBrief(snapshot, true))
    const content = ["News from the workflow tool:", ...firstOf(briefs, MOST_RUNS_TOLD)].join("\n\n")
    pi.sendMessage(
      { customType: WAKE_MESSAGE, content, display: true, details: { outcomes } },
      { triggerTurn: true, deliverAs: "followUp" },
    )
    for (const outcome of outcomes) sent.add(outcome)
  }

  feed.on("events", ([event]) => stranded.delete(event!.runId))
  feed.on("rest", (runId) => {
    stranded.add(runId)
    tellSoon()
  })
  tellSoon()
}
