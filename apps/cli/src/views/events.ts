import type { NodeStatus, OverflowEvent, RunEvent } from "@omo-dag/engine"
import { dagCommand, DETAIL_CHARS, failureLine, limitWait, PAUSES, tally } from "@omo-dag/engine/text"
import { evidenceName } from "./acceptance.ts"
import { effort, mark, names, oneLine, paint, since, spending, statusWord } from "./text.ts"

export type News = RunEvent | OverflowEvent

/** More lines at once than anyone reads only cost the owner its time. */
const MOST_NEWS = 12
const ENDINGS = ["completed", "failed", "cancelled", "skipped"] as const

export function describeEvent(event: News): string {
  return `${String(event.seq).padStart(4)}  ${event.at}  ${event.type}  ${oneLine(particulars(event))}`.trimEnd()
}

/** A line of a run's progress, for the events that someone watching cares about. */
export function describeNews(event: News): string | undefined {
  switch (event.type) {
    case "dag.node.transitioned": {
      const { nodeId, from, to, error, runStats, until, at } = event
      if (event.reason.kind === "awaiting_approval")
        return `${mark(to)} ${oneLine(nodeId)} waits for an approval: ${oneLine(dagCommand("approve", event.runId, nodeId))}`
      if (event.feedback)
        return `${mark("blocked")} ${oneLine(nodeId)} goes back to its agent: its reply does not fit "output"`
      // With no figures, it only gave up its slot before a launch.
      if (to === "scheduled" || (to === "pending" && (from !== "running" || !runStats))) return undefined
      if (event.limit) return `${mark(to)} ${oneLine(nodeId)} is ${limitWait(event.limit, at)}`
      const verb = to === "running" ? "started" : to === "pending" ? "stopped" : until ? "failed" : statusWord(to)
      const figures = runStats ? paint("dim", ` (${effort(runStats)})`) : ""
      const sequel = to === "pending" ? ", and will continue" : until ? `, and retries in ${since(at, until)}` : ""
      const cause = error ? `: ${failureLine(error.message, DETAIL_CHARS)}` : ""
      return `${mark(to)} ${oneLine(nodeId)} ${verb}${figures}${sequel}${cause}`
    }
    case "dag.agent.limited":
      return `${mark("blocked")} ${oneLine(event.agent)} starts nothing for ${since(event.at, event.until)}: it has met a usage limit`
    case "dag.agent.released":
      return event.to === "recovered"
        ? undefined
        : `→ ${oneLine(event.agent)} ${event.to === "open" ? "goes on" : "tries again"}`
    case "dag.run.paused":
      return `${mark("paused")} paused${event.reason ? ` (${PAUSES[event.reason]})` : ""}: nothing new starts`
    case "dag.run.resumed":
      return "→ the run goes on"
    case "dag.node.rejected":
      return `${mark("blocked")} ${oneLine(event.nodeId)} goes back to its agent: ${failureLine(event.error.message, DETAIL_CHARS)}`
    case "dag.acceptance.began":
      return "→ checking the final tree"
    case "dag.node.steered":
      return `→ ${oneLine(event.nodeId)} was sent a message`
    case "dag.definition.amended":
      return "→ the plan was amended"
    default:
      return undefined
  }
}

/** The news of one frame, above a panel that shows what has started. In a rush, nodes that ended alike share a line. */
export function digestNews(events: News[]): string[] {
  const stateOf = (event: News): NodeStatus | undefined =>
    event.type === "dag.node.transitioned" ? event.to : undefined
  const rushes = ENDINGS.map((state) => ({ state, alike: events.filter((event) => stateOf(event) === state) })).filter(
    ({ alike }) => alike.length > MOST_NEWS,
  )
  const leftOut: unknown[] = ["running", ...rushes.map(({ state }) => state)]
  return [
    ...rushes.map(({ state, alike }) => {
      const ids = alike.flatMap((event) => ("nodeId" in event && event.nodeId) || [])
      return `${mark(state)} ${ids.length} nodes ${statusWord(state)}${paint("dim", `: ${names(ids, 3)}`)}`
    }),
    ...events.flatMap((event) => (leftOut.includes(stateOf(event)) ? [] : (describeNews(event) ?? []))),
  ]
}

function particulars(event: News): string {
  switch (event.type) {
    case "dag.run.created":
      return `${event.runKey}, ${event.nodeCount} nodes`
    case "dag.run.started":
    case "dag.run.resumed":
      return `generation ${event.generation}`
    case "dag.run.paused":
    case "dag.run.cancelling":
      return event.reason ?? ""
    case "dag.wave.started":
    case "dag.wave.completed":
      return `${event.waveIndex}: ${names(event.nodeIds)}`
    case "dag.node.transitioned":
      return `${event.nodeId}: ${event.from} → ${event.to} (${event.error?.message ?? event.reason.kind})`
    case "dag.node.task-attached":
      return `${event.nodeId}: attempt ${event.attempt}`
    case "dag.node.steered":
      return `${event.nodeId}: ${event.delivery}`
    case "dag.definition.amended":
      return names([...event.addedNodeIds, ...event.invalidatedNodeIds, ...event.removedNodeIds])
    case "dag.workspace.began":
      return `${event.nodeId ?? "final"}: ${event.operation.kind}`
    case "dag.workspace.ended":
      return `${event.nodeId ?? "final"}: ${event.kind}${"mishap" in event.result ? ` (${event.result.mishap})` : ""}`
    case "dag.evidence.added":
      return `${event.nodeId ?? "final"}: ${evidenceName(event.evidence)} ${event.evidence.passed ? "passed" : "failed"}`
    case "dag.node.rejected":
      return `${event.nodeId}: ${event.error.message}`
    case "dag.agent.limited":
      return limitWait(event, event.at)
    case "dag.agent.released":
      return `${event.agent}: ${event.to}`
    case "dag.budget.charged":
      return spending({ total_tokens: event.tokens, cost_usd: event.usd }).join(", ")
    case "dag.budget.unmetered":
      return event.message
    case "dag.diagnostic.added":
      return event.diagnostic.message
    default:
      return "counts" in event ? tally(event.counts) : "nodeId" in event ? (event.nodeId ?? "") : ""
  }
}
