import type { Engine, RunRow } from "@omo-dag/engine"
import { dagCommand, dollars, fitName, widthOf, wrap } from "@omo-dag/engine/text"
import { bar } from "./bar.ts"
import { nextLines } from "./next-steps.ts"
import { fit, mark, oneLine, paint, paragraph, shortId, since, statusWord, stdoutColumns, table } from "./text.ts"

const HEADINGS = ["  KEY", "RUN", "STATUS", "DONE", "", "NOTE", "COST", "UPDATED", "BRANCH"]
const FIGURES = ["DONE", "COST", "UPDATED"]
/** The order in which columns get room. */
const PRIORITIES = ["  KEY", "STATUS", "DONE", "NOTE", "COST", "RUN", "UPDATED", "", "BRANCH"]
/** On a terminal, where more would push the newest out of sight. */
const MOST_RUNS = 20
const BAR_COLUMNS = 10
const GAP_COLUMNS = 2
const PAUSE_NOTES = {
  user: "on request",
  approval: "needs an approval",
  budget: "budget spent",
  usage_limit: "usage limit",
  session_shutdown: "owner shut down",
  interrupted: "owner died",
}

export function describeList(
  { runs, damaged = [] }: Awaited<ReturnType<Engine["list"]>>,
  showsAll = false,
  columns = stdoutColumns(),
): string[] {
  if (runs.length + damaged.length === 0) return ["This project has no runs.", ...nextLines(["dag run PLAN"])]
  const [newest] = runs
  const shown = showsAll || columns === Infinity ? runs : runs.slice(0, MOST_RUNS)
  return [
    ...(newest ? runTable(shown, columns) : []),
    ...(shown.length < runs.length ? wrap(`And ${runs.length - shown.length} older: dag ls --all`, columns) : []),
    ...damaged.flatMap(({ runId, code, message }) =>
      paragraph(`${shortId(runId)}  ${paint("red", code)}:`, oneLine(message), columns, "  ", Infinity),
    ),
    ...nextLines(newest ? [dagCommand("status", newest.runId)] : []),
  ]
}

function runTable(runs: RunRow[], columns: number): string[] {
  const rows = runs.map((run) => [
    `${mark(run.status)} ${fitName(run.runKey, Math.min(40, Math.floor(columns / 3)))}`,
    paint("dim", shortId(run.runId)),
    statusWord(run.status),
    `${run.counts.completed}/${run.counts.total}`,
    columns === Infinity ? "" : bar(run.counts, BAR_COLUMNS),
    noteOn(run),
    run.spent?.usd ? dollars(run.spent.usd) : "",
    `${age(run.updatedAt)} ago`,
    paint("dim", oneLine(run.branch ?? "")),
  ])
  const widthOfColumn = HEADINGS.map((heading, column) =>
    rows.reduce((most, row) => Math.max(most, row[column] ? Math.max(widthOf(row[column]), heading.length) : 0), 0),
  )
  let spare = columns + GAP_COLUMNS
  const kept = PRIORITIES.map((heading) => HEADINGS.indexOf(heading))
    .filter((column) => {
      const width = widthOfColumn[column]! + GAP_COLUMNS
      if (width === GAP_COLUMNS || width > spare) return false
      spare -= width
      return true
    })
    .sort((a, b) => a - b)
  const figures = [...kept.keys()].filter((place) => FIGURES.includes(HEADINGS[kept[place]!]!))
  const all = [HEADINGS.map((heading) => paint("dim", heading)), ...rows]
  return table(
    all.map((row) => kept.map((column) => row[column]!)),
    "",
    figures,
  ).map((line) => fit(line, columns))
}

function noteOn({ status, pause, counts, accepted }: RunRow): string {
  const notes = [
    pause && paint("yellow", PAUSE_NOTES[pause.reason]),
    counts.failed > 0 && paint("red", `${counts.failed} failed`),
    !pause && counts.blocked > 0 && paint("yellow", `${counts.blocked} blocked`),
    accepted && "accepted",
    status === "failed" && counts.completed === counts.total && paint("red", "not accepted"),
  ]
  return notes.filter(Boolean).join(", ")
}

/** In its largest unit. */
function age(at: string): string {
  const days = Math.floor((Date.now() - Date.parse(at)) / 86_400_000)
  return days >= 2
    ? `${days}d`
    : since(at)
        .replace(/^\d+ms$/, "0s")
        .replace(/^(\d+)(?:\.\d)?([hms]).*/, "$1$2")
}
