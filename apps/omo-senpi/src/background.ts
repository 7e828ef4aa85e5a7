// Work that goes on beside a conversation. It ends with the session, and never keeps the host alive.
import { setTimeout as sleep } from "node:timers/promises"
import type { Conversation } from "./conversation.ts"

/** As much of a conversation as its onlookers need. */
export type Session = Pick<Conversation, "sessionId" | "feed" | "signal" | "safely">

export function repeat(session: Session, intervalMs: number, work: () => void): void {
  const timer = setInterval(() => void session.safely(work), intervalMs).unref()
  session.signal.addEventListener("abort", () => clearInterval(timer))
}

/** Gives a way to ask for `work`. Requests within `gatherMs` share a run, and those during a run share the next. */
export function onRequest(session: Session, gatherMs: number, work: () => unknown): () => void {
  let isWanted = false
  let isBusy = false

  async function serve(): Promise<void> {
    isBusy = true
    while (isWanted) {
      if (gatherMs > 0) await sleep(gatherMs, undefined, { ref: false })
      isWanted = false
      await session.safely(work)
    }
    isBusy = false
  }

  return () => {
    isWanted = true
    if (!isBusy) void serve()
  }
}
