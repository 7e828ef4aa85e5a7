/**
 * An errand is one attempt, review or list of checks. On the server it is these standalone activities:
 *
 *   ID            the errand itself, on its queue. Its heartbeats carry a `Report`, and its result a `Delivery`
 *   ID/lease/N    the same errand, which its worker has taken up again after the activity before timed out;
 *                 or else the owner's epitaph. An id is used once, so only one of the two can happen
 *   ID/mail/N     a message for the agent
 *   ID/stop       the word to stop. Cancelling alone only calls back an errand whose agent has not begun
 *   RUN/owner     open while the run has an owner. Its heartbeats carry the `Budget`
 */
import type { Activity, Assignment, AssignmentResult, RunId, Spending, TaskId } from "@omo-dag/core"
import type { Cargo, Packed, Shipment } from "./shipping.ts"

/** A worker refuses a type that it does not know, so a change to any payload needs a new one. */
export const ERRAND = "omo-dag-errand-1"
export const EPITAPH = "epitaph"

export const BEAT_MS = 1000

export interface Dispatch {
  id: TaskId
  heartbeatTimeoutMs: number
  load: Packed<{ assignment: Assignment; files: Cargo }>
}

export interface Report {
  /** The stamp: the server has it before the agent starts. */
  begun?: true
  activity?: Activity
  spending?: Spending
  transcript?: Shipment
}

/** `fault` says why the worker itself failed. An errand is `stale` if the server has dropped some of its load. */
export type Answer = { result: AssignmentResult } | { fault: string } | { stale: true }

export type Delivery = Packed<{ report: Report; files: Cargo } & Answer>

/** Other programs may share the namespace, and must not be handed our tasks. */
export const taskQueueOf = (queue: string): string => `omo-dag:${queue}`
export const leaseId = (id: TaskId, lease: number): string => (lease === 0 ? id : `${id}/lease/${lease}`)
export const mailId = (id: TaskId, index: number): string => `${id}/mail/${index}`
export const stopId = (id: TaskId): string => `${id}/stop`
export const ownerId = (runId: RunId): string => `${runId}/owner`
export const transcriptOf = (id: TaskId): string => `${id}.log`

/**
 * A server that was down times out every activity as it comes back. So only the first part of the timeout is the
 * activity's own; in the rest, a worker that is alive takes its errand up again.
 */
export function splitTimeout(heartbeatTimeoutMs: number): { leaseMs: number; graceMs: number } {
  const graceMs = Math.round(heartbeatTimeoutMs / 3)
  return { leaseMs: heartbeatTimeoutMs - graceMs, graceMs }
}
