import { oneLine, splitWords } from "@omo-dag/engine/text"
import { spell } from "../command/words.ts"
import type { Look } from "./look.ts"

/** The steps that `/dag` has a verb for. */
const VERBS = ["amend", "approve", "finalize", "reject", "resume", "retry", "verify", "why"]

/** The engine's `dag` commands, as they are typed in the host. */
export function nextLines({ paint }: Look, commands: string[]): string[] {
  const typed = commands.flatMap((command) => {
    const [, verb, ...rest] = (splitWords(command) as { words: string[] }).words.filter((word) => word !== "--")
    return VERBS.includes(verb!) ? oneLine(["/dag", verb, ...rest.map(spell)].join(" ")) : []
  })
  return typed.map((step, index) => paint("dim", `${index === 0 ? "Next:" : "     "} ${step}`))
}
