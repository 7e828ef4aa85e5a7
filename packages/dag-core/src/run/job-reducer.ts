import type { TaskId } from "../ids.ts"
import {
  type Ground,
  isSameIdentity,
  type Mishap,
  type Operation,
  type OperationResult,
  type Operations,
  type Work,
} from "../workspace.ts"
import { addStats } from "../launch.ts"
import { driftFault } from "./auto-dag.ts"
import type { EventOf, JobEvent, StoredEvent } from "./events.ts"
import { finalLists, firstUnpassed, isMishap, type Job, passKey } from "./job.ts"
import { chargeEnd } from "./spending.ts"
import { currentTask, type NodeState, type RunState } from "./state.ts"

const MAX_LOST_OPERATIONS = 3

export function newJob(startedAt: string, owner: Pick<Job, "node" | "lane">): Job {
  return { ...owner, startedAt, worktrees: {}, lost: 0 }
}

/** A job that only checks work which is already there begins as if its agent had just succeeded. */
export function beginJob(run: RunState, node: NodeState, { seq, at }: StoredEvent): void {
  const job = newJob(at, { node })
  run.jobs.set(node, job)
  if (!node.verifying) return
  // Work that was done wholly by hand has no launch to hold its output, so it gets the record of one.
  if (!currentTask(node)) {
    const taskId = `${run.runId}.by-hand-${seq}` as TaskId
    const { execAttempt } = node
    node.tasks.push({ taskId, driver: "command", conversation: taskId, execAttempt, seq, startedAt: at, endedAt: at })
  }
  const { work } = currentTask(node)!
  Object.assign(job, { launched: true, outcome: { kind: "succeeded" } })
  if (work?.commit) job.work = work
}

export function endJob(run: RunState, node: NodeState): Job | undefined {
  const job = run.jobs.get(node)
  run.jobs.delete(node)
  if (job) run.landingQueue.delete(job)
  return job
}

export function jobOf(run: RunState, { nodeId, finalLane: lane }: JobEvent): Job | undefined {
  if (nodeId !== undefined) return run.jobs.get(run.byId.get(nodeId)!)
  return lane === undefined ? run.acceptance?.lead : run.acceptance?.lanes.get(lane)
}

export function applyToJob(run: RunState, event: JobEvent & StoredEvent): void {
  const job = jobOf(run, event) ?? openLane(run, event)
  switch (event.type) {
    case "dag.workspace.began":
      return began(run, job, event)
    case "dag.workspace.stopping":
      job.order!.stopping = true
      return
    case "dag.workspace.ended":
      ended(run, job, job.order!.operation, event.result)
      break
    case "dag.evidence.added":
      chargeEnd(run, event.orderId, event.evidence.runStats)
      observed(run, job, event)
  }
  job.order = undefined
  if (job.lane !== undefined) closeFinishedLanes(run)
}

function openLane({ acceptance }: RunState, { finalLane: lane, at }: JobEvent & StoredEvent): Job {
  const job = { ...newJob(at, { lane }), subject: acceptance!.lead.subject }
  acceptance!.lanes.set(lane!, job)
  acceptance!.nextLane = lane! + 1
  return job
}

function began(run: RunState, job: Job, { orderId, operation, at }: EventOf<"dag.workspace.began">): void {
  const agent = operation.kind === "review" ? run.spec.agents[operation.route]?.name : undefined
  job.order = { id: orderId, operation, agent, startedAt: at }
  run.launchCount++
  if (operation.kind === "prepare") job.worktrees.agent = operation.worktree
  if (operation.kind === "stack") {
    job.onto = job.subject = job.conflicts = job.fault = job.reviewed = undefined
    run.landingQueue.add(job)
  }
  if ("seat" in operation && operation.seat) {
    job.worktrees[operation.kind === "check" ? "check" : "agent"] = operation.seat.worktree
    run.seats.set(operation.seat.worktree, operation.seat.commit)
  }
}

function ended(run: RunState, job: Job, operation: Operation, result: OperationResult): void {
  const runStats = "runStats" in result ? result.runStats : undefined
  chargeEnd(run, job.order!.id, runStats)
  if (runStats && job.node) job.node.cutShortStats = addStats(job.node.cutShortStats, runStats)
  // The user may have put commits on the branch, which the next look takes up.
  if (isMishap(result) && operation.kind === "land") run.isTipKnown = false
  if (isMishap(result)) return suffered(job, operation, result)
  switch (operation.kind) {
    case "locate":
      run.tip = (result as Operations["locate"]["result"]).tip
      run.isTipKnown = true
      if (!job.node) job.subject = run.tip
      return
    case "identify":
      job.ground = result as Ground
      job.subject = job.ground.identity
      job.fault ??= driftFault(run, job.ground.identity)
      return
    case "prepare":
      job.ground = result as Ground
      return
    case "capture":
      return captured(run, job, result as Work)
    case "stack": {
      const stacked = result as Operations["stack"]["result"]
      job.onto = operation.onto
      if ("commit" in stacked) job.subject = stacked.commit
      else job.conflicts = stacked.conflicts
      return
    }
    case "land":
      run.tip = operation.to
      job.landed = true
      job.node!.correction = undefined
      currentTask(job.node!)!.landed = operation.to
      run.landings.push({ nodeId: job.node!.id, commit: operation.to, checks: job.node!.plan.checks ?? [] })
      return void run.landingQueue.delete(job)
    default:
  }
}

function captured(run: RunState, job: Job, work: Work): void {
  const node = job.node!
  job.work = work
  if (!node.verifying) Object.assign(currentTask(node)!, { work, worktree: job.worktrees.agent })
  if (work.commit) return
  job.subject = work.identity
  if (!job.unwatched) node.trespass = work.trespass
  run.expected &&= work.identity
}

function suffered(job: Job, { kind }: Operation, mishap: Mishap): void {
  if (mishap.mishap === "setup_failed") {
    // On a candidate, what broke `setup` may well be the work.
    job.fault = { code: "setup_failed", message: mishap.message, correctable: kind !== "prepare" }
  } else if (mishap.mishap === "git_failed") {
    const isLanding = typeof job.subject !== "object" && kind !== "prepare" && kind !== "capture" && kind !== "identify"
    job.fault = { code: isLanding ? "landing_failed" : "git_failed", message: mishap.message, correctable: false }
  } else if (mishap.mishap === "lost" && ++job.lost > MAX_LOST_OPERATIONS) {
    job.fault = { code: "task_lost", message: `its ${kind} step was lost ${job.lost} times`, correctable: false }
  }
}

function observed(run: RunState, job: Job, { evidence }: EventOf<"dag.evidence.added">): void {
  if (job.node) job.node.evidence = [...job.node.evidence, evidence]
  else run.finalEvidence.push(evidence)
  if (typeof job.subject === "object") {
    // Someone may have edited the directory since the last step. Passes from before that then count for nothing.
    const lead = job.node ? job : run.acceptance!.lead
    if (!isSameIdentity(job.subject, evidence.workspace)) lead.reviewed = undefined
    job.subject = lead.subject = evidence.workspace
  }
  job.fault = evidence.fault
  if (!evidence.passed) return
  if (evidence.criterion === undefined) run.passes.add(passKey(evidence, job.subject!))
  else job.reviewed = true
}

/** A pass in one lane may finish another, which has the same check. */
function closeFinishedLanes(run: RunState): void {
  const { lanes } = run.acceptance!
  const lists = finalLists(run)
  for (const [lane, { order, fault, subject }] of lanes) {
    if (!order && !fault && !firstUnpassed(run, lists[lane]?.checks, subject!)) lanes.delete(lane)
  }
}
