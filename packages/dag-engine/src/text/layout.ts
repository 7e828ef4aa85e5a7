// Lines in a terminal's columns. Text that comes here has no escape codes but those of colour.
import { oneLine, preview } from "@omo-dag/core"
import measure from "fast-string-truncated-width"

/** A character comes with all that is joined to it, so that no cut falls inside a flag or a family. */
const COLOUR_OR_CHARACTER = /\u001B\[[\d;]*m|\p{RI}{2}|.(?:[\p{M}\p{Emoji_Modifier}]|\u200D\p{Emoji})*/gsu
/** Names that are alike commonly differ in a number at their end. */
const NUMBERED_END = /\[?\d{1,6}\]?$/
/** ASCII, and our own marks. Measuring is slow, and a list of runs has thousands of cells. */
const ONE_COLUMN_EACH = /^[ -~·○◌‖●✓✗⊘–…]*$/
const NAME_CHARS = 1000

/** The library counts no mark, but a spacing one, such as most Indic vowel signs, takes a column. */
export function widthOf(text: string): number {
  if (ONE_COLUMN_EACH.test(text)) return text.length
  return measure(text).width + (text.match(/\p{Mc}/gu)?.length ?? 0)
}

/** Cuts a line to `columns` of a terminal, wide characters and colours allowed for. */
export function fit(line: string, columns: number): string {
  if (columns === Infinity || widthOf(line) <= columns) return line
  const kept = startOf(line, columns - 1).trimEnd()
  return `${kept}…${kept.includes("\u001B") ? "\u001B[0m" : ""}`
}

/** A user's name for something, in at most `columns`. */
export function fitName(name: string, columns: number): string {
  const line = oneLine(preview(name, NAME_CHARS))
  const [end = ""] = NUMBERED_END.exec(line) ?? []
  return end.length + 1 < columns
    ? fit(line.slice(0, line.length - end.length), columns - end.length) + end
    : fit(line, columns)
}

/** Breaks a line without colour between words, or inside one that is too long. What is beyond `mostLines` is cut. */
export function wrap(text: string, columns: number, mostLines = Infinity): string[] {
  const lines: string[] = []
  let rest = text
  while (lines.length + 1 < mostLines && widthOf(rest) > columns) {
    const start = startOf(rest, columns)
    if (start === "") break
    const space = rest.lastIndexOf(" ", start.length)
    const end = space > start.length / 3 ? space : start.length
    lines.push(rest.slice(0, end))
    rest = rest.slice(end).trimStart()
  }
  return rest === "" && lines.length > 0 ? lines : [...lines, fit(rest, columns)]
}

/** How many rows a terminal folds a line into. A wide character is never split. */
export function rowsOf(line: string, columns: number): number {
  const start = widthOf(line) > columns && startOf(line, columns)
  return start ? 1 + rowsOf(line.slice(start.length), columns) : 1
}

/** Figures side by side, on as many lines as it takes to keep each whole. `indent` is for the lines after the first. */
export function flow(figures: string[], columns: number, indent = ""): string[] {
  const lines: string[] = []
  for (const figure of figures) {
    const longer = `${lines.at(-1)} · ${figure}`
    if (lines.length > 0 && widthOf(longer) <= columns) lines.splice(-1, 1, longer)
    else lines.push(fit(lines.length > 0 ? indent + figure : figure, columns))
  }
  return lines
}

/** Lines up the columns, and leaves out those that are empty. The columns in `figures` are set to the right. */
export function table(rows: string[][], indent = "", figures: number[] = []): string[] {
  const widths = rows.map((row) => row.map(widthOf))
  const widest = widths.reduce((most, row) => row.map((width, column) => Math.max(width, most[column] ?? 0)), [])
  return rows.map((row, line) => {
    const cells = row.map((cell, column) => {
      const padding = " ".repeat(widest[column]! - widths[line]![column]!)
      return figures.includes(column) ? padding + cell : cell + padding
    })
    return (indent + cells.filter((cell) => cell !== "").join("  ")).trimEnd()
  })
}

// The library's own place to cut is too late after a symbol, and can fall inside an emoji.
function startOf(line: string, columns: number): string {
  let [kept, width] = ["", 0]
  for (const [piece] of line.matchAll(COLOUR_OR_CHARACTER)) {
    width += widthOf(piece)
    if (width > columns) break
    kept += piece
  }
  return kept
}
