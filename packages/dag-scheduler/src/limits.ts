/**
 * A usage limit is a wait. The agent is held until the reset, and then all its work goes on. With no reset to go by it
 * is held for a back-off, and then one launch probes; the others follow once that has succeeded, or has lasted a while.
 */
import {
  agentAt,
  agentLaunches,
  type AgentLimit,
  type Ending,
  type LimitWait,
  type NewEvent,
  type NodeState,
  type Route,
  type RunState,
  type UsageLimit,
  waitOf,
} from "@omo-dag/core"
import { type Decision, only, transition } from "./decision.ts"

const FIRST_BACKOFF_MS = 1000
const MAX_BACKOFF_MS = 15 * 60_000
/** A provider that keeps naming a reset which brings no relief is asked less and less often, down to this. */
const MAX_EXTRA_WAIT_MS = 60_000
const PROBE_MS = 60_000
const PATIENCE_MS = 24 * 60 * 60_000

/** What the end of a launch says of its agent's limit. */
export function noteLimit(
  run: RunState,
  agent: string,
  { limit, hasSucceeded }: { limit?: UsageLimit; hasSucceeded: boolean },
  at: string,
): NewEvent[] {
  const current = waitOf(run, agent)
  if (!limit) return hasSucceeded && run.limits.has(agent) && !current ? [released(agent, "recovered")] : []
  // Launches that were under way together meet the same limit, which counts once.
  const wait = waitFor(run, agent, limit, at)
  return wait === current ? [] : [{ type: "dag.agent.limited", ...wait }]
}

/** The wait that an agent is in, once it has met `limit`. */
export function waitFor(run: RunState, agent: string, { message, resetAt }: UsageLimit, at: string): LimitWait {
  const current = waitOf(run, agent)
  if (current && (!resetAt || (!current.isGuess && resetAt <= current.until))) return current
  const backoffMs = FIRST_BACKOFF_MS * 2 ** (run.limits.get(agent)?.waits ?? 0)
  const soonest = new Date(Date.parse(at) + Math.min(backoffMs, resetAt ? MAX_EXTRA_WAIT_MS : MAX_BACKOFF_MS))
  const until = soonest.toISOString()
  return resetAt
    ? { agent, message, until: resetAt > until ? resetAt : until }
    : { agent, message, until, isGuess: true }
}

export function block(node: NodeState, limit: LimitWait, ending: Ending): Decision {
  return only(transition(node, "blocked", { kind: "usage_limit" }, { ...ending, limit }))
}

/** A person's word that the limits of these nodes may be over. */
export function tryNow(run: RunState, nodes: NodeState[]): NewEvent[] {
  const agents = new Set(nodes.map(({ limit }) => limit!.agent))
  return [...agents].flatMap((agent) => (waitOf(run, agent) ? released(agent, "probing") : []))
}

export function advanceLimits(run: RunState, at: string): Decision | undefined {
  if (run.status !== "running" || run.cancelling) return undefined
  for (const [agent, limit] of run.limits) {
    if (Date.parse(at) < dueMsOf(run, limit)) continue
    const { phase, wait, isGivenUp } = limit
    if (phase === "probing") return only(released(agent, "open"))
    if (at >= wait.until) return only(released(agent, wait.isGuess ? "probing" : "open"))
    if (isGivenUp) return only(released(agent, "probing"))
    return only(
      isAwaited(run, agent) ? { type: "dag.run.paused", reason: "usage_limit" } : released(agent, "recovered"),
    )
  }
  for (const [agent, nodes] of run.limited) {
    if (nodes.size > 0 && !waitOf(run, agent))
      return { events: [...nodes].map((node) => transition(node, "pending", { kind: "unblocked" })), effects: [] }
  }
  return undefined
}

/** When `advanceLimits` next has something to do. */
export function nextLimitMs(run: RunState): number {
  return Math.min(...[...run.limits.values()].map((limit) => dueMsOf(run, limit)))
}

function dueMsOf(run: RunState, { wait, phase, since, waitedMs, isGivenUp }: AgentLimit): number {
  if (phase === "open") return Infinity
  if (phase === "waiting")
    return isGivenUp ? 0 : Math.min(Date.parse(wait.until), Date.parse(since) + PATIENCE_MS - waitedMs)
  const probes = agentLaunches(run).filter(({ agent }) => agent === wait.agent)
  return Math.max(Date.parse(since), Math.min(...probes.map(({ startedAt }) => Date.parse(startedAt)))) + PROBE_MS
}

function isAwaited({ limited, frontier, jobs, counts, spec }: RunState, agent: string): boolean {
  const isOwn = (route: Route | undefined): boolean => agentAt(spec, route)?.name === agent
  const isInJob = [...jobs.keys()].some(({ plan }) => isOwn(plan.route) || isOwn(plan.judgment?.route))
  const isFinalReviewer = counts.completed === counts.total && isOwn(spec.plan.finalJudgment?.route)
  return Boolean(limited.get(agent)?.size) || frontier.isQueuedFor(agent) || isInJob || isFinalReviewer
}

function released(agent: string, to: "probing" | "open" | "recovered"): NewEvent {
  return { type: "dag.agent.released", agent, to }
}
