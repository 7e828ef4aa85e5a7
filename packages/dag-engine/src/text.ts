// Text for people, as the command line and the hosts both show it. Colour is theirs to add.
import { stripVTControlCharacters } from "node:util"
import {
  type BudgetSnapshot,
  type Counts,
  formatDuration,
  type LimitWait,
  type NodeSnapshot,
  type NodeStatus,
  plural,
  type RunStats,
  type RunStatus,
  type Snapshot,
} from "@omo-dag/core"
import measure from "fast-string-truncated-width"

const SILENCE_MS = 2000
const COLOUR_OR_CHARACTER = /\u001B\[[\d;]*m|.\p{M}*/gsu

export type Colour = "dim" | "yellow" | "cyan" | "green" | "red"

export const LOOKS: Record<NodeStatus | RunStatus, [mark: string, colour: Colour]> = {
  pending: ["·", "dim"],
  scheduled: ["○", "dim"],
  blocked: ["◌", "yellow"],
  paused: ["‖", "yellow"],
  running: ["●", "cyan"],
  completed: ["✓", "green"],
  failed: ["✗", "red"],
  cancelled: ["⊘", "yellow"],
  skipped: ["–", "dim"],
}

export const PAUSES = {
  user: "on request",
  budget: "its budget allows no more",
  usage_limit: "a usage limit has lasted 24 hours",
  approval: "it waits for an approval",
  session_shutdown: "its owner shut down",
  interrupted: "its owner died",
}

/** Users' and agents' text, with nothing left in it that a terminal would act on. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "")
}

export function oneLine(text: string): string {
  return plainText(text).replaceAll(/\s+/g, " ").trim()
}

/** The library counts no mark, but a spacing one, such as most Indic vowel signs, takes a column. */
export function widthOf(text: string): number {
  return measure(text).width + (text.match(/\p{Mc}/gu)?.length ?? 0)
}

/** Cuts a line to `columns` of a terminal, wide characters and colours allowed for. */
export function fit(line: string, columns: number): string {
  if (widthOf(line) <= columns) return line
  // The library's own place to cut is too late after a symbol, and can fall inside an emoji.
  let [kept, width] = ["", 0]
  for (const [piece] of line.matchAll(COLOUR_OR_CHARACTER)) {
    width += widthOf(piece)
    if (width >= columns) break
    kept += piece
  }
  return `${kept}…${kept.includes("\u001B") ? "\u001B[0m" : ""}`
}

/** Lines up the columns, and leaves out those that are empty. */
export function table(rows: string[][], indent = ""): string[] {
  const widths = rows.map((row) => row.map(widthOf))
  const widest = widths.reduce((most, row) => row.map((width, column) => Math.max(width, most[column] ?? 0)), [])
  return rows.map((row, line) => {
    const cells = row.map((cell, column) => cell + " ".repeat(widest[column]! - widths[line]![column]!))
    return (
      indent +
      cells
        .filter((cell) => cell !== "")
        .join("  ")
        .trimEnd()
    )
  })
}

/** Enough of a run's id to name it in a command. */
export function shortId(runId: string): string {
  return runId.slice(0, "dag_".length + 8)
}

export function names(ids: readonly string[], most = 8): string {
  const shown = ids.slice(0, most).map(oneLine).join(", ")
  return ids.length > most ? `${shown} and ${ids.length - most} more` : shown
}

export function since(at: string, until?: string): string {
  return formatDuration(Math.max(0, (until ? Date.parse(until) : Date.now()) - Date.parse(at)))
}

/** Tokens and dollars, where they are known. */
export function spending({ total_tokens: tokens, cost_usd: usd }: Partial<RunStats> = {}): string[] {
  const count =
    tokens &&
    (tokens < 1000 ? tokens : tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`)
  return [...(count ? [`${count} tokens`] : []), ...(usd ? [`$${usd.toFixed(usd < 0.1 ? 4 : 2)}`] : [])]
}

export function effort(stats: RunStats | undefined): string {
  return stats ? [formatDuration(stats.runtime_ms), ...spending(stats)].join(", ") : ""
}

export function tally({ total, completed, ...others }: Counts): string {
  const rest = Object.entries(others).flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []))
  return [`${completed}/${total} completed`, ...rest].join(", ")
}

/** That it waits, until when, and why. The time is local. */
export function limitWait({ agent, message, until, isGuess }: LimitWait, now = new Date().toISOString()): string {
  const end = new Date(until)
  const day = end.toDateString() === new Date(now).toDateString() ? "" : `${end.toDateString().slice(4, 10)} `
  const when = `${day}${end.toTimeString().slice(0, 8)}${until > now ? ` (in ${since(now, until)})` : ""}`
  return `waiting ${isGuess ? "to try again at" : "until"} ${when} for the usage limit of ${oneLine(agent)}: ${oneLine(message)}`
}

/** The budgets that are used up. */
export function spentBudgets(budget: BudgetSnapshot = {}): ("time" | "tokens" | "usd")[] {
  const { timeMs = Infinity, tokens = Infinity, usd = Infinity, spentMs = 0, spentTokens = 0, spentUsd = 0 } = budget
  const isSpent = { time: spentMs >= timeMs, tokens: spentTokens >= tokens, usd: spentUsd >= usd }
  return (["time", "tokens", "usd"] as const).filter((unit) => isSpent[unit])
}

/** What holds the run as a whole: a line for its budgets, and one for each agent that waits. */
export function restraints({ budget = {}, limits = [] }: Snapshot): string[] {
  const { timeMs, spentMs, tokens, spentTokens, usd, spentUsd, unmetered } = budget
  const used = [
    timeMs && `${formatDuration(spentMs!)} of ${formatDuration(timeMs)}`,
    tokens && `${spentTokens} of ${tokens} tokens`,
    usd && `$${Number(spentUsd!.toFixed(4))} of $${usd}`,
  ].filter(Boolean)
  return [
    ...(used.length > 0 ? [`Budget used: ${used.join(", ")}.`] : []),
    ...(unmetered ? [oneLine(unmetered)] : []),
    ...limits.map((wait) => `Work is ${limitWait(wait)}`),
  ]
}

/** Why a node is where it is. `completed` holds the ids of the completed nodes. */
export function detail(
  { state, error, blocked, dependsOn, lastActivityAt, label, phase, prompt, childCount }: NodeSnapshot,
  completed: Set<string>,
): string[] {
  const unmet = (): string =>
    names(
      dependsOn.filter((id) => !completed.has(id)),
      3,
    )
  if (blocked?.reason === "approval") return [`asks: ${oneLine(prompt)}`]
  if (state === "pending" && childCount) return [`waits for its ${plural(childCount, "item")}`]
  if (blocked?.reason === "usage_limit") return [limitWait(blocked)]
  if (blocked) return [`retries in ${since(new Date().toISOString(), blocked.until)} after: ${oneLine(error!.message)}`]
  if (error) return [oneLine(error.message)]
  if (phase && phase !== "working") return [phase]
  if (state === "scheduled") return ["waits for its turn"]
  if (state === "skipped") return [unmet() ? `needed ${unmet()}` : "the run had stopped"]
  if (state === "pending" && unmet()) return [`waits for ${unmet()}`]
  if (lastActivityAt && Date.now() - Date.parse(lastActivityAt) >= SILENCE_MS)
    return [`silent for ${since(lastActivityAt)}`]
  return label ? [oneLine(label)] : []
}
