import type { Activity, NodeSnapshot, Snapshot } from "@omo-dag/engine"
import {
  census,
  detail,
  flow,
  isQueued,
  lastDeed,
  mark,
  shortId,
  silence,
  runSpending,
  standing,
  stopwatch,
  table,
  widthOf,
} from "@omo-dag/engine/text"
import { fitAll, type Look, shortName } from "./look.ts"

/** Pi and senpi cut off a longer widget. */
const MOST_ROWS = 10
const MOST_RUNS = 3
/** What a node must be doing to get a row, most pressing first. */
const SHOWN_STATES = ["running", "failed", "blocked"] as const
/** Until then, a node's last activity says more than its silence. */
const LONG_SILENCE_MS = 60_000

/** The rows for the unsettled `runs`. `activities` holds the newest of each task. */
export function widgetLines(look: Look, runs: Snapshot[], activities: ReadonlyMap<string, Activity>): string[] {
  const shown = runs.toSorted((a, b) => b.counts.running - a.counts.running).slice(0, MOST_RUNS)
  const rest = runs.length > shown.length ? [look.paint("dim", `and ${runs.length - shown.length} more: /dag`)] : []

  // Runs that need few rows take theirs first, and leave the rest to the others.
  let spareRows = MOST_ROWS - shown.length - rest.length
  const rows = new Map<Snapshot, string[]>()
  const wants = shown.map((run) => ({
    run,
    nodes: SHOWN_STATES.flatMap((wanted) => run.nodes.filter(({ state }) => state === wanted)),
  }))
  for (const { run, nodes } of wants.sort((a, b) => a.nodes.length - b.nodes.length)) {
    const lines = nodeLines(look, nodes, Math.floor(spareRows / (shown.length - rows.size)), activities)
    rows.set(run, [headline(look, run), ...lines])
    spareRows -= lines.length
  }
  return fitAll(look, [...runs.flatMap((run) => rows.get(run) ?? []), ...rest])
}

function headline(look: Look, run: Snapshot): string {
  const { runId, name, status, counts, createdAt } = run
  const isAccepting = status === "running" && counts.completed === counts.total
  const figures = [
    `${counts.completed}/${counts.total}`,
    ...(counts.failed > 0 ? [look.paint("red", `${counts.failed} failed`)] : []),
    ...(isAccepting ? ["final checks"] : []),
    status === "paused" ? standing(look, run) : stopwatch(createdAt),
    look.paint("dim", `/dag ${shortId(runId)}`),
    ...runSpending(run),
  ]
  const start = `${mark(look, status)} ${shortName(look, name)}  `
  return start + flow(figures, look.columns - widthOf(start))[0]!
}

function nodeLines(
  look: Look,
  nodes: NodeSnapshot[],
  mostRows: number,
  activities: ReadonlyMap<string, Activity>,
): string[] {
  const shown = nodes.length > mostRows ? nodes.slice(0, mostRows - 1) : nodes
  const rows = shown.map((node) => [
    `${mark(look, node.state)} ${shortName(look, node.label ?? node.id)}`,
    node.state === "running" && node.startedAt ? stopwatch(node.startedAt) : "",
    look.paint("dim", doing(node, activities.get(node.taskId ?? ""))),
  ])
  const hidden = census(nodes.slice(shown.length))
  return [...table(rows, "  "), ...(hidden ? [look.paint("dim", `  + ${hidden}`)] : [])]
}

export function doing(node: NodeSnapshot, latest?: Activity): string {
  if (node.phase !== "working" || isQueued(node)) return detail(node, new Set()).join(", ")
  return [silence(node, latest, LONG_SILENCE_MS), lastDeed(latest)].filter(Boolean).join(": ")
}
