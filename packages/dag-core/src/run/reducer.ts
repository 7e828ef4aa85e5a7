import type { RunId } from "../ids.ts"
import { graphOf } from "../plan/graph.ts"
import type { PlanNode } from "../plan/plan.ts"
import type { EventOf, StoredEvent } from "./events.ts"
import { Frontier } from "./frontier.ts"
import { violationOf } from "./invariants.ts"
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
  run.lastSeq = event.seq
  run.updatedAt = event.at
  if (event.receipt) run.receipts.set(event.receipt.controlId, event.receipt.reply)
  if ("nodeId" in event) applyToNode(run, run.byId.get(event.nodeId)!, event)
  else applyToRun(run, event)
}

function createRun(runId: RunId, { spec, origin, seq, at }: EventOf<"dag.run.created">): RunState {
  return {
    runId,
    origin,
    ...layOut(spec, at),
    running: new Map(),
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
      run.status = "running"
      run.generation = event.generation
      run.startedAt ??= event.at
      run.pauseReason = run.completedAt = undefined
      return run.frontier.generationBegan()
    case "dag.run.paused":
      run.status = "paused"
      run.pauseReason = event.reason
      return
    case "dag.run.cancelling":
      run.cancelling = { reason: event.reason }
      return
    case "dag.run.completed":
      return settle(run, "completed", event.at)
    case "dag.run.failed":
      return settle(run, "failed", event.at)
    case "dag.run.cancelled":
      return settle(run, "cancelled", event.at)
    case "dag.wave.completed":
      return run.frontier.waveAnnounced(event.waveIndex)
    case "dag.diagnostic.added":
      return void run.diagnostics.push(event.diagnostic)
    case "dag.definition.amended": {
      const { type: _type, seq: _seq, receipt: _receipt, spec, ...amendment } = event
      for (const id of event.invalidatedNodeIds) startOver(run.byId.get(id)!)
      Object.assign(run, layOut(spec, event.at, run))
      return void run.amendments.push(amendment)
    }
    default:
  }
}

function applyToNode(run: RunState, node: NodeState, event: StoredEvent): void {
  switch (event.type) {
    case "dag.node.transitioned":
      if (event.from === "running") endTask(run, node, event)
      node.error = event.error
      node.until = event.until
      return move(run, node, event.to, event)
    case "dag.node.task-attached": {
      const { taskId, driver, seq, at } = event
      const conversation = currentTask(node)?.conversation ?? taskId
      node.tasks.push({ taskId, driver, conversation, execAttempt: node.execAttempt, seq, startedAt: at })
      run.running.set(taskId, node)
      run.launchCount++
      return
    }
    case "dag.node.stopping":
      node.stopping = { cause: event.cause, reason: event.reason }
      return
    case "dag.node.retried":
      // A back-off spends one of the node's retries; a person's retry gives them all back.
      if (node.state === "blocked") node.retriesUsed++
      else startOver(node)
      node.execAttempt = event.execAttempt
      node.error = node.until = undefined
      return move(run, node, "pending", event)
    case "dag.node.steered":
      return void node.inbox.push({ id: event.seq, text: event.message })
    default:
  }
}

function endTask(run: RunState, node: NodeState, event: EventOf<"dag.node.transitioned">): void {
  const { reason, heard, output, runStats, at } = event
  const task = node.tasks.at(-1)!
  run.running.delete(task.taskId)
  node.stopping = undefined
  if (reason.kind === "resumed") {
    node.tasks.pop()
    node.unlaunched++
    return
  }
  task.endedAt = at
  task.output = output
  task.runStats = runStats
  node.unlaunched = 0
  if (heard) node.inbox = node.inbox.filter(({ id }) => !heard.includes(id))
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
}

function startOver(node: NodeState): void {
  node.execAttempt = nextExecAttempt(node)
  node.retriesUsed = node.unlaunched = 0
}

function settle(run: RunState, status: RunState["status"], at: string): void {
  run.status = status
  run.completedAt = at
  run.cancelling = run.pauseReason = undefined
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
  return { spec, graph, nodes, byId, counts, frontier: new Frontier(graph, nodes, previous?.frontier) }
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
    retriesUsed: 0,
    unlaunched: 0,
    inbox: [],
    stopping: undefined,
    until: undefined,
    error: undefined,
    createdAt,
    completedAt: undefined,
  }
}
