import { type Need, plural } from "@omo-dag/engine"
import { DETAIL_CHARS, failureLine, fitName } from "@omo-dag/engine/text"
import { mark, paint } from "./text.ts"

const MOST_NAMES = 3

/** One need, or the failures that have the same cause. */
export interface Matter extends Need {
  nodeIds: string[]
}

/** The needs that a run's own standing does not tell of. What holds up other work comes first. */
export function mattersOf(needs: Need[]): Matter[] {
  const matters = new Map<Need | string, Matter>()
  for (const need of needs) {
    if (need.nodeId === undefined && !isRemote(need)) continue
    const key = need.kind === "failure" || need.kind === "cancelled" ? need.kind + need.message : need
    if (!matters.has(key)) matters.set(key, { ...need, nodeIds: [] })
    if (need.nodeId !== undefined) matters.get(key)!.nodeIds.push(need.nodeId)
  }
  const urgency = (matter: Matter): number => (isRemote(matter) ? 2 : Number(matter.kind === "approval"))
  return [...matters.values()].sort((a, b) => urgency(b) - urgency(a))
}

/** A missing worker or server, which no event tells of. */
export function isRemote({ kind }: Need): boolean {
  return kind === "no_worker" || kind === "no_server"
}

/** Who it is about, and what it is. */
export function describeMatter({ kind, nodeIds, message }: Matter, columns: number): [lead: string, words: string] {
  const name = (id: string): string => paint("bold", fitName(id, Math.min(60, Math.floor(columns / 2))))
  const others = nodeIds.length > MOST_NAMES ? ` and ${plural(nodeIds.length - 1, "other")}` : ""
  const who = others ? name(nodeIds[0]!) + others : nodeIds.map(name).join(", ") || paint("bold", "Temporal")
  const state = kind === "failure" ? "failed" : kind === "cancelled" ? "cancelled" : "blocked"
  return [`${mark(state)} ${who}${kind === "approval" ? " asks" : ""}:`, failureLine(message, DETAIL_CHARS)]
}
