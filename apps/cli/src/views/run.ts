import {
  formatDuration,
  joinWords,
  type Need,
  type NodeSnapshot,
  plural,
  type RunHandle,
  type RunResult,
  type Snapshot,
} from "@omo-dag/engine"
import {
  completedIds,
  dagCommand,
  detail,
  elapsed,
  evidenceOf,
  failureOf,
  fitName,
  flow,
  gist,
  isOutOfTouch,
  needsOf,
  restraints,
  runSpending,
  stepsAfter,
  stepsOn,
  tally,
  widthOf,
  wrap,
} from "@omo-dag/engine/text"
import { describeAcceptance, describeRepair, quoted } from "./acceptance.ts"
import { bar } from "./bar.ts"
import { describeMatter, mattersOf } from "./needs.ts"
import { nextLines, showCommand } from "./next-steps.ts"
import { describeDiagnostics } from "./plan.ts"
import {
  fit,
  mark,
  oneLine,
  paint,
  paragraph,
  shortId,
  since,
  spending,
  standing,
  statusWord,
  stdoutColumns,
  table,
} from "./text.ts"

/** In a longer run, the nodes that need no attention are only counted. */
const MOST_NODES = { terminal: 30, pipe: 100 }
const MOST_MATTERS = 6
const ORPHANS =
  "Work on other machines may have ended since the owner went. A resume finds out, and runs none of it again."
const TAIL_LINES_OF_SEVERAL = 3
const COLUMNS_FOR = { bar: 40, state: 60, cost: 50 }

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

export function describeWatched({ runId, name }: Snapshot): string[] {
  return [`Watching ${oneLine(name)} (${shortId(runId)}).`]
}

export function describeDetached({ snapshot }: RunHandle): string[] {
  return nextLines(stepsOn(snapshot))
}

export function describeOutcome(
  { snapshot, error }: Pick<RunResult, "snapshot" | "error">,
  columns = stdoutColumns(),
): string[] {
  const needs = needsOf(snapshot)
  const steps = error?.code === "state_vanished" ? ["dag ls"] : stepsAfter(snapshot, needs)
  return sections(columns, [
    headline(snapshot, columns),
    needLines(snapshot, needs, columns),
    describeRepair(snapshot),
    error ? paragraph(paint("red", "Stopped:"), oneLine(error.message), columns, "  ", Infinity) : [],
    nextLines(steps, columns),
  ])
}

export function describeStatus(
  snapshot: Snapshot,
  showsAll = false,
  columns = stdoutColumns(),
  rows = process.stdout.rows || Infinity,
): string[] {
  const { counts, diagnostics } = snapshot
  const needs = needsOf(snapshot)
  const [head, nodes] = [headline(snapshot, columns), nodeLines(snapshot, showsAll, columns)]
  const rest = [
    needLines(snapshot, needs, columns),
    describeRepair(snapshot),
    [
      ...(isOutOfTouch(snapshot) && counts.running > 0 ? wrap(ORPHANS, columns) : []),
      ...describeDiagnostics(diagnostics, columns),
    ],
    nextLines(stepsAfter(snapshot, needs), columns),
  ]
  const lines = sections(columns, [head, nodes, ...rest])
  // What scrolls away should be the list of nodes, not the verdict.
  return lines.length < rows || nodes.length < 3 ? lines : sections(columns, [nodes, head, ...rest])
}

/** A terminal gets a blank line between them. */
function sections(columns: number, all: string[][]): string[] {
  const gap = columns < Infinity ? [""] : []
  return all.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? [...gap, ...lines] : lines))
}

/** How it stands, what it cost, and what landed. */
function headline(snapshot: Snapshot, columns: number): string[] {
  const { runId, name, status, counts, nodes } = snapshot
  const waiting = nodes.filter(({ phase }) => phase === "waiting").length
  const told = tally({ ...counts, running: counts.running - waiting }) + (waiting ? `, ${waiting} to be taken up` : "")
  const title = `${mark(status)} ${paint("bold", fitName(name, Math.min(100, columns - 2)))}`
  const figures = [told, elapsed(snapshot), ...runSpending(snapshot)]
  const notes = [
    ...restraints(snapshot).flatMap((line) => wrap(line, columns - 2, 4)),
    ...describeAcceptance(snapshot, columns - 2),
  ]
  if (columns === Infinity)
    return [`${title} (${shortId(runId)}) ${standing(snapshot)}: ${figures.join(" · ")}`, ...notes]
  const room = columns - 2
  const heading = `${title}  ${standing(snapshot)}  ${paint("dim", shortId(runId))}`
  const barColumns = Math.min(30, Math.floor(columns / 5))
  const progress = `${bar(counts, barColumns)}  ${figures[0]}`
  const counted = columns >= COLUMNS_FOR.bar && widthOf(progress) <= room ? [progress] : figures[0]!.split(", ")
  const isWhole = widthOf(heading) <= columns
  const below = flow(
    [...(isWhole ? [] : [standing(snapshot), paint("dim", shortId(runId))]), ...counted, ...figures.slice(1)],
    room,
  )
  return [isWhole ? heading : title, ...[...below, ...notes].map((line) => `  ${line}`)]
}

function nodeLines(snapshot: Snapshot, showsAll: boolean, columns: number): string[] {
  const { runId, nodes } = snapshot
  const most = showsAll ? Infinity : MOST_NODES[columns < Infinity ? "terminal" : "pipe"]
  const isInFlight = ({ state, blocked }: NodeSnapshot): boolean =>
    state === "running" || (state === "blocked" && blocked?.reason !== "approval")
  const shown = nodes.length > most ? nodes.filter(isInFlight).slice(0, most) : nodes
  const completed = completedIds(snapshot)
  const rows = shown.map((node) => {
    const { id, state, runStats, startedAt, attempt, remote, commit, item, phase } = node
    const notes = [
      attempt > 1 && `attempt ${attempt}`,
      remote?.worker && `on ${oneLine(remote.worker)}`,
      ...detail(node, completed),
    ]
    const context = paint(
      "dim",
      [commit?.slice(0, 7), typeof item === "string" && gist(item, 40)].filter(Boolean).join(" "),
    )
    return [
      `${mark(state)} ${fitName(id, Math.min(60, Math.max(12, Math.floor(columns / 3))))}`,
      columns < COLUMNS_FOR.state ? "" : phase === "waiting" ? paint("yellow", phase) : statusWord(state),
      state === "running" && phase !== "waiting"
        ? since(startedAt!)
        : runStats
          ? formatDuration(runStats.runtime_ms)
          : "",
      columns < COLUMNS_FOR.cost ? "" : (spending(runStats).at(-1) ?? ""),
      [context, notes.filter(Boolean).join(", ")].filter(Boolean).join("  "),
    ]
  })
  const lines = table(rows, "  ", [2, 3]).map((line) => fit(line, columns))
  if (shown.length === nodes.length) return lines
  const hint = wrap(`For every node: ${dagCommand("status", runId)} --all`, columns - 2)
  return [...lines, ...hint.map((line) => `  ${paint("dim", line)}`)]
}

/** With only one, its command is among the next steps. */
function needLines({ nodes }: Snapshot, needs: Need[], columns: number): string[] {
  const matters = mattersOf(needs)
  if (matters.length === 0) return []
  const isOneOfSeveral = matters.length > 1
  const lines = matters.slice(0, MOST_MATTERS).flatMap((matter) => {
    const { evidence } = nodes.find(({ id }) => id === matter.nodeId) ?? {}
    const failed = evidenceOf(matter.message, evidence)
    const failure = failureOf(matter.message, failed, isOneOfSeveral ? TAIL_LINES_OF_SEVERAL : undefined)
    const [lead, words] = describeMatter({ ...matter, message: failure.headline }, columns)
    return [
      ...paragraph(`  ${lead}`, words, columns, "    "),
      ...quoted(failure.lines, "    │ ", columns),
      ...(isOneOfSeveral && matter.nodeIds.length <= 1 ? [`    → ${showCommand(matter.command)}`] : []),
    ]
  })
  const hidden = matters.slice(MOST_MATTERS).reduce((sum, { nodeIds }) => sum + nodeIds.length, 0)
  return [paint("bold", "Needs you:"), ...lines, ...(hidden > 0 ? [`  and ${hidden} more`] : [])]
}
