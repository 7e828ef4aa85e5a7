// For a host with no `pi.rpc`. A client sends `/dag` prompts, which reach no model, and is answered by session entries.
import type { Engine, RunId } from "@omo-dag/engine"
import type { Conversation } from "../conversation.ts"
import { forwarder } from "./forwarder.ts"
import { EVENT_CHANNEL, type RequestName } from "./names.ts"
import { answer } from "./requests.ts"

const followers = new WeakMap<Conversation, Map<RunId, AbortController>>()

export async function replyByEntry(conversation: Conversation, name: RequestName, params: unknown): Promise<void> {
  const reply = await answer(() => conversation.engine(), name, params)
  await conversation.safely(() => conversation.pi.appendEntry(name, reply))
}

/** Sends the run's events after `sinceSeq` for the rest of the session, in place of any earlier such request. */
export function followByEntries(conversation: Conversation, engine: Engine, runId: RunId, sinceSeq: number): void {
  const following = followers.get(conversation) ?? new Map<RunId, AbortController>()
  const replaced = new AbortController()
  following.get(runId)?.abort()
  followers.set(conversation, following.set(runId, replaced))

  const wake = forwarder(conversation, engine, runId, sinceSeq, {
    send: (event) => conversation.pi.appendEntry(EVENT_CHANNEL, event),
    ring: Infinity,
    signal: AbortSignal.any([conversation.signal, replaced.signal]),
  })
  conversation.feed.on("events", ([event]) => event!.runId === runId && wake())
  wake()
}
