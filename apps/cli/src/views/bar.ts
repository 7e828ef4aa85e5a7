import type { Counts } from "@omo-dag/engine"
import { LOOKS } from "@omo-dag/engine/text"
import { paint } from "./text.ts"

const SEGMENTS = ["completed", "failed", "cancelled", "blocked", "running"] as const

/** A state that has any node keeps a cell, and only completed work is solid, so the bar is true without colour too. */
export function bar(counts: Counts, columns: number): string {
  const shares = [...SEGMENTS.map((state) => counts[state]), counts.pending + counts.scheduled + counts.skipped]
  const cells = shares.map((share) => share && Math.max(1, Math.round((columns * share) / counts.total)))
  for (let excess = cells.reduce((sum, count) => sum + count) - columns; excess !== 0; excess -= Math.sign(excess))
    cells[cells.indexOf(Math.max(...cells))]! -= Math.sign(excess)
  const segments = SEGMENTS.map((state, index) =>
    paint(LOOKS[state][1], (state === "completed" ? "━" : "╍").repeat(cells[index]!)),
  )
  return segments.join("") + paint("dim", "─".repeat(cells.at(-1)!))
}
