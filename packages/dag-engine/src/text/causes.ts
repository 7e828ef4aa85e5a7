import { type Evidence, gist, oneLine, plural } from "@omo-dag/core"
import type { Cause, Explanation } from "../explaining/why.ts"
import { fit, wrap } from "./layout.ts"
import { mark, type Paint } from "./states.ts"

/** A prompt or an agent's message may be pages long. */
const MESSAGE_CHARS = 500
const TAIL_LINES = 8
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

/** The last lines that a failed check printed. A reviewer's reasons are in the failure's own message. */
export function lastLines(evidence: Evidence | undefined, columns: number, most = TAIL_LINES): string[] {
  if (!evidence || evidence.passed || evidence.command === undefined) return []
  const lines = `${evidence.stdout}\n${evidence.stderr}`.split("\n").map(oneLine).filter(Boolean)
  return lines.slice(-most).map((line) => fit(line, columns))
}

function linesOf(look: Look, { depth, state, message, evidence, history = [] }: Cause): string[] {
  const indent = "  ".repeat(depth)
  const columns = look.columns - indent.length
  const hanging = (lead: string, width: number, text: string): string[] =>
    wrap(gist(text, MESSAGE_CHARS), columns - width).map((line, at) => (at === 0 ? lead : " ".repeat(width)) + line)
  const earlier = history.length - MOST_MOMENTS
  return [
    ...hanging(`${mark(look, state)} `, 2, message),
    ...lastLines(evidence, columns - 4).map((line) => look.paint("dim", `  │ ${line}`)),
    ...(earlier > 0 ? [look.paint("dim", `  ${plural(earlier, "earlier event")}, then:`)] : []),
    ...history.slice(-MOST_MOMENTS).flatMap((moment) => {
      const lead = `  ${new Date(moment.at).toTimeString().slice(0, 8)} `
      return hanging(look.paint("dim", lead), lead.length, moment.message)
    }),
  ].map((line) => indent + line)
}
