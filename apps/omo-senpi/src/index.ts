// The host loads this file at every start, so it and all that it imports stay tiny: no zod, and from the engine only
// types and "@omo-dag/engine/light". Everything else is behind `import("./loaded.ts")`.
import { Conversation } from "./conversation.ts"
import type { Host } from "./host.ts"

export default function omoDag(pi: Host): void {
  // A worker starts no runs of its own.
  if (process.env.DAG_RUN_ID) return

  let conversation: Conversation | undefined
  const current = (): Conversation => {
    if (!conversation) throw new Error("The session has not started yet.")
    return conversation
  }

  pi.on("session_start", async (event, ctx) => {
    // senpi can announce one session twice.
    if (conversation?.sessionId === ctx.sessionManager.getSessionId() && !conversation.signal.aborted) return
    await conversation?.close()
    conversation = new Conversation(pi, ctx, event)
  })
  pi.on("session_shutdown", () => conversation?.close())

  // Tools, commands and RPC handlers, each as `registerThing(pi, current)`.
  void current
}
