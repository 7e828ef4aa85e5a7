import {
  allJobs,
  budgetLeftMs,
  type Check,
  type Effect,
  type Job,
  type JobEvent,
  type Judgment,
  type Operation,
  routeKey,
  type RunState,
  type Seat,
  type TaskId,
  taskIdOf,
  type WorktreeName,
} from "@omo-dag/core"
import type { Decision } from "../decision.ts"

/** A job, or a lane of final acceptance that is about to open. */
type Issuer = Pick<Job, "node" | "lane" | "worktrees" | "subject">

/** How an event names its job. */
export function addressOf({ node, lane }: Issuer): Pick<JobEvent, "nodeId" | "finalLane"> {
  return { nodeId: node?.id, finalLane: lane }
}

export function order(run: RunState, job: Issuer, operation: Operation): Decision {
  const orderId = taskIdOf(run.runId, run.launchCount + 1)
  return {
    events: [{ type: "dag.workspace.began", orderId, ...addressOf(job), operation }],
    effects: [perform(run, job, orderId, operation)],
  }
}

/** Undefined if the job has no order, or has been told already. */
export function abortOrder(job: Job): Decision | undefined {
  if (!job.order || job.order.stopping) return undefined
  const orderId = job.order.id
  return {
    events: [{ type: "dag.workspace.stopping", orderId, ...addressOf(job) }],
    effects: [{ type: "abort", orderId }],
  }
}

/** For a new owner: the same order again, which adopts any command that the last one had launched for it. */
export function repeatOrder(run: RunState, job: Job): Effect[] {
  if (!job.order) return []
  const { id, operation, stopping } = job.order
  return [perform(run, job, id, operation), ...(stopping ? [{ type: "abort" as const, orderId: id }] : [])]
}

export function orderCheck(run: RunState, job: Issuer, check: Check): Decision {
  return order(run, job, { kind: "check", check, seat: seatFor(run, job, "check") })
}

/** A reviewer is an agent, so it stays out of the worktrees in which checks run. */
export function orderReview(run: RunState, job: Issuer, { route }: Judgment, prompt: string, from: string): Decision {
  const to = typeof job.subject === "object" ? job.subject.tree : job.subject!
  return order(run, job, {
    kind: "review",
    route: routeKey(route),
    prompt,
    change: [from, to],
    seat: seatFor(run, job, "agent"),
  })
}

/** The job's own worktree of that pool, or else the first that is free. So disk use follows the slots. */
export function worktreeFor(run: RunState, job: Issuer, pool: "agent" | "check"): WorktreeName {
  const own = job.worktrees[pool]
  if (own) return own
  const taken = new Set([...allJobs(run).map(({ worktrees }) => worktrees[pool]), ...run.reservations.values()])
  // One that is at this commit already needs no `setup`, and holds what earlier checks built there.
  for (const [name, commit] of run.seats)
    if (commit === job.subject && name.startsWith(pool) && !taken.has(name)) return name
  for (let number = 1; ; number++) if (!taken.has(`${pool}-${number}`)) return `${pool}-${number}`
}

function seatFor(run: RunState, job: Issuer, pool: "agent" | "check"): Seat | undefined {
  return typeof job.subject === "string" ? { worktree: worktreeFor(run, job, pool), commit: job.subject } : undefined
}

function perform(run: RunState, { node }: Issuer, id: TaskId, operation: Operation): Effect {
  const { spec } = run
  const reviewer = operation.kind === "review" ? spec.agents[operation.route] : undefined
  const budgetMs = reviewer ? budgetLeftMs(run, run.updatedAt) : Infinity
  return {
    type: "perform",
    order: {
      id,
      operation,
      nodeId: node?.id,
      setup: spec.plan.setup ?? [],
      reviewer,
      ...(budgetMs < Infinity && { budgetMs }),
    },
  }
}
