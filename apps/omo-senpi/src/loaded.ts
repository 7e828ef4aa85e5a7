// All that the host loads only on demand. What a tool, a command or an RPC handler needs is exported from here, and
// reached by `await load()`.
import { type Engine, openEngine } from "@omo-dag/engine"
import type { Conversation } from "./conversation.ts"
import { engineOptions } from "./engine-options.ts"
import { attachPushes } from "./rpc/pushes.ts"
import { attachWidget } from "./views/attach-widget.ts"
import { attachWake } from "./wake.ts"

export { workflow } from "@omo-dag/engine/tool"
export * as autoDag from "./auto-dag/tools.ts"
export { runCommand } from "./command/command.ts"
export { complete } from "./command/complete.ts"
export { answer } from "./rpc/requests.ts"
export { markTold } from "./told.ts"

/** Opens a conversation's engine, recovers its runs, and starts all that follows them until its `signal` aborts. */
export async function open(conversation: Conversation, forkedFrom?: string): Promise<Engine> {
  const { feed, signal } = conversation
  signal.throwIfAborted()
  const engine = await openEngine(engineOptions(conversation))
  // Shutdown waits for this function, which may itself be waiting for a claim.
  signal.addEventListener("abort", () => void engine.close())
  if (signal.aborted) return engine
  const onFault = (error: Error): void => conversation.warn(error.message)
  await conversation.safely(async () => {
    await engine.follow({
      signal,
      onEvents: (events) => void conversation.safely(() => feed.emit("events", events)),
      onActivity: (activity) => void conversation.safely(() => feed.emit("activity", activity)),
      onRest: (runId) => void conversation.safely(() => feed.emit("rest", runId)),
      onFault,
    })
    await engine.recover({ forkedFrom, onFault })
  })
  for (const attach of [attachWake, attachPushes, attachWidget])
    void conversation.safely(() => attach(conversation, engine))
  return engine
}
