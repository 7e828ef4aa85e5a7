import { oneLine, shortId } from "@omo-dag/engine/text"
import type { Conversation } from "../conversation.ts"
import { type Verb, VERBS } from "./verbs.ts"
import { spell, Words } from "./words.ts"

const MOST_COMPLETIONS = 50

interface Completion {
  value: string
  label: string
  description: string
}

/** The host replaces all that was typed after `/dag` with a completion's value. */
export async function complete(conversation: Conversation, typed: string): Promise<Completion[] | null> {
  const start = typed.slice(typed.lastIndexOf(" ") + 1)
  const before = typed.slice(0, typed.length - start.length)
  // A fault is for the command to report, once it is sent.
  const choices = await choicesAfter(conversation, new Words(before).all()).catch(() => [])
  const matches = choices.filter(({ value, label }) => value.startsWith(start) || label.startsWith(start))
  // While a list is open, Enter picks from it and does not send the command.
  if (matches.length === 0 || matches.some(({ value, label }) => value === start || label === start)) return null
  return matches.slice(0, MOST_COMPLETIONS).map((choice) => ({ ...choice, value: before + choice.value }))
}

async function choicesAfter(conversation: Conversation, [name, runId, ...nodeIds]: string[]): Promise<Completion[]> {
  const verbs = Object.entries(VERBS)
  if (name === undefined) {
    const choices = verbs.map(([label, { summary }]) => ({ value: `${label} `, label, description: summary }))
    return [...(await runChoices(conversation)), ...choices]
  }
  const verb = new Map(verbs).get(name)
  if (verb && runId === undefined) return runChoices(conversation, verb)
  if (!verb?.nodes || (nodeIds.length > 0 && !verb.operands.includes("NODE…"))) return []
  const { nodes } = await (await conversation.engine()).snapshot({ runId: runId! })
  return nodes
    .filter(({ id, state }) => verb.nodes!.includes(state) && !nodeIds.includes(id) && id === oneLine(id))
    .map(({ id, state }) => ({ value: spell(id), label: id, description: state }))
}

async function runChoices(conversation: Conversation, verb?: Verb): Promise<Completion[]> {
  const { runs } = await (await conversation.engine()).list({ statuses: verb?.runs })
  return runs.map(({ runId, runKey, status, counts }) => ({
    value: shortId(runId),
    label: oneLine(runKey),
    description: `${status} ${counts.completed}/${counts.total}`,
  }))
}
