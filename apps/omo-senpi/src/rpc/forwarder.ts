import { setImmediate as nextTurn } from "node:timers/promises"
import type { Engine, OverflowEvent, RunEvent, RunId } from "@omo-dag/engine"
import { onRequest, type Session } from "../background.ts"

/** One commit can hold thousands of events, and the host must stay responsive while they go out. */
const EVENTS_PER_TURN = 100

export interface Sink {
  send(event: RunEvent | OverflowEvent): unknown
  /** How many events may wait while `send` is busy. Default: the setting `subscriber_ring`. */
  ring?: number
  signal: AbortSignal
}

/**
 * Gives a function to call whenever the run may have new events. Those after `sinceSeq` reach the sink once and in
 * order, through pauses, retries and changes of owner.
 */
export function forwarder(session: Session, engine: Engine, runId: RunId, sinceSeq: number, sink: Sink): () => void {
  const { ring, signal } = sink
  let lastSeq = sinceSeq
  // A subscription ends when the run's owner lets go. The next owner's events ask for another.
  return onRequest(session, 0, async () => {
    if (signal.aborted) return
    for await (const event of await engine.subscribe({ runId, sinceSeq: lastSeq, ring, signal })) {
      if (signal.aborted) return
      await sink.send(event)
      lastSeq = event.seq
      if (lastSeq % EVENTS_PER_TURN === 0) await nextTurn()
    }
  })
}
