import { styleText } from "node:util"
import type { NodeStatus, RunRow, RunStatus } from "@omo-dag/engine"
import * as text from "@omo-dag/engine/text"

export { effort, fit, names, oneLine, plainText, shortId, since, spending, table } from "@omo-dag/engine/text"

type Style = Parameters<typeof styleText>[0]

/** Whether the cursor can be moved in it. */
export function isScreen(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== "dumb"
}

const usesColour = isScreen(process.stdout) && !process.env.NO_COLOR

/** A pipe has no width. */
export function stdoutColumns(): number {
  return process.stdout.columns || Infinity
}

export function paint(style: Style, words: string): string {
  return usesColour && words !== "" ? styleText(style, words) : words
}

export function mark(status: NodeStatus | RunStatus): string {
  return text.mark({ paint }, status)
}

export function standing(run: Pick<RunRow, "status" | "pause">): string {
  return text.standing({ paint }, run)
}

export function statusWord(status: NodeStatus | RunStatus): string {
  return paint(text.LOOKS[status][1], status)
}

/** `lead`, which may have colour, and then `words`: on its line if they fit, else wrapped and indented. */
export function paragraph(lead: string, words: string, columns: number, indent = "  ", mostLines = 4): string[] {
  const room = columns - text.widthOf(lead) - 1
  const below = (rest: string, most: number): string[] =>
    rest === "" ? [] : text.wrap(rest, columns - indent.length, most).map((line) => indent + line)
  if (text.widthOf(words) > room && room < columns / 3) return [text.fit(lead, columns), ...below(words, mostLines)]
  const first = text.wrap(words, room)[0]!
  return [`${lead} ${first}`.trimEnd(), ...below(words.slice(first.length).trimStart(), mostLines - 1)]
}
