import type { RunId } from "../ids.ts"
import { converses } from "../launch.ts"
import { graphOf } from "../plan/graph.ts"
import type { PlanNode } from "../plan/plan.ts"
import { chargeAttempt, stopClock } from "./budget.ts"
import type { Ending, EventOf, StoredEvent } from "./events.ts"
import { Frontier } from "./frontier.ts"
import { violationOf } from "./invariants.ts"
import { applyToJob, beginJob, endJob, newJob } from "./job-reducer.ts"
import { needsJob } from "./job.ts"
import type { Spec } from "./spec.ts"
import { currentTask, nextExecAttempt, type NodeState, type RunState } from "./state.ts"
import { type Counts, isTerminal, NODE_STATUSES, type NodeStatus } from "./vocabulary.ts"

/** Folds events into a run, in place; with no run yet, the first event creates it. It throws on a broken invariant. */
export function fold(runId: RunId, run: RunState | undefined, events: StoredEvent[]): RunState | undefined {
  for (const event of events) {
    if (run) apply(run, event)
    else if (event.type === "dag.run.created" && event.seq === 1) run = createRun(runId, event)
    else throw new Error(`the run begins with ${event.type} at seq ${event.seq}`)
  }
  return run
}

export function apply(run: RunState, event: StoredEvent): void {
  const violation = violationOf(run, event)
  if (violation) throw new Error(`at seq ${event.seq}, ${violation}`)
  // An owner that died was last known to be at work when it last wrote.
  if (event.type === "dag.run.paused") stopClock(run, event.reason === "interrupted" ? run.updatedAt : event.at)
  run.lastSeq = event.seq
  run.updatedAt = event.at
  if (event.receipt) run.receipts.set(event.receipt.controlId, event.receipt.reply)
  if ("orderId" in event) applyToJob(run, event)
  else if ("nodeId" in event) applyToNode(run, run.byId.get(event.nodeId)!, event)
  else applyToRun(run, event)
}

function createRun(runId: RunId, { spec, origin, seq, at }: EventOf<"dag.run.created">): RunState {
  return {
    runId,
    origin,
    ...layOut(spec, at),
    running: new Map(),
    jobs: new Map(),
    landingQueue: new Set(),
    tip: origin.branch === undefined ? undefined : origin.base,
    isTipKnown: true,
    landings: [],
    seats: new Map(),
    reservations: new Map(),
    passes: new Set(),
    finalEvidence: [],
    accepted: false,
    expected: origin.identity,
    interventions: 0,
    activeSpans: [],
    halted: false,
    heldBack: new Set(),
    status: "pending",
    generation: 1,
    launchCount: 0,
    receipts: new Map(),
    diagnostics: [],
    amendments: [],
    lastSeq: seq,
    createdAt: at,
    updatedAt: at,
  }
}

function applyToRun(run: RunState, event: StoredEvent): void {
  switch (event.type) {
    case "dag.run.started":
    case "dag.run.resumed":
      if (isTerminal(run.status)) run.isTipKnown = run.accepted = run.halted = false
      run.status = "running"
      run.generation = event.generation
      run.startedAt ??= event.at
      run.activeSince = event.at
      run.pauseReason = run.completedAt = run.error = undefined
      return run.frontier.generationBegan()
    case "dag.run.paused":
      run.status = "paused"
      run.pauseReason = event.reason
      if (event.reason !== "user")
        for (const job of run.jobs.values()) if (job.ground && !job.work) job.unwatched = true
      return
    case "dag.run.intervened":
      run.interventions++
      run.expected = event.workspace ?? run.expected
      run.halted = run.counts.failed > 0
      return
    case "dag.run.cancelling":
      run.cancelling = { reason: event.reason }
      return
    case "dag.acceptance.began":
      run.acceptance = { lead: newJob(event.at, {}), lanes: new Map(), nextLane: 0 }
      return
    case "dag.acceptance.abandoned":
      run.acceptance = undefined
      return
    case "dag.run.completed":
      run.accepted = event.accepted !== undefined
      run.approved = event.accepted?.approved
      run.verified = event.accepted?.subject ?? run.verified
      return settle(run, "completed", event.at)
    case "dag.run.failed":
      run.error = event.error
      return settle(run, "failed", event.at)
    case "dag.run.cancelled":
      return settle(run, "cancelled", event.at)
    case "dag.wave.completed":
      return run.frontier.waveAnnounced(event.waveIndex)
    case "dag.diagnostic.added":
      return void run.diagnostics.push(event.diagnostic)
    case "dag.definition.amended": {
      const { type: _type, seq: _seq, receipt: _receipt, spec, ...amendment } = event
      for (const id of event.invalidatedNodeIds) startOver(run, run.byId.get(id)!)
      Object.assign(run, layOut(spec, event.at, run))
      for (const node of event.changedNodeIds.map((id) => run.byId.get(id)!)) node.definedAt = node.execAttempt
      for (const node of [...run.heldBack, ...run.reservations.keys()])
        if (run.byId.get(node.id) !== node) forget(run, node)
      if (event.fingerprint !== event.previousFingerprint) run.halted = false
      if (run.acceptance) run.acceptance.stale = true
      return void run.amendments.push(amendment)
    }
    default:
  }
}

function applyToNode(run: RunState, node: NodeState, event: StoredEvent): void {
  switch (event.type) {
    case "dag.node.transitioned":
      return transitioned(run, node, event)
    case "dag.node.task-ended":
      run.jobs.get(node)!.outcome = event.outcome
      return endTask(run, node, { ...event.outcome, heard: event.heard }, event.at)
    case "dag.node.rejected":
      return rejected(run, node, event)
    case "dag.node.task-attached": {
      const { taskId, driver, inProcess, seq, at } = event
      const conversation = currentTask(node)?.conversation ?? taskId
      node.tasks.push({ taskId, driver, inProcess, conversation, execAttempt: node.execAttempt, seq, startedAt: at })
      run.running.set(taskId, node)
      run.launchCount++
      if (run.jobs.has(node)) run.jobs.get(node)!.launched = true
      return
    }
    case "dag.node.stopping":
      node.stopping = { cause: event.cause, reason: event.reason }
      return
    case "dag.node.retried":
      // A back-off spends one of the node's retries; a person's retry gives them all back.
      if (node.state === "blocked") node.retriesUsed++
      else startOver(run, node)
      node.execAttempt = event.execAttempt
      node.error = node.until = undefined
      return move(run, node, "pending", event)
    case "dag.node.steered":
      if (node.state !== "running") node.verifying = undefined
      return void node.inbox.push({ id: event.seq, text: event.message })
    default:
  }
}

function transitioned(run: RunState, node: NodeState, event: EventOf<"dag.node.transitioned">): void {
  const { from, to, error } = event
  if (from === "running") leftRunning(run, node, event)
  if (from === "running" || isTerminal(from)) node.verifying = event.verifying
  if (to === "running" && needsJob(run.spec.plan, node.plan)) beginJob(run, node, event)
  if (to === "failed") run.halted ||= run.spec.plan.onFailure === "stop" || error?.code === "landing_failed"
  node.error = error
  node.until = event.until
  move(run, node, to, event)
  if (event.halted) run.heldBack.add(node)
}

function leftRunning(run: RunState, node: NodeState, event: EventOf<"dag.node.transitioned">): void {
  const task = node.tasks.at(-1)
  const job = endJob(run, node)
  node.stopping = undefined
  if (event.reason.kind === "resumed") {
    run.running.delete(node.tasks.pop()!.taskId)
    node.unlaunched++
  } else if (task && run.running.has(task.taskId)) endTask(run, node, event, event.at)
  else if (task && event.output) task.output = event.output

  if (job && event.to === "completed") {
    node.correction = node.trespass = undefined
    if (typeof job.subject === "object" && (node.plan.checks ?? node.plan.judgment))
      run.verified = node.verified = job.subject
  }
}

function endTask(run: RunState, node: NodeState, { heard, output, runStats }: Ending, at: string): void {
  const task = node.tasks.at(-1)!
  run.running.delete(task.taskId)
  task.endedAt = at
  task.output = output
  task.runStats = runStats
  if (runStats) chargeAttempt(run, task.startedAt, runStats.runtime_ms, at)
  node.unlaunched = 0
  if (heard) node.inbox = node.inbox.filter(({ id }) => !heard.includes(id))
}

/** The node keeps its slot, its worktree and its hold on a shared directory, and its job begins again. */
function rejected(run: RunState, node: NodeState, { error, feedback, at }: EventOf<"dag.node.rejected">): void {
  const { worktrees } = endJob(run, node)!
  const work = currentTask(node)?.work
  node.correction = { feedback, commit: work?.commit, from: node.correction?.from ?? work?.from }
  node.verifying = undefined
  if (error.code === "merge_conflict") node.conflicts++
  else {
    node.corrections++
    node.execAttempt = nextExecAttempt(node)
  }
  const contested = error.code === "merge_conflict" ? work?.files : undefined
  run.jobs.set(node, { ...newJob(at, { node }), worktrees: { agent: worktrees.agent }, contested })
}

function move(run: RunState, node: NodeState, to: NodeStatus, { seq, at }: StoredEvent): void {
  const from = node.state
  node.state = to
  node.completedAt = isTerminal(to) ? at : undefined
  // A skipped node has yet to have its turn, so it keeps its messages.
  if (isTerminal(to) && to !== "skipped" && node.inbox.length > 0) node.inbox = []
  run.counts[from]--
  run.counts[to]++
  run.frontier.moved(node, from, seq)

  if (from === "failed") run.halted = false
  if (run.acceptance) run.acceptance.stale = true
  if (from === "skipped" || run.reservations.size > 0) forget(run, node)
  const task = to === "pending" || to === "scheduled" ? currentTask(node) : undefined
  if (task?.worktree && converses(task.driver)) run.reservations.set(node, task.worktree)
}

function forget(run: RunState, node: NodeState): void {
  run.heldBack.delete(node)
  run.reservations.delete(node)
}

function startOver(run: RunState, node: NodeState): void {
  node.execAttempt = nextExecAttempt(node)
  node.retriesUsed = node.unlaunched = node.corrections = node.conflicts = 0
  node.correction = node.verifying = undefined
  run.reservations.delete(node)
}

function settle(run: RunState, status: RunState["status"], at: string): void {
  stopClock(run, at)
  run.status = status
  run.completedAt = at
  run.cancelling = run.pauseReason = run.acceptance = undefined
}

type Layout = Pick<RunState, "spec" | "graph" | "nodes" | "byId" | "frontier" | "counts">

/** Arranges the nodes as `spec` has them. Those that `previous` had keep their state. */
function layOut(spec: Spec, at: string, previous?: RunState): Layout {
  const graph = graphOf(spec.plan.nodes)
  const skills = new Map(spec.nodeSkills)
  const counts = Object.fromEntries(["total", ...NODE_STATUSES].map((name) => [name, 0])) as Counts
  const byId: Layout["byId"] = new Map()
  const nodes = spec.plan.nodes.map((plan, position) => {
    const node = previous?.byId.get(plan.id) ?? newNode(plan, at)
    node.plan = plan
    node.position = position
    node.skills = skills.get(plan.id) ?? []
    counts[node.state]++
    counts.total++
    byId.set(plan.id, node)
    return node
  })
  return {
    spec,
    graph,
    nodes,
    byId,
    counts,
    frontier: new Frontier(graph, nodes, spec.autoDag !== undefined, previous?.frontier),
  }
}

function newNode(plan: PlanNode, createdAt: string): NodeState {
  return {
    id: plan.id,
    plan,
    position: 0,
    state: "pending",
    skills: [],
    tasks: [],
    execAttempt: 0,
    definedAt: 0,
    retriesUsed: 0,
    corrections: 0,
    conflicts: 0,
    verifying: undefined,
    evidence: [],
    unlaunched: 0,
    inbox: [],
    stopping: undefined,
    until: undefined,
    error: undefined,
    createdAt,
    completedAt: undefined,
  }
}
