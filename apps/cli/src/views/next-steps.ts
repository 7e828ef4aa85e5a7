import { type Step, widthOf } from "@omo-dag/engine/text"
import { paint, plainText, stdoutColumns, table } from "./text.ts"

/** A command is never cut or wrapped, so that it can be pasted. On a terminal with room, each says what it is for. */
export function nextLines(steps: (Step | string)[], columns = stdoutColumns()): string[] {
  const rows = steps.map((step, index) => [
    `${index === 0 ? paint("bold", "Next:") : "     "} ${showCommand(typeof step === "string" ? step : step.command)}`,
    typeof step === "string" ? "" : paint("dim", `# ${step.purpose}`),
  ])
  const explained = table(rows)
  const hasRoom = columns < Infinity && explained.every((line) => widthOf(line) <= columns)
  return hasRoom ? explained : rows.map(([command]) => command!)
}

export function showCommand(command: string): string {
  return paint("cyan", plainText(command).replaceAll(/[^\S ]/g, " "))
}
