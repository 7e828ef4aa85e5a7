import type { NodeStatus, RunRow, RunStatus } from "@omo-dag/core"

export type Colour = "dim" | "yellow" | "cyan" | "green" | "red"
export type Paint = (colour: Colour, text: string) => string

export const LOOKS: Record<NodeStatus | RunStatus, [mark: string, colour: Colour]> = {
  pending: ["·", "dim"],
  scheduled: ["○", "dim"],
  blocked: ["◌", "yellow"],
  paused: ["‖", "yellow"],
  running: ["●", "cyan"],
  completed: ["✓", "green"],
  failed: ["✗", "red"],
  cancelled: ["⊘", "yellow"],
  skipped: ["–", "dim"],
}

export const PAUSES = {
  user: "on request",
  budget: "its budget allows no more",
  usage_limit: "a usage limit has lasted 24 hours",
  approval: "it waits for an approval",
  session_shutdown: "its owner shut down",
  interrupted: "its owner died",
}

export function mark({ paint }: { paint: Paint }, status: NodeStatus | RunStatus): string {
  const [symbol, colour] = LOOKS[status]
  return paint(colour, symbol)
}

export function standing({ paint }: { paint: Paint }, { status, pause }: Pick<RunRow, "status" | "pause">): string {
  return paint(LOOKS[status][1], status) + (pause ? ` (${PAUSES[pause.reason]})` : "")
}
