import { fit, fitName, type Paint, wrap } from "@omo-dag/engine/text"
import type { HostContext } from "../host.ts"

const THEME_COLOURS = { dim: "dim", yellow: "warning", cyan: "accent", green: "success", red: "error" } as const
/** The host pads text by one column on each side. */
const PADDING_COLUMNS = 2
const COLUMNS_WITHOUT_TERMINAL = 160
const MOST_WRAPPED_LINES = 3

/** Where text is to be shown. */
export interface Look {
  columns: number
  paint: Paint
}

export function lookOf({ mode, ui: { theme } }: HostContext): Look {
  if (mode !== "tui" || !theme) return { columns: COLUMNS_WITHOUT_TERMINAL, paint: (_colour, text) => text }
  return {
    columns: process.stdout.columns - PADDING_COLUMNS,
    paint: (colour, text) => text && theme.fg(THEME_COLOURS[colour], text),
  }
}

/** A name in a column, which leaves most of the line to what follows it. */
export function shortName({ columns }: Look, name: string): string {
  return fitName(name, Math.min(40, Math.floor(columns / 3)))
}

export function fitAll({ columns }: Look, lines: string[]): string[] {
  return lines.map((line) => fit(line, columns))
}

export function wrapped({ columns }: Look, indent: string, text: string): string[] {
  return wrap(text, columns - indent.length, MOST_WRAPPED_LINES).map((line) => indent + line)
}
