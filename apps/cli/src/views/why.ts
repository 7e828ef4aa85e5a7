import { type Cause, type Explanation, plural } from "@omo-dag/engine"
import { evidenceTail } from "./acceptance.ts"
import { nextLines } from "./next-steps.ts"
import { fit, mark, oneLine, paint, paragraph, stdoutColumns } from "./text.ts"

/** A prompt or an agent's message may be pages long. */
const MOST_COLUMNS = 500
const MOST_LINES = 8

export function describeWhy({ causes, moreCauses, next }: Explanation): string[] {
  return [
    ...causes.flatMap(describeCause),
    ...(moreCauses > 0 ? [`  and ${plural(moreCauses, "more node")} in its way`] : []),
    ...nextLines(next),
  ]
}

function describeCause({ depth, state, message, evidence, history = [] }: Cause): string[] {
  const indent = "  ".repeat(depth)
  const say = (lead: string, words: string, below: string): string[] =>
    paragraph(indent + lead, fit(oneLine(words), MOST_COLUMNS), stdoutColumns(), indent + below, MOST_LINES)
  return [
    ...say(mark(state), message, "  "),
    ...evidenceTail(evidence, `${indent}  │ `, stdoutColumns()),
    ...history.flatMap((moment) =>
      say(`  ${paint("dim", new Date(moment.at).toTimeString().slice(0, 8))}`, moment.message, "    "),
    ),
  ]
}
