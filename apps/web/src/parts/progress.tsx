import type { Counts, NodeStatus } from "@omo-dag/engine"
import { tally } from "@omo-dag/engine/text"
import type { JSX } from "preact"

export const STATES: NodeStatus[] = [
  "completed",
  "failed",
  "cancelled",
  "running",
  "blocked",
  "scheduled",
  "skipped",
  "pending",
]

export function Progress({ counts }: { counts: Counts }): JSX.Element {
  return (
    <span class="progress" role="img" aria-label={tally(counts)} title={tally(counts)}>
      {STATES.map((state) => counts[state] > 0 && <i data-look={state} style={{ flexGrow: counts[state] }} />)}
    </span>
  )
}
