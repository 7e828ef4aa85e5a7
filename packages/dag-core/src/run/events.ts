import type { Templated } from "../data/template.ts"
import type { NodeId, RunId, TaskId } from "../ids.ts"
import type { Driver, Outcome, Output, RunStats, Spending } from "../launch.ts"
import { graphOf } from "../plan/graph.ts"
import type { Identity, Operation, OperationKind, OperationResult } from "../workspace.ts"
import type { Evidence, Subject } from "./job.ts"
import type { LimitWait } from "./limits.ts"
import type { Origin, Spec } from "./spec.ts"
import type { Counts, Diagnostic, NodeError, NodeStatus, PauseReason, Reason } from "./vocabulary.ts"

export interface Amendment {
  previousFingerprint: string
  fingerprint: string
  changedNodeIds: NodeId[]
  addedNodeIds: NodeId[]
  removedNodeIds: NodeId[]
  /** The changed nodes and all that depends on them or on an added one. */
  invalidatedNodeIds: NodeId[]
}

/** What the end of an attempt adds to its node's transition. */
export interface Ending {
  output?: Output
  runStats?: RunStats
  error?: NodeError
  /** When a back-off ends. */
  until?: string
  /** On a move to `blocked`: the usage limit that it waits for. */
  limit?: LimitWait
  /** The messages that the agent took. */
  heard?: number[]
  /** On a return to `pending`: its work stands, and only its checks and landing are to come. */
  verifying?: Verifying
  /** The JSON of a reply that fits its node's schema. */
  json?: string
  /** On a return to `pending`: why the reply was rejected, for the agent that corrects it. */
  feedback?: string
  /** On a skip: it was the run that stopped, whatever became of the node's dependencies. */
  halted?: true
}

/** `repaired` is for work that a person has put right. */
export type Verifying = "unchanged" | "repaired"

/** A step of a node's job or, with no `nodeId`, of final acceptance. */
export type JobEvent = { orderId: TaskId; nodeId?: NodeId; finalLane?: number } & (
  | { type: "dag.workspace.began"; operation: Operation }
  | { type: "dag.workspace.stopping" }
  | { type: "dag.workspace.ended"; kind: OperationKind; result: OperationResult }
  | { type: "dag.evidence.added"; evidence: Evidence }
)

export type Delivery = "steer" | "revive" | "queued"

/** What is done about an Auto DAG request that has stopped. */
export type Intervention =
  | { action: "retry" | "verify"; nodeId: string }
  | { action: "replace"; nodeId: string; spec: Spec }
  | { action: "finalize" | "approve_final_judgment" }

/** Why an attempt is being stopped. */
export type StopCause = "cancel" | "pause"

export type EventBody =
  | {
      type: "dag.run.created"
      runKey: string
      name: string
      definitionFingerprint: string
      nodeCount: number
      edgeCount: number
      origin: Origin
      spec: Spec
    }
  | { type: "dag.run.started" | "dag.run.resumed"; generation: number }
  | { type: "dag.run.paused"; reason: PauseReason }
  /** An Auto DAG request was taken up. With `workspace`, it makes that its own. */
  | { type: "dag.run.intervened"; action: Intervention["action"]; workspace?: Identity }
  | { type: "dag.run.cancelling"; reason?: string }
  | ({ type: "dag.agent.limited" } & LimitWait)
  /** A wait is over: for one launch, for all, or for good, since the agent has succeeded. */
  | { type: "dag.agent.released"; agent: string; to: "probing" | "open" | "recovered" }
  /** All that a launch in flight has used so far. Only a run with a budget of tokens or dollars records it. */
  | ({ type: "dag.budget.charged"; taskId: TaskId } & Spending)
  /** An agent worked, and reported nothing of what a budget counts. */
  | { type: "dag.budget.unmetered"; message: string }
  | { type: "dag.acceptance.began" | "dag.acceptance.abandoned" }
  /** `approved` if a person's word took the place of the final judgment. */
  | { type: "dag.run.completed"; counts: Counts; accepted?: { subject: Subject; approved?: true } }
  | { type: "dag.run.failed"; counts: Counts; error: NodeError }
  | { type: "dag.run.cancelled"; counts: Counts; reason?: string }
  | { type: "dag.wave.started" | "dag.wave.completed"; waveIndex: number; nodeIds: NodeId[] }
  | ({ type: "dag.node.transitioned"; nodeId: NodeId; from: NodeStatus; to: NodeStatus; reason: Reason } & Ending)
  | {
      type: "dag.node.task-attached"
      nodeId: NodeId
      taskId: TaskId
      attempt: number
      driver: Driver
      inProcess?: true
    }
  | { type: "dag.node.stopping"; nodeId: NodeId; cause: StopCause; reason?: string }
  /** The agent of a job has ended. Its node is still running, since its work has yet to be checked. */
  | {
      type: "dag.node.task-ended"
      nodeId: NodeId
      taskId: TaskId
      outcome: Outcome
      heard: number[]
      json?: string
      misfit?: string
    }
  /** Its templates, filled in. */
  | { type: "dag.node.bound"; nodeId: NodeId; fields: Templated }
  /** `outdated` names earlier children whose templates would now be filled in otherwise. */
  | { type: "dag.node.expanded"; nodeId: NodeId; items: unknown[]; outdated?: NodeId[] }
  /** The work goes back to an agent. After a conflict that is its author, and no attempt is used. */
  | { type: "dag.node.rejected"; nodeId: NodeId; error: NodeError; feedback: string }
  | JobEvent
  | { type: "dag.node.reused"; nodeId: NodeId; taskId: TaskId; sourceRunId: RunId }
  | { type: "dag.node.retried"; nodeId: NodeId; priorTaskId?: TaskId; execAttempt: number; promptChanged: boolean }
  | { type: "dag.node.steered"; nodeId: NodeId; taskId?: TaskId; delivery: Delivery; message: string }
  | ({ type: "dag.definition.amended"; spec: Spec } & Amendment)
  | { type: "dag.diagnostic.added"; diagnostic: Diagnostic }

/** Rides on the first event of a control, so that a caller who missed the reply can ask again safely. */
export interface Receipt {
  controlId: string
  reply: object
}

export type NewEvent = EventBody & { receipt?: Receipt }

/** As the journal holds it. */
export type StoredEvent = NewEvent & { seq: number; at: string }

export type EventOf<Type extends EventBody["type"]> = StoredEvent & { type: Type }

interface Envelope {
  schemaVersion: 1
  runId: RunId
  seq: number
  at: string
  lane: "boundary"
}

type Published<Body> = Body extends unknown ? Omit<Body, "spec" | "origin"> : never

/** As subscribers see it. */
export type RunEvent = Envelope & Published<EventBody>

/** Made for one subscriber that fell behind, and never stored. Its `seq` is that of the last event dropped. */
export type OverflowEvent = Envelope & { type: "dag.stream.overflow"; droppedCount: number; recoverAfterSeq: number }

/** The plan stays in the journal: it may be large, and its agents' `env` may be secret. */
export function publish(runId: RunId, event: StoredEvent): RunEvent {
  const { seq, at, receipt: _receipt, spec: _spec, origin: _origin, ...body } = event as EventOf<"dag.run.created">
  return { schemaVersion: 1, runId, seq, at, lane: "boundary", ...body }
}

export function overflow(firstDropped: RunEvent, lastDropped: RunEvent): OverflowEvent {
  const { schemaVersion, runId, seq, at, lane } = lastDropped
  const recoverAfterSeq = firstDropped.seq - 1
  return {
    schemaVersion,
    runId,
    seq,
    at,
    lane,
    type: "dag.stream.overflow",
    droppedCount: seq - recoverAfterSeq,
    recoverAfterSeq,
  }
}

export function runCreated(spec: Spec, origin: Origin): EventBody {
  const { key: runKey, name, nodes } = spec.plan
  return {
    type: "dag.run.created",
    runKey,
    name,
    definitionFingerprint: spec.fingerprint,
    nodeCount: nodes.length,
    edgeCount: graphOf(nodes).needs.reduce((sum, needs) => sum + needs.length, 0),
    origin,
    spec,
  }
}
