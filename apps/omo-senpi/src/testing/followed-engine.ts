import { library } from "@omo-dag/engine/testing"
import { Conversation } from "../conversation.ts"

/** A real engine in this process, whose feed is that of a conversation with no host. */
export async function followedEngine(options = {}) {
  const place = library()
  const engine = await place.engine({ sessionId: "session", ...options })
  const warnings = []
  const ctx = {
    cwd: place.cwd,
    sessionManager: { getSessionId: () => "session", getHeader: () => null },
    ui: { notify: (text) => warnings.push(text) },
  }
  const conversation = new Conversation({}, ctx, { reason: "new" })
  const { sessionId, feed, signal } = conversation
  place.defer(() => conversation.close())
  await engine.follow({
    signal,
    onEvents: (events) => feed.emit("events", events),
    onActivity: (activity) => feed.emit("activity", activity),
    onRest: (runId) => feed.emit("rest", runId),
    onFault: ({ message }) => conversation.warn(message),
  })
  return { place, engine, warnings, session: { sessionId, feed, signal, safely: (work) => conversation.safely(work) } }
}
