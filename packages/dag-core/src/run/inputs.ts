import type { NodeId, TaskId } from "../ids.ts"
import type { Launch, Message, Outcome, RunStats, Spending } from "../launch.ts"
import type { Identity, OperationResult, Order } from "../workspace.ts"
import type { Amendment, Delivery, Intervention } from "./events.ts"
import type { Subject } from "./job.ts"
import type { Spec } from "./spec.ts"
import type { Diagnostic } from "./vocabulary.ts"

/** What a person or a host asks of a run, from any process. It is applied once, however often its id is repeated. */
export type Control = { controlId?: string } &
  /**
   * An `automatic` resume does not lift a pause that a person asked for. A `spec` of the same work brings the slots,
   * timeouts, estimates and settings that hold from now on, and each budget is a new total.
   */
  (
    | { type: "resume"; automatic?: boolean; spec?: Spec; budgetMs?: number; budgetTokens?: number; budgetUsd?: number }
    | { type: "pause"; now?: boolean }
    | { type: "cancel"; nodeId?: string; reason?: string }
    | { type: "retry"; nodeIds?: string[]; prompt?: string }
    | { type: "send"; nodeId: string; message: string }
    | { type: "amend"; spec: Spec; diagnostics: Diagnostic[] }
    | { type: "verify"; nodeId: string }
    | { type: "answer"; nodeId: string; approved: boolean; note?: string }
    | { type: "finalize" }
    /** Of the final judgment. `subject` is what the workspace holds now. */
    | { type: "approve"; subject: Subject }
    | { type: "intervene"; intervention: Intervention; found: Identity }
  )

export interface AmendReply extends Amendment {
  /** The invalidated nodes that had run, with what their last run took. `ifChanged` marks an item that may be kept. */
  reruns: { nodeId: NodeId; runStats?: RunStats; ifChanged?: boolean }[]
  /** The changed or removed nodes whose commits have landed, and stay on the result branch. */
  landedNodeIds: NodeId[]
}

export interface Replies {
  resume: object
  pause: object
  /** The nodes that were cancelled or told to stop. */
  cancel: { nodeIds: NodeId[] }
  retry: { nodeIds: NodeId[] }
  send: { nodeId: NodeId; taskId?: TaskId; delivery: Delivery; queuePosition?: number }
  amend: AmendReply
  verify: { nodeId: NodeId }
  answer: { nodeId: NodeId }
  finalize: object
  approve: object
  intervene: object
}

/** Everything that can change a run. */
export type Input =
  | Control
  /** A new owner has taken the lock. */
  | { type: "claim" }
  /** The owner is going. With `stopAttempts` it stops them all, and not only those that would die with it. */
  | { type: "leave"; stopAttempts: boolean }
  | { type: "outcome"; taskId: TaskId; outcome: Outcome }
  | { type: "performed"; orderId: TaskId; result: OperationResult }
  | { type: "spent"; taskId: TaskId; spending: Spending }
  | { type: "adopt"; taskId: TaskId }
  | { type: "relaunch"; taskId: TaskId }
  | { type: "reuse"; nodeId: NodeId }
  /** A back-off that was set to end at `until` is over. */
  | { type: "due"; nodeId: NodeId; until: string }
  /** Take the next step that needs no cause, with this many slots free. */
  | { type: "advance"; slots: number }

/** What a step wants done once its events are on disk. */
export type Effect =
  | { type: "start"; launch: Launch }
  | { type: "attach"; taskId: TaskId }
  | { type: "send"; taskId: TaskId; message: Message }
  | { type: "stop"; taskId: TaskId }
  | { type: "perform"; order: Order }
  | { type: "abort"; orderId: TaskId }
  | { type: "wake"; nodeId: NodeId; until: string }
