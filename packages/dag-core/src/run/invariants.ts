import { taskIdOf } from "../ids.ts"
import { roomFor } from "./agent-load.ts"
import type { EventOf, JobEvent, StoredEvent } from "./events.ts"
import { withChildren } from "./fan-out.ts"
import { jobOf } from "./job-reducer.ts"
import { firstUnpassed, needsAcceptance, startsAsJob, passesFinalChecks, type Job } from "./job.ts"
import { agentAt, concurrencyOf } from "./spec.ts"
import { countInFlight, currentTask, isInFlight, type NodeState, type RunState } from "./state.ts"
import { isTerminal, NODE_STATUSES, type NodeStatus } from "./vocabulary.ts"

const MOVES: Record<NodeStatus, NodeStatus[]> = {
  pending: ["scheduled", "blocked", "failed", "skipped", "cancelled"],
  scheduled: ["running", "failed", "pending", "cancelled", "skipped"],
  running: ["completed", "failed", "cancelled", "blocked", "pending"],
  blocked: ["pending", "completed", "failed", "skipped", "cancelled"],
  completed: ["pending"],
  failed: ["pending"],
  cancelled: ["pending"],
  skipped: ["pending"],
}

/**
 * The rule that `event` would break as the next event of `run`, if any. The reducer asks this of every event: in the
 * owner before it is written, and in every reader after.
 */
export function violationOf(run: RunState, event: StoredEvent): string | undefined {
  if (event.seq !== run.lastSeq + 1) return `seq ${event.seq} follows seq ${run.lastSeq}`
  switch (event.type) {
    case "dag.run.created":
      return "the run was created twice"
    case "dag.run.started":
      return run.startedAt || isTerminal(run.status) ? "the run started twice" : undefined
    case "dag.run.resumed":
      if (run.status === "running") return "a running run was resumed"
      return event.generation === run.generation + 1 ? undefined : `generation ${event.generation} is out of turn`
    case "dag.definition.amended": {
      const disturbed = [...event.invalidatedNodeIds, ...event.removedNodeIds]
      const busy = disturbed.find((id) => withChildren(run.byId.get(id)!).some(isInFlight))
      if (busy) return `node ${busy} was amended in flight`
      return isTerminal(run.status) && disturbed.length + event.addedNodeIds.length > 0
        ? "a settled run's nodes were amended"
        : undefined
    }
    case "dag.diagnostic.added":
    case "dag.run.intervened":
      return undefined
    default:
      return isTerminal(run.status) ? `${event.type} came after the run had settled` : violationWhileOpen(run, event)
  }
}

function violationWhileOpen(run: RunState, event: StoredEvent): string | undefined {
  if (event.type === "dag.wave.completed") {
    return run.frontier.finishedWaves.has(event.waveIndex) ? undefined : `wave ${event.waveIndex} completed out of turn`
  }
  if ("counts" in event) {
    const { counts } = run
    const unfinished = counts.pending + counts.blocked + counts.scheduled + counts.running
    if (unfinished > 0) return `the run settled with ${unfinished} of its nodes unfinished`
    if (NODE_STATUSES.some((state) => event.counts[state] !== counts[state])) return "the run settled with wrong counts"
    if (event.type !== "dag.run.completed") return undefined
    if (counts.completed < counts.total) return "the run completed, though not every node did"
    const isChecked =
      !needsAcceptance(run.spec.plan) || (event.accepted && passesFinalChecks(run, event.accepted.subject))
    return isChecked ? undefined : "the run completed, though its checks have not passed on the final tree"
  }
  if ("orderId" in event) return jobViolation(run, event)
  if (!("nodeId" in event)) return undefined
  const node = run.byId.get(event.nodeId)
  const fault = node ? nodeViolation(run, node, event) : "is not in the plan"
  return fault && `node ${event.nodeId} ${fault}`
}

function jobViolation(run: RunState, event: JobEvent): string | undefined {
  const job = jobOf(run, event)
  if (event.type !== "dag.workspace.began")
    return job?.order?.id === event.orderId ? undefined : `${event.orderId} is not in flight`
  if (job ? job.order : event.finalLane === undefined || !run.acceptance) return `${event.orderId} began out of turn`
  if (event.orderId !== taskIdOf(run.runId, run.launchCount + 1)) return `${event.orderId} began under a wrong id`
  const { operation } = event
  if (operation.kind === "review" && roomFor(run, run.spec.agents[operation.route]) === 0)
    return `${event.orderId} began while its reviewer had no room`
  if (operation.kind !== "land") return undefined
  const isSound =
    operation.from === run.tip && operation.from === job!.onto && operation.to === job!.subject && isVerified(run, job!)
  return isSound ? undefined : `node ${event.nodeId} was landed without passing on that tree`
}

function isVerified(run: RunState, { node, subject, reviewed, fault }: Job): boolean {
  const { checks, judgment } = node!.plan
  return (
    !fault &&
    (!judgment || reviewed === true) &&
    (!checks || (subject !== undefined && !firstUnpassed(run, checks, subject)))
  )
}

function nodeViolation(run: RunState, node: NodeState, event: StoredEvent): string | undefined {
  switch (event.type) {
    case "dag.node.transitioned":
      return moveViolation(run, node, event)
    case "dag.node.task-attached":
      if ((node.state !== "scheduled" && !run.jobs.get(node)?.ground) || hasLiveTask(node))
        return `was launched while ${node.state}`
      if (run.status !== "running" || run.cancelling) return "was launched while the run was not running"
      if (!run.frontier.isUnblocked(node)) return "was launched before its dependencies had completed"
      if (!node.children && roomFor(run, agentAt(run.spec, node.plan.route)) === 0)
        return "was launched while its agent had no room"
      if (node.state === "scheduled" && !hasFreeSlot(run)) return "was launched without a slot"
      return event.taskId === taskIdOf(run.runId, run.launchCount + 1) ? undefined : "was launched under a wrong id"
    case "dag.node.stopping":
      return node.state === "running" ? undefined : "was stopped while not running"
    case "dag.node.task-ended":
      return run.running.get(event.taskId) === node && run.jobs.has(node)
        ? undefined
        : "ended a launch that was not live"
    case "dag.node.rejected":
      return run.jobs.get(node)?.outcome ? undefined : "had no work to reject"
    case "dag.node.reused":
      return node.state === "completed" && currentTask(node)?.taskId === event.taskId ? undefined : "has no such result"
    case "dag.node.retried":
      return node.state === "blocked" || (isTerminal(node.state) && node.state !== "completed")
        ? undefined
        : `was retried while ${node.state}`
    default:
      return undefined
  }
}

function moveViolation(
  run: RunState,
  node: NodeState,
  { from, to, halted }: EventOf<"dag.node.transitioned">,
): string | undefined {
  if (from !== node.state) return `moved from ${from}, though it was ${node.state}`
  if (!MOVES[from].includes(to)) return `moved from ${from} to ${to}`
  const isAnswer = from === "blocked" && to !== "pending" && to !== "cancelled"
  if ((isAnswer || (from === "pending" && to === "blocked")) && !node.plan.approval)
    return `moved from ${from} to ${to}`
  if (from === "pending" && to === "failed" && !node.plan.approval && !node.plan.forEach)
    return `moved from ${from} to ${to}`
  if (to === "running" && !hasLiveTask(node) && !startsAsJob(run, node)) return "ran without a launch"
  if (to === "running" && !hasFreeSlot(run)) return "was launched without a slot"
  const job = run.jobs.get(node)
  if (job?.order) return "moved while a step of its own was in flight"
  if (job && to === "completed" && !isVerified(run, job)) return "completed without passing its checks"
  if (to === "scheduled" && !run.frontier.isUnblocked(node))
    return "was scheduled before its dependencies had completed"
  if (to === "skipped" && run.frontier.isUnblocked(node) && !(halted && run.halted))
    return "was skipped, though its dependencies had completed"
  if (to === "skipped" && countInFlight(run) > 0) return "was skipped while work was in flight"
  return undefined
}

function hasLiveTask({ tasks }: NodeState): boolean {
  return tasks.length > 0 && tasks.at(-1)!.endedAt === undefined
}

function hasFreeSlot({ counts, spec }: RunState): boolean {
  return counts.running < concurrencyOf(spec)
}
