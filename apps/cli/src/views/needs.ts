import { type Need, plural } from "@omo-dag/engine"
import { DETAIL_CHARS, fitName, gist } from "@omo-dag/engine/text"
import { mark, paint } from "./text.ts"

const MOST_NAMES = 3

/** One need, or the failures that have the same cause. */
export interface Matter extends Need {
  nodeIds: string[]
}

/** What a person is asked about nodes. A question comes first, since a word from them answers it. */
export function mattersOf(needs: Need[]): Matter[] {
  const matters = new Map<Need | string, Matter>()
  for (const need of needs) {
    if (need.nodeId === undefined) continue
    const key = need.kind === "failure" || need.kind === "cancelled" ? need.kind + need.message : need
    if (!matters.has(key)) matters.set(key, { ...need, nodeIds: [] })
    matters.get(key)!.nodeIds.push(need.nodeId)
  }
  return [...matters.values()].sort((a, b) => Number(b.kind === "approval") - Number(a.kind === "approval"))
}

/** Who it is about, and what it is. */
export function describeMatter({ kind, nodeIds, message }: Matter, columns: number): [lead: string, words: string] {
  const name = (id: string): string => paint("bold", fitName(id, Math.min(60, Math.floor(columns / 2))))
  const others = nodeIds.length > MOST_NAMES ? ` and ${plural(nodeIds.length - 1, "other")}` : ""
  const who = others ? name(nodeIds[0]!) + others : nodeIds.map(name).join(", ")
  const state = kind === "failure" ? "failed" : kind === "cancelled" ? "cancelled" : "blocked"
  return [`${mark(state)} ${who}${kind === "approval" ? " asks" : ""}:`, gist(message, DETAIL_CHARS)]
}
