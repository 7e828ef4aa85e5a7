import type { NodeStatus, RunRow, RunStatus } from "@omo-dag/engine"
import { type Colour, fit, LOOKS, oneLine, PAUSES, widthOf } from "@omo-dag/engine/text"
import type { HostContext } from "../host.ts"

const THEME_COLOURS = { dim: "dim", yellow: "warning", cyan: "accent", green: "success", red: "error" } as const
/** The host pads text by one column on each side. */
const PADDING_COLUMNS = 2
const COLUMNS_WITHOUT_TERMINAL = 160
const MOST_WRAPPED_LINES = 3

/** Where text is to be shown. */
export interface Look {
  columns: number
  paint: (colour: Colour, text: string) => string
}

export function lookOf({ mode, ui: { theme } }: HostContext): Look {
  if (mode !== "tui" || !theme) return { columns: COLUMNS_WITHOUT_TERMINAL, paint: (_colour, text) => text }
  return {
    columns: process.stdout.columns - PADDING_COLUMNS,
    paint: (colour, text) => text && theme.fg(THEME_COLOURS[colour], text),
  }
}

export function mark({ paint }: Look, status: NodeStatus | RunStatus): string {
  const [symbol, colour] = LOOKS[status]
  return paint(colour, symbol)
}

export function standing({ paint }: Look, { status, pause }: Pick<RunRow, "status" | "pause">): string {
  return paint(LOOKS[status][1], status) + (pause ? ` (${PAUSES[pause.reason]})` : "")
}

/** A name in a column, which leaves most of the line to what follows it. */
export function shortName({ columns }: Look, name: string): string {
  return fit(oneLine(name), Math.min(40, Math.floor(columns / 3)))
}

export function fitAll({ columns }: Look, lines: string[]): string[] {
  return lines.map((line) => fit(line, columns))
}

/** `start`, and as many of `figures` as fit whole. */
export function withFigures({ columns }: Look, start: string, figures: string[]): string {
  const lines = figures.map((_, index) => start + figures.slice(0, index + 1).join(" · "))
  return lines.findLast((line) => widthOf(line) <= columns) ?? lines[0]!
}

/** Breaks plain `text` between words. The last line that is allowed takes the rest, to be cut by `fitAll`. */
export function wrapped({ columns }: Look, indent: string, text: string): string[] {
  const lines: string[] = []
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`
    if (lines.length === MOST_WRAPPED_LINES || (lines.length > 0 && widthOf(longer) <= columns))
      lines.splice(-1, 1, longer)
    else lines.push(indent + word)
  }
  return lines
}

/** A time that is watched as it passes: `0:07`, `12:30`, `1:02:03`. */
export function stopwatch(startedAt: string): string {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(startedAt)) / 1000))
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60]
  const padded = (count: number): string => String(count).padStart(2, "0")
  return `${hours > 0 ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds % 60)}`
}
