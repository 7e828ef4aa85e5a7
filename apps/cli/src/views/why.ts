import type { Explanation } from "@omo-dag/engine"
import { causeLines } from "@omo-dag/engine/text"
import { nextLines } from "./next-steps.ts"
import { paint, stdoutColumns } from "./text.ts"

export function describeWhy(explanation: Explanation): string[] {
  return [...causeLines({ paint, columns: stdoutColumns() }, explanation), ...nextLines(explanation.next)]
}
