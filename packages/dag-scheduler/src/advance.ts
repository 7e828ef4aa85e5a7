import {
  agentAt,
  allNodes,
  concurrencyOf,
  countInFlight,
  type Hold,
  isGated,
  isTerminal,
  needsAcceptance,
  type NewEvent,
  type NodeId,
  type NodeState,
  roomFor,
  roomInSlots,
  type RunState,
  startsAsJob,
  topologyOf,
} from "@omo-dag/core"
import { enforceBudget } from "./budget.ts"
import { bind, needsBinding } from "./data/bind.ts"
import { advanceSlotless, concludeParent } from "./data/slotless.ts"
import { type Decision, goOn, only, takenUp, transition } from "./decision.ts"
import { advanceAcceptance } from "./jobs/acceptance.ts"
import { advanceJobs } from "./jobs/node-job.ts"
import { launch } from "./launch.ts"
import { advanceLimits } from "./limits.ts"

/** The first rule that applies, of those that need no cause. The loop asks again until none does. */
export function advance(run: RunState, slots: number, at: string): Decision {
  const { frontier, counts } = run
  if (frontier.finishedWaves.size > 0) return { events: announceWaves(run), effects: [] }
  const ofJobs = enforceBudget(run, at) ?? advanceLimits(run, at) ?? advanceJobs(run, at) ?? advanceAcceptance(run, at)
  if (ofJobs) return ofJobs
  if (run.cancelling) return counts.running === 0 && !run.acceptance ? only(settle(run)) : only()
  // Its last command has finished, and settling takes no time.
  if (run.pauseReason === "budget" && counts.completed === counts.total && !isAcceptanceDue(run))
    return only(settle(run))
  if (isAboutToGoOn(run)) return only(goOn(run))
  if (run.status !== "running" || run.acceptance) return only()
  if (!run.halted) {
    if (run.heldBack.size > 0) return { events: [...run.heldBack].map(takenUp), effects: [] }
    const slotless = advanceSlotless(run, at)
    if (slotless) return slotless
    if (frontier.ready.size > 0) return { events: admit(run), effects: [] }
    if (isAcceptanceDue(run)) return slots > 0 && slotsWanted(run) > 0 ? only({ type: "dag.acceptance.began" }) : only()
    if (slots > 0 && slotsWanted(run) > 0) return start(run, nextToStart(run)!, at)
    if (counts.scheduled > 0) return only()
  }
  // Until nothing is in flight, a revive or a retry can still save what depends on a failure.
  if (countInFlight(run) > 0) return only()
  if (waitsOnlyForPeople(run)) return only({ type: "dag.run.paused", reason: "approval" })
  return counts.pending + counts.scheduled + counts.blocked > 0
    ? { events: skipTheRest(run, at), effects: [] }
    : only(settle(run))
}

/** Final acceptance counts as one. */
export function slotsInUse(run: RunState): number {
  return run.counts.running + (run.acceptance ? 1 : 0)
}

/** How many nodes would start now, if the engine had slots for them. */
export function slotsWanted(run: RunState): number {
  if (run.status !== "running" || run.halted || run.acceptance) return 0
  if (isAcceptanceDue(run)) return mayAccept(run) ? 1 : 0
  const free = concurrencyOf(run.spec) - run.counts.running
  if (free <= 0 || isHeldInOrder(run)) return 0
  return Math.min(
    free,
    run.frontier.startable((agent) => roomInSlots(run, agent)),
  )
}

/** How the run's work in flight holds a shared directory, and how its next piece would if it could start beside that. */
export function holdsOf(run: RunState): [inUse: Hold | undefined, wanted: Hold | undefined] {
  const { plan } = run.spec
  if (plan.workspace === "worktree") return [undefined, undefined]
  const holdOf = (node: NodeState): Hold => (isGated(plan, node.plan) ? "alone" : "shared")
  if (run.acceptance || (run.jobs.size > 0 && [...run.jobs.keys()].some((node) => holdOf(node) === "alone")))
    return ["alone", undefined]
  const inUse = run.counts.running > 0 ? "shared" : undefined
  if (run.status !== "running" || run.halted) return [inUse, undefined]
  const next = nextToStart(run) ?? run.frontier.ready.values().next().value
  const wanted = next ? holdOf(next) : mayAccept(run) ? "alone" : undefined
  return [inUse, inUse && wanted === "alone" ? undefined : wanted]
}

/** A pause for approval is only for want of anything else to do. */
export function isAboutToGoOn(run: RunState): boolean {
  return run.pauseReason === "approval" && !waitsOnlyForPeople(run)
}

function waitsOnlyForPeople({ approvals, halted, frontier, counts }: RunState): boolean {
  return approvals.size > 0 && !halted && frontier.ready.size + frontier.slotless.size + counts.scheduled === 0
}

function nextToStart(run: RunState): NodeState | undefined {
  return isHeldInOrder(run) ? undefined : run.frontier.next((agent) => roomInSlots(run, agent))
}

/** An Auto DAG request does one task at a time, so none overtakes a task that waits. */
function isHeldInOrder({ spec, counts }: RunState): boolean {
  return spec.autoDag !== undefined && counts.blocked > 0
}

function mayAccept(run: RunState): boolean {
  return isAcceptanceDue(run) && roomFor(run, agentAt(run.spec, run.spec.plan.finalJudgment?.route)) > 0
}

function isAcceptanceDue({ counts, spec }: RunState): boolean {
  return counts.completed === counts.total && needsAcceptance(spec.plan)
}

/** A job launches its agent itself, once its directory is ready. */
function start(run: RunState, node: NodeState, at: string): Decision {
  if (needsBinding(run, node)) return bind(run, node, at)
  const started = transition(node, "running", { kind: "started" })
  if (startsAsJob(run, node)) return only(started)
  const { events, effects } = launch(run, node, at)
  return { events: [...events, started], effects }
}

function announceWaves(run: RunState): NewEvent[] {
  const { waves } = topologyOf(run.graph)
  return [...run.frontier.finishedWaves]
    .toSorted((a, b) => a - b)
    .map((waveIndex) => ({ type: "dag.wave.completed", waveIndex, nodeIds: waves[waveIndex]!.nodeIds }))
}

/** Puts every ready node in the queue, whatever its wave. */
function admit(run: RunState): NewEvent[] {
  const { counts, frontier, graph, spec } = run
  const events: NewEvent[] = []
  const byWave = new Map<number, NodeId[]>()
  let queuePosition = counts.scheduled + counts.running - concurrencyOf(spec)
  for (const node of [...frontier.ready].toSorted((a, b) => a.position - b.position)) {
    queuePosition++
    events.push(
      transition(node, "scheduled", queuePosition > 0 ? { kind: "task_queued", queuePosition } : { kind: "scheduled" }),
    )
    const wave = graph.waveOf[node.position]!
    if (!byWave.get(wave)?.push(node.id)) byWave.set(wave, [node.id])
  }
  for (const [waveIndex, nodeIds] of byWave) events.push({ type: "dag.wave.started", waveIndex, nodeIds })
  return events
}

function skipTheRest(run: RunState, at: string): NewEvent[] {
  const { halted } = run
  return allNodes(run)
    .filter(({ state }) => !isTerminal(state))
    .map(
      (node) => concludeParent(node, at) ?? transition(node, "skipped", { kind: "skipped" }, halted ? { halted } : {}),
    )
}

function settle(run: RunState): NewEvent {
  const counts = { ...run.counts }
  if (counts.completed === counts.total && !needsAcceptance(run.spec.plan)) return { type: "dag.run.completed", counts }
  if (run.cancelling || counts.failed === 0)
    return { type: "dag.run.cancelled", counts, reason: run.cancelling?.reason }
  const waveOf = (node: NodeState): number => run.graph.waveOf[node.position]!
  const first = allNodes(run)
    .filter(({ state, children }) => state === "failed" && !children?.some((child) => child.state === "failed"))
    .reduce((a, b) => (waveOf(b) < waveOf(a) ? b : a))
  return { type: "dag.run.failed", counts, error: first.error! }
}
