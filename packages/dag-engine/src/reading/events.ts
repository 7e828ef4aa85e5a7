import { setTimeout as sleep } from "node:timers/promises"
import { overflow, type OverflowEvent, publish, type RunEvent, type RunId, type StoredEvent } from "@omo-dag/core"
import { EventReader, RunReader } from "@omo-dag/store"
import type { Context } from "../context.ts"

const POLL_MS = 25

/** The events after `sinceSeq` that are on disk now. */
export async function storedEvents(
  { folder }: Context,
  runId: RunId,
  sinceSeq: number,
): Promise<{ events: RunEvent[]; headSeq: number }> {
  const events: RunEvent[] = []
  const { run } = await new RunReader(folder, runId).read((commit) => {
    for (const event of commit) if (event.seq > sinceSeq) events.push(publish(runId, event))
  })
  return { events, headSeq: run.lastSeq }
}

/** Tells `listener` every event after `sinceSeq`, once and in order, until the run has no owner or `signal` aborts. */
export async function followEvents(
  context: Context,
  runId: RunId,
  sinceSeq: number,
  listener: (events: RunEvent[]) => void,
  signal: AbortSignal,
): Promise<void> {
  let reader = new EventReader(context.folder, runId, sinceSeq)
  let lastSeq = sinceSeq
  const published = (commit: StoredEvent[]): RunEvent[] => commit.map((event) => publish(runId, event))
  const tell = (events: RunEvent[]): void => {
    const fresh = events.filter(({ seq }) => seq > lastSeq)
    if (fresh.length === 0 || signal.aborted) return
    lastSeq = fresh.at(-1)!.seq
    listener(fresh)
  }
  const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }))

  while (!signal.aborted) {
    // What our own owner commits while the journal is being read is held back until that has caught up.
    const owner = context.owners.get(runId)
    let heldBack: RunEvent[][] | undefined = []
    const onCommit = (commit: StoredEvent[]): void =>
      heldBack ? void heldBack.push(published(commit)) : tell(published(commit))
    owner?.commits.on("commit", onCommit)
    try {
      const backlog: RunEvent[][] = []
      const holder = await reader.read((commit) => backlog.push(published(commit)))
      tell(backlog.flat())
      heldBack.forEach(tell)
      heldBack = undefined
      if (!holder || (!owner && context.closing.signal.aborted)) return
      await (owner ? Promise.race([owner.released, aborted]) : sleep(POLL_MS))
      // What the owner has told is not decoded again.
      if (owner) reader = new EventReader(context.folder, runId, lastSeq)
    } finally {
      owner?.commits.off("commit", onCommit)
    }
  }
}

/**
 * `followEvents` for a consumer that takes its time. One that keeps up, or is only catching up, misses nothing. While
 * it is busy the newest `ringSize` events wait for it; it is told of any others by an overflow event.
 */
export async function* subscribe(
  context: Context,
  runId: RunId,
  sinceSeq: number,
  ringSize: number,
  signal?: AbortSignal,
): AsyncGenerator<RunEvent | OverflowEvent> {
  const finished = new AbortController()
  let ring: RunEvent[] = []
  let dropped: [first: RunEvent, last: RunEvent] | undefined
  let wake: (() => void) | undefined
  let isOver = false
  const arrive = (events: RunEvent[]): void => {
    ring = ring.concat(events)
    const lost = wake ? [] : ring.splice(0, ring.length - ringSize)
    if (lost.length > 0) dropped = [dropped?.[0] ?? lost[0]!, lost.at(-1)!]
    wake?.()
  }
  const following = followEvents(
    context,
    runId,
    sinceSeq,
    arrive,
    AbortSignal.any([finished.signal, ...(signal ? [signal] : [])]),
  )
  const end = (): void => {
    isOver = true
    wake?.()
  }
  following.then(end, end)

  try {
    while (ring.length > 0 || !isOver) {
      if (ring.length === 0) await new Promise<void>((resolve) => (wake = resolve))
      const batch = dropped ? [overflow(...dropped), ...ring] : ring
      ;[ring, dropped, wake] = [[], undefined, undefined]
      yield* batch
    }
    await following
  } finally {
    finished.abort()
  }
}
