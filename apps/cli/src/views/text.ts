import { styleText } from "node:util"
import type { NodeStatus, RunStatus } from "@omo-dag/engine"
import { LOOKS } from "@omo-dag/engine/text"

export { effort, fit, names, oneLine, plainText, shortId, since, spending, table } from "@omo-dag/engine/text"

type Style = Parameters<typeof styleText>[0]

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
