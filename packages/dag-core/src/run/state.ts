import type { NodeId, RunId, TaskId } from "../ids.ts"
import type { Driver, Message, Output, RunStats } from "../launch.ts"
import type { Graph } from "../plan/graph.ts"
import type { PlanNode } from "../plan/plan.ts"
import type { Amendment, StopCause } from "./events.ts"
import type { Frontier } from "./frontier.ts"
import type { Origin, Spec } from "./spec.ts"
import type { Counts, Diagnostic, NodeError, NodeStatus, PauseReason, RunStatus } from "./vocabulary.ts"

/** One launch of a node. */
export interface Task {
  taskId: TaskId
  driver: Driver
  /** The launch that began its conversation. */
  conversation: TaskId
  execAttempt: number
  /** Of the event that recorded it. */
  seq: number
  startedAt: string
  endedAt?: string
  output?: Output
  runStats?: RunStats
}

export interface NodeState {
  readonly id: NodeId
  plan: PlanNode
  /** Its declared position, by which the graph knows it. */
  position: number
  state: NodeStatus
  /** Hashes of its skills' texts. */
  skills: string[]
  /** Its launches, oldest first. One that provably never began is dropped. */
  tasks: Task[]
  /** How many times it was set to run again from the start. */
  execAttempt: number
  retriesUsed: number
  /** Launches in a row that never began. */
  unlaunched: number
  /** Messages that its agent has yet to take. */
  inbox: Message[]
  stopping?: { cause: StopCause; reason?: string }
  /** When its back-off ends. */
  until?: string
  error?: NodeError
  createdAt: string
  completedAt?: string
}

/** All that is known of a run: the fold of its journal. Only the reducer changes it. */
export interface RunState {
  readonly runId: RunId
  readonly origin: Origin
  spec: Spec
  graph: Graph
  /** In declared order. */
  nodes: NodeState[]
  byId: Map<NodeId, NodeState>
  running: Map<TaskId, NodeState>
  frontier: Frontier
  counts: Counts
  status: RunStatus
  generation: number
  pauseReason?: PauseReason
  /** Set from a cancel until the attempts have stopped. */
  cancelling?: { reason?: string }
  launchCount: number
  /** The replies to controls, by their ids. */
  receipts: Map<string, object>
  diagnostics: Diagnostic[]
  amendments: (Amendment & { at: string })[]
  lastSeq: number
  createdAt: string
  updatedAt: string
  startedAt?: string
  completedAt?: string
}

/** The newest launch, unless the node has since been set to run again from the start. */
export function currentTask(node: NodeState): Task | undefined {
  const task = node.tasks.at(-1)
  return task?.execAttempt === node.execAttempt ? task : undefined
}

/** The `execAttempt` that a node has once it is set to run again. A launch that never happened is not counted. */
export function nextExecAttempt(node: NodeState): number {
  return node.execAttempt + (currentTask(node) ? 1 : 0)
}

export function dependenciesOf(run: RunState, node: NodeState): NodeState[] {
  return run.graph.needs[node.position]!.map((position) => run.nodes[position]!)
}

export function dependentsOf(run: RunState, node: NodeState): NodeState[] {
  return run.graph.dependents[node.position]!.map((position) => run.nodes[position]!)
}

export function isStopping({ running }: RunState): boolean {
  return [...running.values()].some((node) => node.stopping)
}

/** Whether nothing more can happen until someone acts. An owner then lets go. */
export function isAtRest({ status, counts, cancelling }: RunState): boolean {
  return status !== "running" && counts.running === 0 && !cancelling
}
