import { Refusal, type RefusalCode } from "@omo-dag/engine"
import { plainText, table } from "@omo-dag/engine/text"
import type { Conversation } from "../conversation.ts"
import { listLines } from "../views/list.ts"
import { fitAll, lookOf } from "../views/look.ts"
import { CLIENT_VERBS, VERBS } from "./verbs.ts"
import { Words } from "./words.ts"

const RESET_STYLE = "\u001B[0m"

const HINTS: Partial<Record<RefusalCode, string>> = {
  run_not_found: "\n/dag lists the runs, /dag help the controls.",
}

/** Answers through the host's notices, which cost no model call and stay out of the model's context. */
export async function runCommand(conversation: Conversation, typed: string): Promise<void> {
  const tell = (text: string, level: "info" | "error"): Promise<void> =>
    conversation.safely(() => text && conversation.ctx.ui.notify(text, level))
  try {
    const text = (await linesFor(conversation, typed)).join("\n")
    // A terminal dims a notice, which would hide what the views dim themselves.
    const { mode, ui } = conversation.ctx
    await tell(mode === "tui" && ui.theme ? RESET_STYLE + text : text, "info")
  } catch (error) {
    const { code, message } = Refusal.from(error)
    await tell(plainText(message) + (HINTS[code] ?? ""), "error")
  }
}

async function linesFor(conversation: Conversation, typed: string): Promise<string[]> {
  const look = lookOf(conversation.ctx)
  const verbs = new Map(Object.entries({ ...VERBS, ...(conversation.ctx.mode === "rpc" && CLIENT_VERBS) }))
  const words = new Words(typed)
  const name = words.optional()
  if (name === "help") {
    const rows = Array.from(verbs, ([each, verb]) => [`${each} ${verb.operands}`, look.paint("dim", verb.summary)])
    return fitAll(look, ["/dag lists the runs. RUN is an id, its start, or a key.", ...table(rows, "  ")])
  }

  const engine = await conversation.engine()
  if (name === undefined) return listLines(look, await engine.list())
  const verb = verbs.get(name)
  if (verb) {
    words.usage = `/dag ${name} ${verb.operands}`
    return verb.perform({ conversation, engine, look, words })
  }
  if (words.text() === "") return linesFor(conversation, `show ${typed}`)
  throw new Refusal("invalid_arguments", `${JSON.stringify(name)} is none of ${[...verbs.keys()].join(", ")}.`)
}
