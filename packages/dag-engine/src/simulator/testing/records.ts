import type { NodeId, NodeStatus, PlanNode, TaskId } from "@omo-dag/core"

export interface NodeRecord {
  plan: PlanNode
  state: NodeStatus
  /** Its newest launch. */
  taskId?: TaskId
  /** Whether that has yet to be folded. */
  isLaunched?: boolean
  /** For a job whose agent fell short: the states that this leads to. */
  shortfall?: NodeStatus[]
  /** Skipped only because the run had halted. */
  isHeldBack?: boolean
  errorCode?: string
  backoffs: number
  untilMs?: number
  /** The agent for whose usage limit it is blocked. */
  limitedBy?: string
  /** What a person has asked of the attempt that is running. */
  mustStop?: "pause" | "cancel"
  /** Acknowledged, and not yet taken by an attempt that succeeded. */
  messages: string[]
}

export const FINISHED: NodeStatus[] = ["completed", "failed", "cancelled", "skipped"]

export function isFinished({ state }: NodeRecord): boolean {
  return FINISHED.includes(state)
}

export function workOf(plan: PlanNode | undefined): string {
  return JSON.stringify({ ...plan, dependsOn: plan?.dependsOn.toSorted(), estimateMs: undefined })
}

/** `roots`, and those of `plans` that depend on them by way of each other. */
export function below(roots: string[], plans: PlanNode[]): Set<NodeId> {
  const found = new Set(roots as NodeId[])
  for (const id of found) for (const plan of plans) if (plan.dependsOn.includes(id)) found.add(plan.id)
  return found
}
