// What the parent has been told of its runs, and charged for them. The session itself is the record, so that a message
// and the note of it are saved together, and a restart neither repeats nor loses one.
import type { RunRow, Snapshot } from "@omo-dag/engine"
import type { Conversation } from "./conversation.ts"
import { usageOf } from "./usage.ts"
import { WAKE_MESSAGE } from "./wake-message.ts"

const TOLD_ENTRY = "omo-dag.told"
const USAGE_KIND = "omo-dag"

/** Names one end of one generation of a run. Undefined while there is nothing to tell. */
export function outcomeOf({ runId, generation, status, pause, autoDag }: RunRow): string | undefined {
  const isUnderWay = status === "pending" || status === "running"
  return isUnderWay || autoDag ? undefined : `${runId} ${generation} ${pause?.reason ?? status}`
}

export function toldOutcomes({ ctx }: Conversation): Set<string> {
  const notes = ctx.sessionManager.getEntries().flatMap((entry) => {
    if (entry.type === "custom_message" && entry.customType === WAKE_MESSAGE) return entry.details
    return entry.type === "custom" && entry.customType === TOLD_ENTRY ? entry.data : []
  })
  return new Set(notes.flatMap((note) => (note as { outcomes: string[] }).outcomes))
}

/** For an outcome that a tool's result tells. */
export function markTold(conversation: Conversation, snapshot: Snapshot): void {
  const outcome = outcomeOf(snapshot)
  if (!outcome || toldOutcomes(conversation).has(outcome)) return
  charge(conversation, snapshot)
  conversation.pi.appendEntry(TOLD_ENTRY, { outcomes: [outcome] })
}

/** Adds to the parent's usage what the run's agents have used since it was last charged. */
export function charge({ pi, ctx }: Conversation, snapshot: Snapshot): void {
  const note = snapshot.runId
  const paid = ctx.sessionManager
    .getEntries()
    .flatMap((entry) => (entry.type === "usage" && entry.kind === USAGE_KIND && entry.note === note ? entry.usage : []))
  const usage = usageOf(snapshot, paid)
  if (usage) pi.appendUsage?.({ kind: USAGE_KIND, provider: "omo-dag", model: "agents", usage, note })
}
