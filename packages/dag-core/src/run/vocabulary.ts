import type { NodeId } from "../ids.ts"
import type { FailureCode } from "../launch.ts"

export const RUN_STATUSES = ["pending", "running", "paused", "completed", "failed", "cancelled"] as const
export const NODE_STATUSES = [
  "pending",
  "blocked",
  "scheduled",
  "running",
  "completed",
  "failed",
  "cancelled",
  "skipped",
] as const

export type RunStatus = (typeof RUN_STATUSES)[number]
export type NodeStatus = (typeof NODE_STATUSES)[number]
export type Counts = Record<NodeStatus | "total", number>

export type PauseReason = "user" | "approval" | "budget" | "usage_limit" | "session_shutdown" | "interrupted"

/** Whether only an explicit resume may take up a run that stands still. */
export function awaitsResume(reason: PauseReason | undefined, autoDag: unknown): boolean {
  return reason === "user" || reason === "budget" || reason === "usage_limit" || Boolean(autoDag)
}

export type Reason =
  | { kind: "task_queued"; queuePosition: number }
  | {
      kind:
        | "awaiting_approval"
        | "unblocked"
        | "scheduled"
        | "started"
        | "succeeded"
        | "failed"
        | "cancelled"
        | "skipped"
        | "interrupted"
        | "lost"
        | "usage_limit"
        | "resumed"
        | "retried"
        | "amend_invalidated"
        | "revived"
    }

export interface NodeError {
  code:
    | FailureCode
    | "task_interrupted"
    | "task_cancelled"
    | "invalid_data"
    | "invalid_output"
    | "approval_rejected"
    | "check_failed"
    | "judgment_failed"
    | "out_of_bounds"
    | "merge_conflict"
    | "workspace_changed"
    | "workspace_drifted"
    | "landing_failed"
  message: string
  nodeId?: NodeId
  at: string
}

export interface Diagnostic {
  kind: "route_fallback" | "node_flag" | "missing_skill" | "run_flag" | "journal_corrupt"
  message: string
  at: string
  nodeId?: NodeId
  skill?: string
}

/** Whether a run has settled, or a node has finished. Only a control changes that. */
export function isTerminal(status: RunStatus | NodeStatus): boolean {
  return status === "completed" || status === "failed" || status === "cancelled" || status === "skipped"
}
