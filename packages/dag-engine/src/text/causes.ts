import { gist, plural } from "@omo-dag/core"
import type { Cause, Explanation } from "../explaining/why.ts"
import { failureLine, failureOf } from "./failures.ts"
import { timeOfDay } from "./figures.ts"
import { fit, wrap } from "./layout.ts"
import { mark, type Paint } from "./states.ts"

/** A prompt or an agent's message may be pages long. */
const MESSAGE_CHARS = 500
const MOST_MOMENTS = 8

interface Look {
  paint: Paint
  columns: number
}

/** The answer of `why`, as a tree. */
export function causeLines(look: Look, { causes, moreCauses }: Explanation): string[] {
  const more = moreCauses > 0 ? [`  and ${plural(moreCauses, "more node")} in its way`] : []
  return [...causes.flatMap((cause) => linesOf(look, cause)), ...more]
}

function linesOf(look: Look, { depth, state, message, evidence, history = [] }: Cause): string[] {
  const indent = "  ".repeat(depth)
  const columns = look.columns - indent.length
  const hanging = (lead: string, width: number, text: string): string[] =>
    wrap(text, columns - width).map((line, at) => (at === 0 ? lead : " ".repeat(width)) + line)
  const earlier = history.length - MOST_MOMENTS
  const { headline, lines } = failureOf(message, evidence)
  return [
    ...hanging(`${mark(look, state)} `, 2, gist(headline, MESSAGE_CHARS)),
    ...lines.map((line) => look.paint("dim", `  │ ${fit(line, Math.min(MESSAGE_CHARS, columns - 4))}`)),
    ...(earlier > 0 ? [look.paint("dim", `  ${plural(earlier, "earlier event")}, then:`)] : []),
    ...history.slice(-MOST_MOMENTS).flatMap((moment) => {
      const lead = `  ${timeOfDay(moment.at)} `
      return hanging(look.paint("dim", lead), lead.length, failureLine(moment.message, MESSAGE_CHARS))
    }),
  ].map((line) => indent + line)
}
