import type { NodeId, RunId, TaskId } from "../ids.ts"
import { addStats, type RunStats, type Spending } from "../launch.ts"
import { type Topology, topologyOf } from "../plan/graph.ts"
import type { Route } from "../plan/plan.ts"
import { joinWords } from "../plan/words.ts"
import type { RefusalJson } from "../refusal.ts"
import type { Roster, Whereabouts } from "../remote.ts"
import { preview } from "../text.ts"
import { activeMsOf, budgetMsOf } from "./budget.ts"
import { allNodes, nodeStats } from "./fan-out.ts"
import { type Evidence, type Job, needsAcceptance, type Subject } from "./job.ts"
import { type LimitWait, waitOf, waitsOf } from "./limits.ts"
import { capsOf } from "./spending.ts"
import { currentTask, dependenciesOf, type NodeState, type RunState, type Task } from "./state.ts"
import {
  type Counts,
  type Diagnostic,
  isTerminal,
  type NodeError,
  type NodeStatus,
  type PauseReason,
  type RunStatus,
} from "./vocabulary.ts"

/** Where a running node is, between its slot and its completion. It is `waiting` once only a new owner can move it on. */
export type Phase = "preparing" | "working" | "checking" | "reviewing" | "landing" | "waiting"

export interface NodeSnapshot {
  id: NodeId
  label?: string
  /** For a `run` node, its command. */
  prompt: string
  route: Route
  dependsOn: NodeId[]
  state: NodeStatus
  taskId?: TaskId
  attempt: number
  execAttempt?: number
  error?: NodeError
  blocked?:
    | { reason: "backoff"; until: string }
    | { reason: "approval"; until?: undefined }
    | ({ reason: "usage_limit" } & LimitWait)
  /** In a fan-out. */
  parentId?: NodeId
  item?: unknown
  childCount?: number
  phase?: Phase
  /** In a run on Temporal, while its attempt, check or review is with the server at `address`. */
  remote?: Whereabouts & { address: string }
  /** What its checks and reviewers found, oldest first. */
  evidence?: Evidence[]
  /** In `worktree` mode: the refs that keep its attempts' work, oldest first, and the commit that it landed as. */
  refs?: string[]
  commit?: string
  /** Summed over all its launches and reviews. */
  runStats?: RunStats
  createdAt: string
  startedAt?: string
  completedAt?: string
  output?: string
  outputBytes?: number
  lastActivityAt?: string
}

export interface RunRow {
  runId: RunId
  runKey: string
  name: string
  project: string
  parentSessionId: string
  status: RunStatus
  pause?: { reason: PauseReason }
  /** Whether every check has passed on the final tree. A plan with no check or judgment has none. */
  accepted?: boolean
  /** The result branch, in `worktree` mode. */
  branch?: string
  /** Set for an Auto DAG request. Only its own tools take it up, and they report how it ends. */
  autoDag?: true
  createdAt: string
  updatedAt: string
  generation: number
  lastSeq: number
  counts: Counts
  /** What its agents have reported, if any has. */
  spent?: Spending
}

/** Each budget that the run has, with what is spent of it as of `updatedAt`. */
export interface BudgetSnapshot {
  timeMs?: number
  spentMs?: number
  tokens?: number
  spentTokens?: number
  usd?: number
  spentUsd?: number
  /** Why the run was paused with a budget that is not spent: it cannot be counted. */
  unmetered?: string
}

export interface Snapshot extends RunRow, Topology {
  schemaVersion: 1
  rootSessionId: string
  cwd: string
  startedAt?: string
  completedAt?: string
  definitionFingerprint: string
  nodes: NodeSnapshot[]
  diagnostics: Diagnostic[]
  amendHistory?: RunState["amendments"]
  leaseHolderPid?: number
  /** Why it failed. With no `nodeId`, it was final acceptance that did. */
  error?: NodeError
  /** `HEAD` at the start, if the plan needs git. */
  base?: string
  finalEvidence?: Evidence[]
  /** Set if a person's word took the place of the final judgment. */
  approved?: true
  budget?: BudgetSnapshot
  /** For a run on Temporal: the queues on which work waits with no worker, and why the server cannot be reached. */
  temporal?: { address: string; namespace: string; unservedQueues?: string[]; unreachable?: string }
  /** The agents that wait for a usage limit to end. */
  limits?: LimitWait[]
  /** Set if the workspace, or the result branch, is no longer what was last found good. */
  drift?: { expected: Subject; actual: Subject | null }
}

export type NodeResult =
  | { state: "completed"; taskId: TaskId; output: string; outputBytes: number; runStats?: RunStats }
  | { state: "failed"; taskId?: TaskId; error: NodeError }
  | { state: "cancelled"; taskId?: TaskId; reason: string }
  | { state: "skipped"; dependencyIds: NodeId[] }
  /** Only in a paused run. */
  | { state: "pending" | "blocked" | "scheduled" | "running" }

export interface RunResult {
  runId: RunId
  status: RunStatus
  snapshot: Snapshot
  nodes: Record<string, NodeResult>
  /** Set if the engine itself could not go on, as on a full disk. */
  error?: RefusalJson
}

/** The process that holds a run's lock, if there is one. */
export type Lease = { pid?: number } | undefined

/** A run that nobody owns is not running, whatever its journal last said. */
export function rowOf(run: RunState, lease: Lease): RunRow {
  const isOrphan = !lease && !isTerminal(run.status)
  const status = isOrphan ? "paused" : run.status
  return {
    runId: run.runId,
    runKey: run.spec.plan.key,
    name: run.spec.plan.name,
    project: run.origin.project,
    parentSessionId: run.origin.parentSessionId,
    status,
    ...(status === "paused" && { pause: { reason: run.pauseReason ?? "interrupted" } }),
    ...(needsAcceptance(run.spec.plan) && { accepted: run.accepted }),
    ...(run.origin.branch && { branch: run.origin.branch }),
    ...(run.spec.autoDag && { autoDag: true }),
    createdAt: run.createdAt,
    updatedAt: run.updatedAt,
    generation: run.generation,
    lastSeq: run.lastSeq,
    counts: { ...run.counts },
    ...(run.spent.tokens + run.spent.usd > 0 && { spent: { ...run.spent } }),
  }
}

export function snapshotOf(run: RunState, lease: Lease, activityAt: (task: Task) => string, roster?: Roster): Snapshot {
  const [budget, limits] = [budgetOf(run), waitsOf(run)]
  return {
    schemaVersion: 1,
    ...rowOf(run, lease),
    rootSessionId: run.origin.rootSessionId,
    cwd: run.origin.cwd,
    ...(run.startedAt && { startedAt: run.startedAt }),
    ...(run.completedAt && { completedAt: run.completedAt }),
    definitionFingerprint: run.spec.fingerprint,
    nodes: allNodes(run).map((node) => nodeSnapshot(run, node, activityAt, roster)),
    ...copyOf(topologyOf(run.graph)),
    diagnostics: [...run.diagnostics],
    ...(run.amendments.length > 0 && { amendHistory: [...run.amendments] }),
    ...(run.error && { error: run.error }),
    ...(run.accepted && run.approved && { approved: true }),
    ...(run.origin.base && { base: run.origin.base }),
    ...(run.finalEvidence.length > 0 && { finalEvidence: [...run.finalEvidence] }),
    ...(Object.keys(budget).length > 0 && { budget }),
    ...(limits.length > 0 && { limits }),
    ...(run.origin.temporal && { temporal: temporalOf(run, lease, roster) }),
    ...(lease?.pid && { leaseHolderPid: lease.pid }),
  }
}

/** With no owner, nobody watches the server or its queues. */
function temporalOf(run: RunState, lease: Lease, roster: Roster | undefined): Snapshot["temporal"] {
  const { address, namespace } = run.origin.temporal!
  const { unreachable, errands = {} } = (lease && roster) ?? {}
  const unserved = new Set(Object.values(errands).flatMap((errand) => (errand.unserved ? errand.queue : [])))
  return {
    address,
    namespace,
    ...(unserved.size > 0 && { unservedQueues: [...unserved] }),
    ...(unreachable && { unreachable }),
  }
}

function budgetOf(run: RunState): BudgetSnapshot {
  const { spec, spent, unmetered } = run
  const [timeMs, { tokens, usd }] = [budgetMsOf(spec), capsOf(spec)]
  return {
    ...(timeMs && { timeMs, spentMs: activeMsOf(run, run.updatedAt) }),
    ...(tokens && { tokens, spentTokens: spent.tokens }),
    ...(usd && { usd, spentUsd: spent.usd }),
    ...(unmetered && (tokens ?? usd) && { unmetered }),
  }
}

export function resultOf(run: RunState, snapshot: Snapshot, outputOf: (task: Task) => string): RunResult {
  const nodes = Object.fromEntries(allNodes(run).map((node) => [node.id, nodeResult(run, node, outputOf)]))
  return { runId: run.runId, status: snapshot.status, snapshot, nodes }
}

export function statsOf(tasks: { runStats?: RunStats }[]): RunStats | undefined {
  return tasks.reduce<RunStats | undefined>((sum, { runStats }) => addStats(sum, runStats), undefined)
}

/** The launch whose output is the node's. A node that is to run again has none. */
export function finishedTask(node: NodeState): Task | undefined {
  return isTerminal(node.state) ? currentTask(node) : undefined
}

/** Fields are set one by one, since an absent one must be left out and this runs for every node. */
function nodeSnapshot(
  run: RunState,
  node: NodeState,
  activityAt: (task: Task) => string,
  roster: Roster | undefined,
): NodeSnapshot {
  const { tasks } = node
  const plan = node.plan.forEach ? node.declared : node.plan
  const view: NodeSnapshot = {
    id: node.id,
    prompt: plan.prompt ?? plan.approval ?? joinWords([plan.run!.command, ...plan.run!.args]),
    route: { ...plan.route },
    dependsOn: dependenciesOf(run, node).map(({ id }) => id),
    state: node.state,
    attempt: tasks.length,
    createdAt: node.createdAt,
  }
  if (plan.label !== undefined) view.label = plan.label
  if (node.execAttempt > 0) view.execAttempt = node.execAttempt
  if (node.error) view.error = { ...node.error }
  if (node.until) view.blocked = { reason: "backoff", until: node.until }
  if (run.approvals.has(node)) view.blocked = { reason: "approval" }
  if (node.parent) Object.assign(view, { parentId: node.parent.id, item: node.item })
  if (node.children) view.childCount = node.children.length
  if (node.limit) view.blocked = { reason: "usage_limit", ...(waitOf(run, node.limit.agent) ?? node.limit) }
  if (node.completedAt) view.completedAt = node.completedAt
  const task = currentTask(node)
  if (task) {
    view.taskId = task.taskId
    view.startedAt = task.startedAt
    if (run.running.has(task.taskId)) view.lastActivityAt = activityAt(task)
  }
  if (node.state === "running") {
    const job = run.jobs.get(node)
    view.phase = phaseOf(job)
    view.startedAt ??= job?.startedAt
    const { lease: _lease, ...errand } = roster?.errands[job?.order?.id ?? task?.taskId ?? ""] ?? {}
    if ("queue" in errand) view.remote = { address: run.origin.temporal!.address, ...errand }
  }
  if (node.evidence.length > 0) view.evidence = [...node.evidence]
  if (tasks.some(({ work }) => work?.ref)) view.refs = tasks.flatMap(({ work }) => work?.ref ?? [])
  const commit = tasks.findLast(({ landed }) => landed)?.landed
  if (commit) view.commit = commit
  const runStats = nodeStats(node)
  if (runStats) view.runStats = runStats
  const output = finishedTask(node)?.output
  if (output) {
    view.output = preview(output.text)
    view.outputBytes = output.bytes
  }
  return view
}

/** A snapshot is its reader's to change, and the run goes on using the original. */
function copyOf({ edges, waves, criticalPath, bottlenecks }: Topology): Topology {
  return {
    edges: edges.map(({ from, to }) => ({ from, to })),
    waves: waves.map(({ index, nodeIds }) => ({ index, nodeIds: [...nodeIds] })),
    criticalPath: [...criticalPath],
    bottlenecks: bottlenecks.map(({ nodeId, blockedCount }) => ({ nodeId, blockedCount })),
  }
}

function phaseOf(job: Job | undefined): Phase {
  if (!job || (job.launched && !job.outcome)) return "working"
  if (!job.launched) return "preparing"
  if (job.order?.operation.kind === "review") return "reviewing"
  return job.order?.operation.kind === "check" || !job.work?.commit ? "checking" : "landing"
}

function nodeResult(run: RunState, node: NodeState, outputOf: (task: Task) => string): NodeResult {
  const { state } = node
  const task = currentTask(node)
  switch (state) {
    case "completed":
      return {
        state,
        taskId: task!.taskId,
        output: outputOf(task!),
        outputBytes: task!.output?.bytes ?? 0,
        runStats: nodeStats(node),
      }
    case "failed":
      return { state, ...(task && { taskId: task.taskId }), error: node.error! }
    case "cancelled":
      return { state, ...(task && { taskId: task.taskId }), reason: node.error!.message }
    case "skipped":
      return {
        state,
        dependencyIds: [...dependenciesOf(run, node), ...(node.children ?? [])].flatMap((need) =>
          need.state === "completed" ? [] : need.id,
        ),
      }
    default:
      return { state }
  }
}
