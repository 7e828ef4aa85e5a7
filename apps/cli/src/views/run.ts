import {
  joinWords,
  type NodeSnapshot,
  plural,
  type RunHandle,
  type RunResult,
  type RunRow,
  type Snapshot,
  statsOf,
} from "@omo-dag/engine"
import { detail, PAUSES, restraints, tally } from "@omo-dag/engine/text"
import { describeAcceptance, evidenceTail } from "./acceptance.ts"
import { afterControl, afterRun, nextLines } from "./next-steps.ts"
import { describeDiagnostics } from "./plan.ts"
import { effort, fit, mark, oneLine, paint, shortId, since, spending, statusWord, table } from "./text.ts"

/** In a longer run, the nodes that need no attention are only counted. */
const MOST_NODES = 100
const MOST_FAILURES = 10

export function describeStart({ runId, found, snapshot }: RunHandle, plan?: string): string[] {
  const { name, status, counts, leaseHolderPid, diagnostics } = snapshot
  const run = `${oneLine(name)} (${shortId(runId)})`
  const fresh = `${joinWords(["dag", "run", plan ?? "PLAN"])} --fresh`
  const lines = {
    nothing: [
      `Started ${run}: ${plural(counts.total, "node")}${snapshot.branch ? `, landing on ${snapshot.branch}` : ""}.`,
      ...describeDiagnostics(diagnostics),
    ],
    resumed: [`Resumed ${run}: ${counts.completed} of ${plural(counts.total, "node")} had completed.`],
    joined: [`Joined ${run}, which is already running${leaseHolderPid ? ` under process ${leaseHolderPid}` : ""}.`],
    settled: [`${run} is already ${status}, so nothing was launched. To run it all again: ${oneLine(fresh)}`],
  }
  return lines[found]
}

export function describeDetached({ runId, snapshot }: RunHandle): string[] {
  return nextLines(afterControl({ runId, status: snapshot.status }))
}

export function describeOutcome({ snapshot, error }: RunResult): string[] {
  const failed = snapshot.nodes.filter(({ state }) => state === "failed")
  return [
    headline(snapshot),
    ...failed.slice(0, MOST_FAILURES).flatMap(({ id, error: cause, evidence }) => [
      `  ${mark("failed")} ${oneLine(id)}: ${oneLine(cause!.message)}`,
      ...evidenceTail(
        evidence?.findLast(({ fault }) => fault?.message === cause!.message),
        "      ",
      ),
    ]),
    ...(failed.length > MOST_FAILURES ? [`  and ${failed.length - MOST_FAILURES} more`] : []),
    ...snapshot.nodes.flatMap(({ id, blocked, prompt }) =>
      blocked?.reason === "approval" ? `  ${mark("blocked")} ${oneLine(id)} asks: ${oneLine(prompt)}` : [],
    ),
    ...restraints(snapshot),
    ...describeAcceptance(snapshot),
    ...(error ? [`${paint("red", "Stopped:")} ${oneLine(error.message)}`] : []),
    ...nextLines(error?.code === "state_vanished" ? ["dag ls"] : afterRun(snapshot)),
  ]
}

export function describeStatus(snapshot: Snapshot): string[] {
  const { nodes, diagnostics } = snapshot
  const needsEyes = ({ state }: NodeSnapshot): boolean =>
    state === "running" || state === "blocked" || state === "failed"
  const shown = nodes.length > MOST_NODES ? nodes.filter(needsEyes).slice(0, MOST_NODES) : nodes
  const completed = new Set(nodes.flatMap(({ id, state }) => (state === "completed" ? id : [])))
  const columns = process.stdout.columns || Infinity
  const rows = shown.map((node) => [
    `${mark(node.state)} ${fit(oneLine(node.id), Math.min(40, Math.floor(columns / 4)))}`,
    statusWord(node.state),
    node.state === "running" ? since(node.startedAt!) : effort(node.runStats),
    [...(node.attempt > 1 ? [`attempt ${node.attempt}`] : []), ...detail(node, completed)].join(", "),
  ])
  return [
    headline(snapshot),
    ...table(rows, "  ").map((line) => fit(line, columns)),
    ...(shown.length < nodes.length ? [`  and ${nodes.length - shown.length} more; --json has them all`] : []),
    ...restraints(snapshot),
    ...describeAcceptance(snapshot),
    ...(snapshot.status === "paused" && snapshot.counts.running > 0 && !snapshot.leaseHolderPid
      ? ["What was running when the owner went may have ended since. A resume finds out, and runs none of it again."]
      : []),
    ...describeDiagnostics(diagnostics),
    ...nextLines(afterRun(snapshot)),
  ]
}

export function standing({ status, pause }: Pick<RunRow, "status" | "pause">): string {
  return statusWord(status) + (pause ? ` (${PAUSES[pause.reason]})` : "")
}

function headline(snapshot: Snapshot): string {
  const { runId, name, status, counts, nodes, createdAt, completedAt, updatedAt } = snapshot
  const elapsed = since(createdAt, status === "running" ? undefined : (completedAt ?? updatedAt))
  const figures = [tally(counts), elapsed, ...spending(statsOf(nodes))].join(" · ")
  return `${mark(status)} ${paint("bold", oneLine(name))} (${shortId(runId)}) ${standing(snapshot)}: ${figures}`
}
