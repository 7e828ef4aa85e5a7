import type { Templated } from "../data/template.ts"
import type { NodeId, RunId, TaskId } from "../ids.ts"
import type { Driver, Message, Output, RunStats, Spending } from "../launch.ts"
import type { Graph } from "../plan/graph.ts"
import type { PlanNode } from "../plan/plan.ts"
import type { Check, Identity, Trespass, Work, WorktreeName } from "../workspace.ts"
import type { Span } from "./budget.ts"
import type { Amendment, StopCause, Verifying } from "./events.ts"
import type { Frontier } from "./frontier.ts"
import { type Acceptance, allJobs, type Correction, type Evidence, type Job, type Subject } from "./job.ts"
import type { AgentLimit, LimitWait } from "./limits.ts"
import type { Origin, Spec } from "./spec.ts"
import type { Counts, Diagnostic, NodeError, NodeStatus, PauseReason, RunStatus } from "./vocabulary.ts"

/** One launch of a node. */
export interface Task {
  taskId: TaskId
  driver: Driver
  inProcess?: true
  /** The name of its agent. A command has none. */
  agent?: string
  /** The launch that began its conversation. */
  conversation: TaskId
  execAttempt: number
  /** Of the event that recorded it. */
  seq: number
  startedAt: string
  endedAt?: string
  output?: Output
  runStats?: RunStats
  /** Its reply's JSON, if that fits the node's schema. */
  json?: string
  work?: Work
  worktree?: WorktreeName
  /** The commit that its work became on the result branch. */
  landed?: string
}

export interface NodeState {
  readonly id: NodeId
  declared: PlanNode
  /** As it is carried out: with its templates filled in, once they are `bound`. */
  plan: PlanNode
  bound?: Templated
  /** In a fan-out. A child shares its parent's position, and so its place in the graph. */
  parent?: NodeState
  item?: unknown
  children?: NodeState[]
  /** The children from before an amendment, until its list is made again. */
  formerChildren?: NodeState[]
  /** What was spent on children that a later list left out. */
  droppedStats?: RunStats
  /** Its declared position, by which the graph knows it. */
  position: number
  state: NodeStatus
  /** Hashes of its skills' texts. */
  skills: readonly string[]
  /** Its launches, oldest first. One that provably never began is dropped. */
  tasks: Task[]
  /** How many times it was set to run again from the start. */
  execAttempt: number
  /** Its `execAttempt` when an amendment last changed it. */
  definedAt: number
  retriesUsed: number
  /** Corrections, and rounds of conflict, since it was last set to run from the start by a person. */
  corrections: number
  conflicts: number
  correction?: Correction
  verifying?: Verifying
  /** In a shared directory: what it changed against the rules, and has yet to undo. */
  trespass?: Trespass
  evidence: readonly Evidence[]
  /** In a shared directory: the identity on which it last completed. */
  verified?: Identity
  /** Launches in a row that never began. */
  unlaunched: number
  /** Messages that its agent has yet to take. */
  inbox: readonly Message[]
  stopping?: { cause: StopCause; reason?: string }
  /** When its back-off ends. */
  until?: string
  /** The usage limit for which it is `blocked`, as it stood then. */
  limit?: LimitWait
  /** Set from such a wait until it runs again, ahead of the queue. */
  hasWaited?: true
  /** What its reviewers used in reviews that were cut short. */
  cutShortStats?: RunStats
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
  jobs: Map<NodeState, Job>
  /** Work that waits to land, in the order in which it will. */
  landingQueue: Set<Job>
  /** The result branch's commit, as the run last saw it. */
  tip?: string
  /** False in a run that was reopened, until it has looked at the branch again. */
  isTipKnown: boolean
  landings: { nodeId: NodeId; commit: string; checks: Check[] }[]
  /** The commit that each worktree was last moved to for a check or a review. */
  seats: Map<WorktreeName, string>
  /** Nodes that wait to continue a conversation. Each needs the worktree that its agent knows. */
  reservations: Map<NodeState, WorktreeName>
  /** By `passKey`. */
  passes: Set<string>
  acceptance?: Acceptance
  finalEvidence: Evidence[]
  accepted: boolean
  approved?: true
  /** What was last found good. Anything else in the workspace is drift. */
  verified?: Subject
  /** For an Auto DAG request: what it last left in the workspace, and how often it was taken up. */
  expected?: Identity
  interventions: number
  /** When the run was active, up to `activeSince`, which is set while it is running and not just waiting for a limit. */
  activeSpans: Span[]
  activeSince?: string
  /** The approvals that wait for a person. */
  approvals: Set<NodeState>
  /** What its agents and reviewers have used, and how much of that each launch in flight has reported. */
  spent: Spending
  charges: Map<TaskId, Spending>
  /** Why a budget cannot hold. It stands until the run is resumed. */
  unmetered?: string
  /** By the agent's name: its usage limit, and the nodes that are `blocked` for it. */
  limits: Map<string, AgentLimit>
  limited: Map<string, Set<NodeState>>
  /** Set by a failure that stops the whole run, until a person acts on one. */
  halted: boolean
  /** Nodes that were skipped only because the run had halted. */
  heldBack: Set<NodeState>
  error?: NodeError
  counts: Counts
  status: RunStatus
  generation: number
  pauseReason?: PauseReason
  /** Set from a cancel until the attempts have stopped. */
  cancelling?: { reason?: string }
  launchCount: number
  /** The outputs that the loop has read from their files for the pass that it is in. No event touches it. */
  loadedOutputs: Map<TaskId, string>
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

/** In a shared directory: the tree from before the node's present work, over all its corrections and continuations. */
export function treeBeforeWork({ correction, tasks, execAttempt }: NodeState): string | undefined {
  return correction?.from ?? tasks.find((task) => task.execAttempt === execAttempt && task.work)?.work!.from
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

export function runningNodes({ running, jobs }: RunState): NodeState[] {
  return [...new Set([...running.values(), ...jobs.keys()])]
}

export function isStopping(run: RunState): boolean {
  return runningNodes(run).some((node) => node.stopping) || allJobs(run).some(({ order }) => order?.stopping)
}

/** Whether nothing more can happen until someone acts. An owner then lets go. */
export function isAtRest({ status, counts, cancelling, acceptance }: RunState): boolean {
  return status !== "running" && counts.running === 0 && !cancelling && !acceptance
}

/** Shared, since empty lists would be a good part of a large run's memory. */
export const NONE: readonly never[] = []

export function newNode(plan: PlanNode, createdAt: string): NodeState {
  return {
    id: plan.id,
    declared: plan,
    plan,
    bound: undefined,
    parent: undefined,
    children: undefined,
    position: 0,
    state: "pending",
    skills: NONE,
    tasks: [],
    execAttempt: 0,
    definedAt: 0,
    retriesUsed: 0,
    corrections: 0,
    conflicts: 0,
    correction: undefined,
    verifying: undefined,
    evidence: NONE,
    unlaunched: 0,
    inbox: NONE,
    stopping: undefined,
    until: undefined,
    limit: undefined,
    hasWaited: undefined,
    error: undefined,
    createdAt,
    completedAt: undefined,
  }
}

/** An approval that waits is `blocked` too, but nothing is under way for it. */
export function isInFlight({ state, plan }: NodeState): boolean {
  return state === "running" || (state === "blocked" && !plan.approval)
}

export function countInFlight({ counts, approvals }: RunState): number {
  return counts.running + counts.blocked - approvals.size
}
