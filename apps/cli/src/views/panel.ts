import {
  formatDuration,
  type NodeActivity,
  type NodeSnapshot,
  type RunView,
  type Snapshot,
  statsOf,
} from "@omo-dag/engine"
import {
  activeMs,
  completedIds,
  detail,
  DETAIL_CHARS,
  dollars,
  dollarsOf,
  fitName,
  flow,
  gist,
  isQueued,
  lastDeed,
  limitWait,
  silence,
  stopwatch,
  tokenCount,
  widthOf,
  wrap,
} from "@omo-dag/engine/text"
import { bar } from "./bar.ts"
import { describeMatter, type Matter, mattersOf } from "./needs.ts"
import { fit, mark, names, oneLine, paint, paragraph, standing, table } from "./text.ts"

/** Until then, a node's last activity says more than its silence. */
const PATIENCE_MS = 10_000
/** Of what is not running. `dag status` has the rest. */
const MOST_ENTRIES = 3
const COLUMNS_FOR = { deed: 28, bar: 32, cost: 50, phase: 70, subject: 90 }
const ROWS_FOR_HINT = 12

export interface Room {
  columns: number
  rows: number
}

/** Entries of one kind, each of one or more lines. As many are shown as there is room for, and a line tells of the rest. */
interface Block {
  entries: string[][]
  total: number
  rest: (count: number, isAll: boolean) => string
}

/** All that takes a walk over the nodes, so that a frame costs only its rows. */
interface Survey {
  running: NodeSnapshot[]
  backingOff: NodeSnapshot[]
  limited: NodeSnapshot[]
  ready: string[]
  pending: NodeSnapshot[]
  completed: Set<string>
  matters: Matter[]
  /** Of the launches that have ended. */
  ended: { tokens: number; usd: number }
  /** The node with the longest name sets the width of that column, which then stays as nodes come and go. */
  longest: NodeSnapshot
}

const surveys = new WeakMap<Snapshot, Survey>()

/** How a run stands now, in no more than `room`. */
export function panelLines(view: RunView, room: Room, hint?: string): string[] {
  const { columns, rows } = room
  if (!surveys.has(view.snapshot)) surveys.set(view.snapshot, surveyOf(view))
  const survey = surveys.get(view.snapshot)!
  const head = headLines(view, survey, columns).slice(0, Math.ceil(rows / 3))
  const foot = hint && rows >= ROWS_FOR_HINT && widthOf(hint) + 2 <= columns ? [`  ${paint("dim", hint)}`] : []
  const blocks = [runningBlock(view, survey, room), ...waitingBlocks(view.snapshot, survey, columns - 2)]
  const body = share(blocks, rows - head.length - foot.length).map((line) => `  ${line}`)
  return [...head, ...body, ...foot].map((line) => fit(line, columns))
}

function surveyOf({ snapshot, needs }: RunView): Survey {
  const { nodes } = snapshot
  const stats = statsOf(nodes)
  const charsOf = (node: NodeSnapshot): number => node.id.length + subjectOf(node).length
  return {
    running: nodes
      .filter(({ state }) => state === "running")
      .sort((a, b) => Date.parse(a.startedAt!) - Date.parse(b.startedAt!)),
    backingOff: nodes.filter(({ blocked }) => blocked?.reason === "backoff"),
    limited: nodes.filter(({ blocked }) => blocked?.reason === "usage_limit"),
    ready: nodes.filter(({ state }) => state === "scheduled").map(({ id }) => id),
    pending: nodes.filter(({ state }) => state === "pending"),
    completed: completedIds(snapshot),
    matters: mattersOf(needs),
    ended: { tokens: stats?.total_tokens ?? 0, usd: stats?.cost_usd ?? 0 },
    longest: nodes.reduce((most, node) => (charsOf(node) > charsOf(most) ? node : most)),
  }
}

/** Gives each block its line, and then its entries by turns, for as long as they fit. */
function share(all: Block[], rows: number): string[] {
  const blocks = all.filter(({ total }) => total > 0)
  const shown = blocks.map(() => 0)
  let spare = rows - blocks.length
  for (let hasGrown = true; hasGrown;) {
    hasGrown = false
    for (const [index, { entries, total }] of blocks.entries()) {
      const next = entries[shown[index]!]
      const cost = next ? next.length - (shown[index]! + 1 === total ? 1 : 0) : Infinity
      if (cost > Math.max(0, spare)) continue
      ;[spare, shown[index], hasGrown] = [spare - cost, shown[index]! + 1, true]
    }
  }
  return blocks
    .flatMap(({ entries, total, rest }, index) => {
      const count = shown[index]!
      return [...entries.slice(0, count).flat(), ...(count < total ? [rest(total - count, count === 0)] : [])]
    })
    .slice(0, Math.max(0, rows))
}

function headLines(view: RunView, { ended }: Survey, columns: number): string[] {
  const { snapshot, activities } = view
  const { name, status, counts, createdAt, budget = {} } = snapshot
  const done = `${counts.completed}/${counts.total}`
  const barColumns = columns < COLUMNS_FOR.bar ? 0 : Math.min(30, Math.floor(columns / 5))
  const nameColumns = Math.max(2, Math.min(40, columns - barColumns - done.length - (barColumns ? 6 : 4)))
  const title = [
    `${mark(status)} ${paint("bold", fitName(name, nameColumns))}`,
    barColumns && bar(counts, barColumns),
    done,
  ]
  const used = (unit: "tokens" | "usd"): number =>
    Math.max(
      activities.reduce((sum, { spent }) => sum + (spent?.[unit] ?? 0), ended[unit]),
      snapshot.spent?.[unit] ?? 0,
    )
  const [tokens, usd] = [used("tokens"), used("usd")]
  const figures = [
    title.filter(Boolean).join("  "),
    status === "paused" && standing(snapshot),
    counts.failed > 0 && paint("red", `${counts.failed} failed`),
    stopwatch(createdAt),
    timeLeft(view),
    budget.usd ? dollarsOf(usd, budget.usd) : usd > 0 && dollars(usd),
    budget.tokens
      ? `${tokenCount(tokens)} of ${tokenCount(budget.tokens)} tokens`
      : tokens > 0 && paint("dim", `${tokenCount(tokens)} tokens`),
    budget.timeMs !== undefined && `${roughly(activeMs(snapshot))} of ${formatDuration(budget.timeMs)} used`,
  ].filter((figure) => typeof figure === "string")
  return flow(figures, columns, "  ")
}

function timeLeft({ remainingMs, at }: RunView): string | undefined {
  if (remainingMs === undefined) return undefined
  const leftMs = remainingMs - (Date.now() - Date.parse(at))
  return leftMs > 0 ? `about ${roughly(leftMs)} left` : "past its estimates"
}

function roughly(ms: number): string {
  const unitMs = ms < 120_000 ? 1000 : 60_000
  return formatDuration(Math.max(1, Math.round(ms / unitMs)) * unitMs)
}

function runningBlock({ snapshot, activities }: RunView, survey: Survey, { columns, rows }: Room): Block {
  const { running, longest, ended } = survey
  if (snapshot.status === "running" && snapshot.counts.completed === snapshot.counts.total)
    return only(1, `${mark("running")} checking the final tree`)
  const latest = new Map(activities.map((activity) => [activity.nodeId, activity]))
  const hasCosts = ended.usd > 0 || activities.some(({ spent }) => spent?.usd)
  const cells = running.slice(0, rows).map((node) => {
    const activity = latest.get(node.id)
    const usd = (node.runStats?.cost_usd ?? 0) + (activity?.spent?.usd ?? 0)
    return [
      titleOf(node, columns),
      columns < COLUMNS_FOR.phase ? "" : paint("cyan", (isQueued(node) ? "queued" : node.phase!).padEnd(9)),
      stopwatch(node.startedAt!),
      hasCosts && columns >= COLUMNS_FOR.cost ? (usd ? dollars(usd) : "").padStart(5) : "",
      columns < COLUMNS_FOR.deed ? "" : doing(node, activity),
    ]
  })
  const [, ...lines] = table([[titleOf(longest, columns), "", "", "", ""], ...cells], "", [2, 3])
  return {
    entries: lines.map((line) => [line]),
    total: running.length,
    rest: (count, isAll) => `${mark("running")} ${isAll ? count : `and ${count} more`} running`,
  }
}

function titleOf(node: NodeSnapshot, columns: number): string {
  const most = Math.min(48, Math.max(8, Math.floor(columns / 3)))
  const id = fitName(node.id, most)
  const room = columns < COLUMNS_FOR.subject ? 0 : most - widthOf(id) - 1
  const subject = room > 3 ? fit(gist(subjectOf(node)), room) : ""
  return `${mark("running")} ${id}${subject && ` ${paint("dim", subject)}`}`
}

/** What tells one node from the next, where its id does not. */
function subjectOf({ item, label }: NodeSnapshot): string {
  return typeof item === "string" ? item : (label ?? "")
}

function doing(node: NodeSnapshot, activity: NodeActivity | undefined): string {
  const { phase, remote, attempt, route, prompt } = node
  if (isQueued(node)) return paint(remote!.unserved ? "yellow" : "dim", detail(node, new Set())[0]!)
  const deed = lastDeed(activity) || (route.kind === "command" && phase === "working" ? gist(prompt) : "")
  return [
    phase === "working" && paint("yellow", silence(node, activity, PATIENCE_MS)),
    attempt > 1 && `attempt ${attempt}`,
    remote?.worker && `on ${fitName(remote.worker, 30)}`,
    paint("dim", deed),
  ]
    .filter(Boolean)
    .join(paint("dim", " · "))
}

function waitingBlocks({ status, limits = [] }: Snapshot, survey: Survey, columns: number): Block[] {
  const { matters, backingOff, limited, ready, pending, completed } = survey
  const entry = (lead: string, words: string): string[] => paragraph(lead, gist(words, DETAIL_CHARS), columns, "  ", 2)
  const name = (id: string): string => fitName(id, Math.floor(columns / 2))
  const verb = (count: number): string => (count === 1 ? "waits" : "wait")
  const isPaused = status === "paused"
  const reasons = pending
    .slice(0, MOST_ENTRIES)
    .map((node) => `${oneLine(node.id)} ${detail(node, completed).join("")}`)
  return [
    listed(matters, "for you, in dag status", (matter) => matterLines(matter, columns)),
    listed(limits, "at a usage limit", (wait) => {
      const ids = limited.flatMap(({ id, blocked }) =>
        blocked?.reason === "usage_limit" && blocked.agent === wait.agent ? id : [],
      )
      return entry(`${mark("blocked")} ${names(ids.map(name), 2) || "work"}`, limitWait(wait))
    }),
    listed(backingOff, "to retry", (node) => [`${mark("blocked")} ${name(node.id)} ${detail(node, completed)[0]}`]),
    only(
      ready.length,
      `${mark("scheduled")} ${ready.length} ${verb(ready.length)} for ${isPaused ? "a resume" : limits.length > 0 ? "a slot or a usage limit" : "a slot"}${paint("dim", `: ${names(ready, 20)}`)}`,
    ),
    only(
      pending.length,
      pending.length === 1
        ? `${mark("pending")} ${reasons[0]}`
        : `${mark("pending")} ${pending.length} wait for others${paint("dim", `: ${reasons.join("; ")}`)}`,
    ),
  ]
}

/** A command is never cut. */
function matterLines(matter: Matter, columns: number): string[] {
  const words = describeMatter(matter, columns).join(" ")
  const command = oneLine(matter.command)
  if (matter.kind === "failure" || matter.kind === "cancelled") return [words]
  const together = `${words}  ${paint("cyan", `→ ${command}`)}`
  if (widthOf(together) <= columns) return [together]
  return [words, ...wrap(`→ ${command}`, columns - 2).map((line) => `  ${paint("cyan", line)}`)]
}

function listed<Item>(items: Item[], what: string, describe: (item: Item) => string[]): Block {
  return {
    entries: items.slice(0, items.length === MOST_ENTRIES + 1 ? undefined : MOST_ENTRIES).map(describe),
    total: items.length,
    rest: (count, isAll) => `${mark("blocked")} ${isAll ? count : `and ${count} more`} ${what}`,
  }
}

/** One line, if there is anything to count. */
function only(count: number, line: string): Block {
  return { entries: [[line]], total: Math.min(count, 1), rest: () => line }
}
