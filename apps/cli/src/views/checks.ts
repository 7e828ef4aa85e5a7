import type { Engine, Evidence } from "@omo-dag/engine"
import { timeOfDay } from "@omo-dag/engine/text"
import { evidenceName } from "./acceptance.ts"
import { mark, oneLine, paint, plainText } from "./text.ts"

/** Oldest first, so that the newest is what stays in sight. */
export function describeChecks({ nodeId, evidence }: Awaited<ReturnType<Engine["checks"]>>): string[] {
  if (evidence.length === 0) return [`No check or review of ${oneLine(nodeId ?? "the final tree")} has ended.`]
  return evidence.flatMap((each, index) => [...(index > 0 ? [""] : []), ...linesOf(each)])
}

function linesOf(evidence: Evidence): string[] {
  const { passed, command, fault, stdout, stderr, at } = evidence
  const isReview = command === undefined
  const title = fault && !isReview ? oneLine(fault.message) : evidenceName(evidence)
  const printed = passed && !isReview ? [] : [stdout, stderr].map((text) => plainText(text).trimEnd())
  return [
    `${mark(passed ? "completed" : "failed")} ${paint("bold", title)}  ${paint("dim", timeOfDay(at))}`,
    ...printed.filter(Boolean),
  ]
}
