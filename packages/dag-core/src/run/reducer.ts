import type { RunId } from "../ids.ts"
import { graphOf } from "../plan/graph.ts"

import { stopClock } from "./budget.ts"
import type { EventOf, StoredEvent } from "./events.ts"
import { adoptChildren, planOf } from "./fan-out.ts"
import { Frontier } from "./frontier.ts"
import { violationOf } from "./invariants.ts"
import { applyToJob, newJob } from "./job-reducer.ts"
import { agentLimited, agentReleased, giveUpWaiting, keepClock } from "./limits.ts"
import { applyToNode, forget, startOver } from "./node-reducer.ts"
import type { Spec } from "./spec.ts"
import { charge, NO_SPENDING } from "./spending.ts"
import { newNode, NONE, type RunState } from "./state.ts"
import { type Counts, isTerminal, NODE_STATUSES } from "./vocabulary.ts"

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
  keepClock(run, event.at)
}

function createRun(runId: RunId, { spec, origin, seq, at }: EventOf<"dag.run.created">): RunState {
  // A list shows these for every run, and one run's damage must not break it.
  if (![at, spec.plan.key, spec.plan.name].every((text) => typeof text === "string"))
    throw new Error("the run's first record is malformed")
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
    approvals: new Set(),
    spent: NO_SPENDING,
    charges: new Map(),
    limits: new Map(),
    limited: new Map(),
    halted: false,
    heldBack: new Set(),
    status: "pending",
    generation: 1,
    launchCount: 0,
    loadedOutputs: new Map(),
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
      run.pauseReason = run.completedAt = run.error = run.unmetered = undefined
      return run.frontier.generationBegan()
    case "dag.run.paused":
      run.status = "paused"
      run.pauseReason = event.reason
      if (event.reason === "usage_limit") giveUpWaiting(run)
      if (event.reason !== "user")
        for (const job of run.jobs.values()) if (job.ground && !job.work) job.unwatched = true
      return
    case "dag.agent.limited":
      return agentLimited(run, event)
    case "dag.agent.released":
      return agentReleased(run, event)
    case "dag.budget.charged":
      return charge(run, event.taskId, event)
    case "dag.budget.unmetered":
      run.unmetered = event.message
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
      for (const node of event.invalidatedNodeIds.map((id) => run.byId.get(id)!)) {
        startOver(run, node)
        node.formerChildren = node.children ?? node.formerChildren
        node.children = undefined
      }
      Object.assign(run, layOut(spec, event.at, run))
      for (const node of event.changedNodeIds.map((id) => run.byId.get(id)!)) node.definedAt = node.execAttempt
      for (const node of [...run.heldBack, ...run.reservations.keys(), ...run.approvals])
        if (run.byId.get(node.id) !== node) forget(run, node)
      if (event.fingerprint !== event.previousFingerprint) run.halted = false
      if (run.acceptance) run.acceptance.stale = true
      return void run.amendments.push(amendment)
    }
    default:
  }
}

function settle(run: RunState, status: RunState["status"], at: string): void {
  stopClock(run, at)
  run.status = status
  run.completedAt = at
  run.limits.clear()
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
    const before = previous?.byId.get(plan.id)
    const node = before && !before.parent ? before : newNode(plan, at)
    node.declared = plan
    node.plan = planOf(node)
    node.position = position
    node.skills = skills.get(plan.id) ?? NONE
    counts[node.state]++
    counts.total++
    byId.set(plan.id, node)
    if (node.children) adoptChildren({ byId, counts }, node)
    return node
  })
  return {
    spec,
    graph,
    nodes,
    byId,
    counts,
    frontier: new Frontier(graph, nodes, spec, previous?.frontier),
  }
}
