/**
 * The way of one node from its slot to its completion, where its work is checked or has to land:
 *
 *   shared     identify → agent → capture →         checks → review
 *   worktree   prepare  → agent → capture → stack → checks → review → land
 *
 * Each function gives the job's next step, or undefined while it has to wait.
 */
import {
  agentAt,
  currentTask,
  type Ending,
  type Fault,
  firstUnpassed,
  type Job,
  MOST_WORKERS,
  type NodeState,
  type Output,
  quoteAll,
  roomFor,
  type RunState,
  treeBeforeWork,
  waitOf,
  workersOf,
} from "@omo-dag/core"
import { fail, fallShort, hasAttemptsLeft, misfitFault, succeed } from "../attempts.ts"
import { cancelled, type Decision, nodeError, only, transition } from "../decision.ts"
import { launch } from "../launch.ts"
import { block } from "../limits.ts"
import { BACK, basesOf, isFirstInQueue, knownWorktree, mustGiveWay } from "./landing-queue.ts"
import { abortOrder, order, orderCheck, orderReview, worktreeFor } from "./orders.ts"
import { commitMessage, feedbackOf, nodeReviewPrompt } from "./prompts.ts"

const MAX_CONFLICTS = 3
const REPAIRED =
  "This work was repaired by hand and then verified, so the agent's earlier reply no longer describes it."
const REPAIRED_OUTPUT: Output = { text: REPAIRED, bytes: REPAIRED.length }

type NodeJob = Job & { node: NodeState }

export function advanceJobs(run: RunState, at: string): Decision | undefined {
  if (run.jobs.size === 0) return undefined
  const bases = basesOf(run)
  for (const job of run.jobs.values()) {
    const next = advanceJob(run, job as NodeJob, bases.get(run.landingQueue.has(job) ? job : BACK), at)
    if (next) return next
  }
  return undefined
}

function advanceJob(run: RunState, job: NodeJob, base: string | undefined, at: string): Decision | undefined {
  const { node, outcome } = job
  if (job.order) {
    const { kind } = job.order.operation
    const isCommand = kind === "prepare" || kind === "check" || kind === "review"
    const isOutdated = base !== undefined && job.onto !== undefined && job.onto !== base
    return isCommand && (node.stopping || isOutdated) ? abortOrder(job) : undefined
  }
  if (!job.launched) return towardsLaunch(run, job, at)
  if (!outcome) return undefined

  // Whatever became of the attempt, its work is kept first.
  if (!job.work && !job.fault) return job.ground ? capture(run, job) : order(run, job, { kind: "identify" })
  const ending: Ending = { runStats: outcome.runStats }
  if (job.landed) return complete(node, ending)
  if (!job.work) return reject(run, job, job.fault!, at)
  const breach = job.ground && breachOf(run, job)
  // A later launch would take a commit or a change of branch for the state in which it found the checkout.
  if (breach?.code === "workspace_changed" && node.stopping?.cause !== "cancel") return reject(run, job, breach, at)
  if (outcome.kind !== "succeeded") return fallShort(run, node, outcome, ending, at)
  const unchecked: Ending = { ...ending, verifying: node.verifying ?? "unchanged" }
  if (node.stopping?.cause === "cancel")
    return only(cancelled(node, node.stopping.reason, at, breach ? ending : unchecked))
  if (node.inbox.length > 0) return succeed(node, [], ending)
  if (breach) return reject(run, job, breach, at)
  if (node.stopping) return only(transition(node, "pending", { kind: "interrupted" }, unchecked))
  if (run.tip !== undefined) return towardsLanding(run, job, base, at)
  if (job.fault) return reject(run, job, job.fault, at)
  return hasPassed(run, job) ? complete(node, ending) : examine(run, job)
}

function towardsLaunch(run: RunState, job: NodeJob, at: string): Decision | undefined {
  const { node, ground, fault } = job
  if (node.stopping?.cause === "cancel") return only(cancelled(node, node.stopping.reason, at))
  if (fault)
    return fault.code === "setup_failed"
      ? fail(node, nodeError(node, fault.code, fault.message, at), {})
      : reject(run, job, fault, at)
  const agent = agentAt(run.spec, node.plan.route)
  if (node.stopping || run.status !== "running" || run.halted || waitOf(run, agent?.name))
    return only(transition(node, "pending", { kind: "interrupted" }))
  if (ground) return roomFor(run, agent) > 0 ? launch(run, node, at, ground) : undefined
  if (run.tip === undefined) return order(run, job, { kind: "identify" })
  if (!run.isTipKnown) return locate(run, job)
  if (mustGiveWay(run, job)) return undefined

  const earlier = currentTask(node)
  const known = knownWorktree(node)
  if (known && [...run.jobs.values()].some((other) => other !== job && other.worktrees.agent === known))
    return undefined
  const carry = earlier?.work ? (earlier.landed ? undefined : earlier.work.commit) : node.correction?.commit
  return order(run, job, { kind: "prepare", worktree: known ?? worktreeFor(run, job, "agent"), tip: run.tip, carry })
}

/** One job looks for all. */
function locate(run: RunState, job: Job): Decision | undefined {
  const isUnderWay = [...run.jobs.values()].some((other) => other.order?.operation.kind === "locate")
  return isUnderWay ? undefined : order(run, job, { kind: "locate", tip: run.tip! })
}

function capture(run: RunState, job: NodeJob): Decision {
  const { node, ground, worktrees } = job
  const bounds = { writes: node.plan.writes, protect: node.plan.run ? undefined : run.spec.plan.protect }
  const { taskId } = currentTask(node)!
  return order(run, job, {
    kind: "capture",
    taskId,
    ground: ground!,
    bounds,
    worktree: worktrees.agent,
    tip: run.tip,
    earlier: node.trespass,
    ...(run.origin.temporal && job.outcome!.kind !== "succeeded" && { fellShort: true }),
  })
}

/** A rule that the work breaks, whatever its checks would say. */
function breachOf({ spec, tip }: RunState, { ground, work, unwatched, misfit }: Job): Fault | undefined {
  const [before, after] = [ground!.identity, work!.identity]
  if (tip === undefined && before.branch !== after.branch) {
    const message = `it left the checkout on ${after.branch || "a detached HEAD"}, and not on ${before.branch || "a detached HEAD"}`
    return { code: "workspace_changed", message, correctable: false }
  }
  if (tip === undefined && spec.plan.commitsAllowed === false && before.head !== after.head) {
    return {
      code: "workspace_changed",
      message: 'HEAD moved, and the plan says "commitsAllowed: false"',
      correctable: false,
    }
  }
  if (work!.trespass && unwatched && tip === undefined) {
    const message = `${quoteAll(work!.trespass.files)} changed, which it may not change; but the run had no owner, so another may have done it`
    return { code: "workspace_changed", message, correctable: false }
  }
  if (work!.dropped) {
    const message = `it left its conflict in ${quoteAll(work!.dropped)} alone, which would drop its own version`
    return { code: "merge_conflict", message, correctable: false }
  }
  if (work!.trespass) {
    const message = `it changed ${quoteAll(work!.trespass.files)}, which "writes" or "protect" forbids`
    return { code: "out_of_bounds", message, correctable: true }
  }
  if (work!.unresolved.length > 0) return conflict("it left conflict markers in", work!.unresolved)
  return misfit ? misfitFault(misfit) : undefined
}

function conflict(what: string, files: string[]): Fault {
  return { code: "merge_conflict", message: `${what} ${quoteAll(files)}`, correctable: true }
}

function towardsLanding(run: RunState, job: NodeJob, base: string | undefined, at: string): Decision | undefined {
  const { node, work, outcome, fault, conflicts } = job
  const ending: Ending = { runStats: outcome!.runStats }
  // Git's own failure is no verdict on a candidate, and would only come again.
  if (fault?.code === "landing_failed") return reject(run, job, fault, at)
  const hasNothingToShow = work!.from === work!.to && !node.verifying && !node.plan.checks && !node.plan.judgment
  if (hasNothingToShow) return complete(node, ending)
  if (!run.isTipKnown) return locate(run, job)
  if (base === undefined || mustGiveWay(run, job)) return undefined
  if (job.onto !== base) {
    // What has landed is part of the base already, so it merges to nothing.
    const ref = currentTask(node)!.landed ?? work!.ref!
    return order(run, job, { kind: "stack", ref, onto: base, message: commitMessage(run, node) })
  }

  const verdict = conflicts ? conflict("its change conflicts with the result branch in", conflicts) : fault
  if (!verdict && !hasPassed(run, job)) return examine(run, job)
  if (!isFirstInQueue(run, job)) return undefined
  if (verdict) return reject(run, job, verdict, at)
  return job.subject === base
    ? complete(node, ending)
    : order(run, job, { kind: "land", from: base, to: job.subject as string })
}

function hasPassed(run: RunState, { node: { plan }, subject, reviewed }: NodeJob): boolean {
  return !firstUnpassed(run, plan.checks, subject!) && (!plan.judgment || reviewed === true)
}

/** The next check, or else the review. The work waits for a reviewer that is full, and with no slot for a limited one. */
function examine(run: RunState, job: NodeJob): Decision | undefined {
  const { node } = job
  const { checks, judgment } = node.plan
  const check = firstUnpassed(run, checks, job.subject!)
  if (check) return orderCheck(run, job, check)
  const reviewer = agentAt(run.spec, judgment!.route)
  const wait = waitOf(run, reviewer?.name)
  if (wait) return block(node, wait, { runStats: job.outcome!.runStats, verifying: node.verifying ?? "unchanged" })
  if (roomFor(run, reviewer) === 0) return undefined
  const from = job.onto ?? treeBeforeWork(node) ?? run.origin.base ?? "HEAD"
  return orderReview(run, job, judgment!, nodeReviewPrompt(run, node, judgment!), from)
}

function complete(node: NodeState, ending: Ending): Decision {
  return succeed(
    node,
    [],
    node.verifying === "repaired" && !node.plan.output ? { ...ending, output: REPAIRED_OUTPUT } : ending,
  )
}

/** The work goes back to an agent while the node has attempts left, and otherwise the node fails. */
function reject(run: RunState, job: NodeJob, { code, message, correctable }: Fault, at: string): Decision {
  const { node } = job
  const error = nodeError(node, code, message, at)
  const ending: Ending = { runStats: job.outcome?.runStats }
  const isConflict = code === "merge_conflict"
  // A command cannot resolve a conflict, but one that is safe to run again can be run on the new tip.
  if (isConflict && node.plan.run && node.verifying !== "repaired") return fail(node, error, ending)
  const hasTurnsLeft = isConflict
    ? node.conflicts < MAX_CONFLICTS
    : run.spec.autoDag
      ? workersOf(node) < MOST_WORKERS
      : hasAttemptsLeft(node)
  if (correctable && hasTurnsLeft && !node.plan.run && node.verifying !== "repaired") {
    return only({ type: "dag.node.rejected", nodeId: node.id, error, feedback: feedbackOf(run, node, error) })
  }
  // Nothing was found wrong with such work, so a retry takes it up again from its checks.
  const isUnjudged = !correctable && (code === "landing_failed" || code === "judgment_failed" || code === "task_lost")
  const unjudged = isUnjudged && job.work ? (node.verifying ?? "unchanged") : undefined
  const verifying = code === "workspace_drifted" ? node.verifying : unjudged
  return only(transition(node, "failed", { kind: "failed" }, { ...ending, error, verifying }))
}
