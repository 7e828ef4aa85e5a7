import { type Cause, type Explanation, plural } from "@omo-dag/engine"
import { evidenceTail } from "./acceptance.ts"
import { nextLines } from "./next-steps.ts"
import { fit, mark, oneLine, paint } from "./text.ts"

/** A prompt or an agent's message may be pages long. */
const MOST_COLUMNS = 500

export function describeWhy({ causes, moreCauses, next }: Explanation): string[] {
  return [
    ...causes.flatMap(describeCause),
    ...(moreCauses > 0 ? [`  and ${plural(moreCauses, "more node")} in its way`] : []),
    ...nextLines(next),
  ]
}

function describeCause({ depth, state, message, evidence, history = [] }: Cause): string[] {
  const indent = "  ".repeat(depth)
  return [
    `${indent}${mark(state)} ${fit(oneLine(message), MOST_COLUMNS)}`,
    ...evidenceTail(evidence, `${indent}  │ `),
    ...history.map(
      (moment) =>
        `${indent}  ${paint("dim", new Date(moment.at).toTimeString().slice(0, 8))} ${fit(oneLine(moment.message), MOST_COLUMNS)}`,
    ),
  ]
}
