import {
  type Activity,
  formatDuration,
  gist,
  type LimitWait,
  type NodeSnapshot,
  oneLine,
  plural,
  type Snapshot,
} from "@omo-dag/core"
import { failureLine, withoutEnvelope } from "./failures.ts"
import { activeMs, dayAndTime, dollarsOf, since, stopwatch } from "./figures.ts"

const SILENCE_MS = 2000
/** More than the widest terminal shows. A prompt or a label can be a thousand times that. */
export const DETAIL_CHARS = 400

/** Enough of a run's id to name it in a command. */
export function shortId(runId: string): string {
  return runId.slice(0, "dag_".length + 8)
}

export function names(ids: readonly string[], most = 8): string {
  const shown = ids.slice(0, most).map(oneLine).join(", ")
  return ids.length > most ? `${shown} and ${ids.length - most} more` : shown
}

/** That it waits, until when, and why. The time is local. */
export function limitWait({ agent, message, until, isGuess }: LimitWait, now = new Date().toISOString()): string {
  const when = `${dayAndTime(until, now)} (${until > now ? `in ${since(now, until)}` : "now past"})`
  return `waiting ${isGuess ? "to try again at" : "until"} ${when} for the usage limit of ${oneLine(agent)}: ${oneLine(withoutEnvelope(message))}`
}

/** What holds the run as a whole: a line for its budgets, and one for each agent that waits. */
export function restraints(snapshot: Snapshot): string[] {
  const { budget = {}, limits = [] } = snapshot
  const { timeMs, tokens, spentTokens, usd, spentUsd, unmetered } = budget
  const used = [
    timeMs && `${formatDuration(activeMs(snapshot))} of ${formatDuration(timeMs)}`,
    tokens && `${spentTokens} of ${tokens} tokens`,
    usd && dollarsOf(spentUsd!, usd),
  ].filter(Boolean)
  return [
    ...(used.length > 0 ? [`Budget used: ${used.join(", ")}.`] : []),
    ...(unmetered ? [oneLine(unmetered)] : []),
    ...limits.map((wait) => `Work is ${limitWait(wait)}`),
  ]
}

/** As it commonly is once it has been merged. That needs nobody. */
export function isBranchDeleted({ status, branch, drift }: Snapshot): boolean {
  return status === "completed" && branch !== undefined && drift?.actual === null
}

export function drifted({ branch, drift }: Snapshot): string {
  const what = branch ? `${branch} has ${drift!.actual ? "moved" : "gone"}` : "the workspace has changed"
  return `${what} since it was last checked`
}

export function completedIds({ nodes }: Snapshot): Set<string> {
  const ids = new Set<string>()
  for (const { id, state } of nodes) if (state === "completed") ids.add(id)
  return ids
}

/** Only an owner hears from the workers, so without one nobody knows how their attempts fare. */
export function isOutOfTouch({ temporal, status, leaseHolderPid }: Snapshot): boolean {
  return temporal !== undefined && status === "paused" && !leaseHolderPid
}

/** Whether a running node has yet to be taken by a worker on another machine. */
export function isQueued({ remote }: NodeSnapshot): boolean {
  return remote !== undefined && remote.worker === undefined
}

/** Why a node is where it is. `completed` holds the ids of the completed nodes. */
export function detail(node: NodeSnapshot, completed: Set<string>): string[] {
  const { state, error, blocked, dependsOn, lastActivityAt, label, phase, prompt, childCount, remote } = node
  const unmet = (): string =>
    names(
      dependsOn.filter((id) => !completed.has(id)),
      3,
    )
  const cause = (): string => failureLine(error!.message, DETAIL_CHARS)
  if (blocked?.reason === "approval") return [`asks: ${gist(prompt, DETAIL_CHARS)}`]
  if (state === "pending" && childCount) return [`waits for its ${plural(childCount, "item")}`]
  if (blocked?.reason === "usage_limit") return [limitWait(blocked)]
  if (blocked) return [`retries in ${since(new Date().toISOString(), blocked.until)} after: ${cause()}`]
  if (error) return [cause()]
  if (phase === "waiting") return ["waits to be taken up"]
  if (remote?.unserved) return [`waits for a worker: none polls the queue ${oneLine(remote.queue)}`]
  if (isQueued(node)) return [`waits for a free worker of the queue ${oneLine(remote!.queue)}`]
  if (phase && phase !== "working") return [phase]
  if (state === "scheduled") return ["waits for its turn"]
  if (state === "skipped") return [unmet() ? `needed ${unmet()}` : "the run had stopped"]
  if (state === "pending" && unmet()) return [`waits for ${unmet()}`]
  if (lastActivityAt && Date.now() - Date.parse(lastActivityAt) >= SILENCE_MS)
    return [`silent for ${since(lastActivityAt)}`]
  return label ? [gist(label, DETAIL_CHARS)] : []
}

/** What a working node last did. */
export function lastDeed(latest: Partial<Activity> | undefined): string {
  return oneLine((latest?.activity === "writing" && latest.lastAssistantLine) || (latest?.activity ?? ""))
}

/** Says nothing of a silence shorter than `patienceMs`. */
export function silence(node: NodeSnapshot, latest: Partial<Activity> | undefined, patienceMs: number): string {
  const heardAt = latest?.at ?? node.lastActivityAt
  return heardAt && Date.now() - Date.parse(heardAt) >= patienceMs ? `silent for ${stopwatch(heardAt)}` : ""
}
