import { stopClock } from "./budget.ts"
import type { EventOf } from "./events.ts"
import type { NodeState, RunState } from "./state.ts"

/** An agent that has met a usage limit, and is not launched before `until`. */
export interface LimitWait {
  agent: string
  /** In the provider's words. */
  message: string
  until: string
  /** Set if the provider named no time, so that `until` is only the next try. */
  isGuess?: true
}

/** It lasts from an agent's first limit until the agent next succeeds. */
export interface AgentLimit {
  wait: LimitWait
  /** How many launches it may have: none, one, or all. */
  phase: "waiting" | "probing" | "open"
  /** When the phase began. */
  since: string
  /** How many waits are over, and how long they took. */
  waits: number
  waitedMs: number
  /** Set once the run has paused for it. */
  isGivenUp?: true
}

export function waitOf({ limits }: RunState, agent: string | undefined): LimitWait | undefined {
  const limit = agent === undefined ? undefined : limits.get(agent)
  return limit?.phase === "waiting" ? limit.wait : undefined
}

export function waitsOf(run: RunState): LimitWait[] {
  return [...run.limits.keys()].flatMap((agent) => waitOf(run, agent) ?? [])
}

export function agentLimited(run: RunState, event: EventOf<"dag.agent.limited">): void {
  const { agent, message, until, isGuess, at } = event
  const wait = { agent, message, until, ...(isGuess && { isGuess }) }
  const limit = run.limits.get(agent)
  if (limit?.phase === "waiting") limit.wait = wait
  else run.limits.set(agent, { waits: 0, waitedMs: 0, ...limit, wait, phase: "waiting", since: at })
}

export function agentReleased(run: RunState, { agent, to, at }: EventOf<"dag.agent.released">): void {
  if (to === "recovered") return void run.limits.delete(agent)
  const { wait, phase, since, isGivenUp, ...past } = run.limits.get(agent)!
  if (phase === "waiting") {
    past.waits++
    past.waitedMs += Math.min(Date.parse(at), Date.parse(wait.until)) - Date.parse(since)
  }
  run.limits.set(agent, { ...(isGivenUp ? { waits: 0, waitedMs: 0 } : past), wait, phase: to, since: at })
}

export function giveUpWaiting({ limits }: RunState): void {
  for (const limit of limits.values()) if (limit.phase === "waiting") limit.isGivenUp = true
}

export function setNodeLimit({ limited }: RunState, node: NodeState, limit: LimitWait | undefined): void {
  if (node.limit) limited.get(node.limit.agent)!.delete(node)
  if (limit) limited.set(limit.agent, (limited.get(limit.agent) ?? new Set()).add(node))
  node.limit = limit
  if (limit) node.hasWaited = true
}

/** A run that does nothing but wait for a limit uses none of its time. */
export function keepClock(run: RunState, at: string): void {
  if (run.status !== "running") return
  if (run.limits.size > 0 && run.counts.running === 0 && !run.acceptance && waitsOf(run).length > 0) stopClock(run, at)
  else run.activeSince ??= at
}
