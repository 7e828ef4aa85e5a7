import { joinWords, type NodeId, type NodeSnapshot, plural, raisedBudget, type Snapshot } from "@omo-dag/core"
import { spentBudgets } from "../text/figures.ts"
import { drifted, isBranchDeleted, shortId } from "../text/phrases.ts"
import { PAUSES } from "../text/states.ts"

/** Something that will not move until a person acts, and the one command that most likely moves it. */
export interface Need {
  kind: "failure" | "approval" | "cancelled" | "no_worker" | "no_server" | "acceptance" | "pause" | "drift"
  nodeId?: NodeId
  message: string
  command: string
}

/** A command that can be pasted into a shell, once its words in capitals are filled in. */
export interface Step {
  command: string
  purpose: string
}

/** A command about a run that can be pasted into a shell. */
export function dagCommand(verb: string, runId: string, ...words: string[]): string {
  const guarded = words.some((word) => word.startsWith("-")) ? ["--", ...words] : words
  return joinWords(["dag", verb, shortId(runId), ...guarded])
}

/** `totals` are new budgets, such as `usd=80`. */
export function resumeCommand(runId: string, totals: string[]): string {
  return [dagCommand("resume", runId), ...totals.map((total) => `--budget ${total}`)].join(" ")
}

export function needsOf(snapshot: Snapshot): Need[] {
  const { runId, nodes, status } = snapshot
  const failedParents = new Set(nodes.flatMap(({ state, parentId }) => (state === "failed" && parentId) || []))
  const ofNodes = nodes.flatMap((node) =>
    failedParents.has(node.id) || (status === "cancelled" && node.state === "cancelled")
      ? []
      : (needOf(runId, node) ?? []),
  )
  const queues = new Set<string>()
  const isFirst = ({ kind, command }: Need): boolean =>
    kind !== "no_worker" || (!queues.has(command) && !!queues.add(command))
  return [...ofNodes, ...runNeeds(snapshot)].filter(isFirst)
}

export function needOf(
  runId: string,
  { id: nodeId, state, error, blocked, prompt, remote }: NodeSnapshot,
): Need | undefined {
  if (blocked?.reason === "approval")
    return { kind: "approval", nodeId, message: prompt, command: dagCommand("approve", runId, nodeId) }
  if (remote?.unserved) return { ...workerNeed(remote.address, remote.queue), nodeId }
  if (state !== "failed" && state !== "cancelled") return undefined
  // The same data would only fail again.
  const command =
    error!.code === "invalid_data" ? dagCommand("amend", runId, "PLAN") : dagCommand("retry", runId, nodeId)
  return { kind: state === "failed" ? "failure" : "cancelled", nodeId, message: error!.message, command }
}

/** The command that shows most about a node's failure. */
export function lookAt(runId: string, { id, error }: NodeSnapshot): Step {
  const look = (verb: string, purpose: string): Step => ({ command: dagCommand(verb, runId, id), purpose })
  if (error?.code === "check_failed" || error?.code === "judgment_failed") return look("checks", "read what was found")
  return error?.code === "out_of_bounds" ? look("diff", "see the rejected work") : look("logs", "read its transcript")
}

function workerNeed(address: string, queue: string): Need {
  const command = joinWords(["dag", "worker", "--temporal", address, "--queue", queue])
  return { kind: "no_worker", message: `no worker is polling the queue ${queue}`, command }
}

function temporalNeeds({ address, unreachable, unservedQueues = [] }: NonNullable<Snapshot["temporal"]>): Need[] {
  if (unreachable === undefined) return unservedQueues.map((queue) => workerNeed(address, queue))
  const message = `the Temporal server at ${address} cannot be reached, and the run waits for it: ${unreachable}`
  const command = joinWords(["temporal", "operator", "cluster", "health", "--address", address])
  return [{ kind: "no_server", message, command }]
}

/** What the run as a whole needs. */
export function runNeeds(snapshot: Snapshot): Need[] {
  const { runId, status, pause, counts, error, budget, drift, temporal } = snapshot
  const needs = temporal ? temporalNeeds(temporal) : []
  if (counts.completed === counts.total && (status === "failed" || status === "cancelled")) {
    const command =
      error?.code === "check_failed"
        ? dagCommand("amend", runId, "PLAN")
        : dagCommand(error?.code === "judgment_failed" ? "approve" : "finalize", runId)
    needs.push({ kind: "acceptance", message: error?.message ?? "its final checks were cancelled", command })
  } else if (status === "cancelled" && counts.cancelled > 0) {
    const message = `${plural(counts.cancelled + counts.skipped, "node")} did not finish, since the run was cancelled`
    needs.push({ kind: "cancelled", message, command: dagCommand("retry", runId) })
  }
  if (pause && pause.reason !== "approval") {
    const message = (pause.reason === "budget" && budget?.unmetered) || `the run is paused (${PAUSES[pause.reason]})`
    const spent = { time: budget?.spentMs, tokens: budget?.spentTokens, usd: budget?.spentUsd }
    const totals = spentBudgets(budget).map((unit) => raisedBudget(unit, spent[unit]!))
    needs.push({ kind: "pause", message, command: resumeCommand(runId, totals) })
  }
  if (drift && !isBranchDeleted(snapshot)) {
    const command = dagCommand(drift.actual && counts.completed === counts.total ? "finalize" : "audit", runId)
    needs.push({ kind: "drift", message: drifted(snapshot), command })
  }
  return needs
}
