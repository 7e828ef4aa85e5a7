import { stripVTControlCharacters, styleText } from "node:util"
import { formatDuration, type NodeStatus, type RunStats, type RunStatus } from "@omo-dag/engine"
import measure from "fast-string-truncated-width"

type Style = Parameters<typeof styleText>[0]

const LOOKS: Record<NodeStatus | RunStatus, [mark: string, style: Style]> = {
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

const usesColour = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"

export function paint(style: Style, text: string): string {
  return usesColour ? styleText(style, text) : text
}

export function mark(status: NodeStatus | RunStatus): string {
  const [symbol, style] = LOOKS[status]
  return paint(style, symbol)
}

export function statusWord(status: NodeStatus | RunStatus): string {
  return paint(LOOKS[status][1], status)
}

/** Users' and agents' text, with nothing left in it that a terminal would act on. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "")
}

export function oneLine(text: string): string {
  return plainText(text).replaceAll(/\s+/g, " ").trim()
}

/** Cuts a line to `columns` of a terminal, wide characters and colours allowed for. */
export function fit(line: string, columns: number): string {
  const { truncated, index } = measure(line, { limit: columns, ellipsis: "…" })
  return truncated ? `${line.slice(0, index)}…${usesColour ? "\u001B[0m" : ""}` : line
}

/** Lines up the columns, and leaves out those that are empty. */
export function table(rows: string[][], indent = ""): string[] {
  const widths = rows.map((row) => row.map((cell) => measure(cell).width))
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
