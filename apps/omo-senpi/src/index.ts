// The host loads this file at every start, so it and all that it imports stay tiny: no zod, and from the engine only
// types and "@omo-dag/engine/light". Everything else is behind `load()`.
import { registerAutoDag } from "./auto-dag/register.ts"
import { registerCommand } from "./command/register.ts"
import { Conversation } from "./conversation.ts"
import type { Host, PiSdk } from "./host.ts"
import { registerRequests } from "./rpc/register.ts"
import { announceSdk } from "./sdk/root.ts"
import { registerWakeMessage } from "./wake-message.ts"
import { registerWorkflow } from "./workflow-tool.ts"

/** `sdk` comes from the file that the manifest names, which scripts/bundle.ts writes. */
export default function omoDag(pi: Host, sdk: PiSdk): void {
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
    conversation = new Conversation(pi, ctx, event, sdk)
  })
  pi.on("session_shutdown", () => conversation?.close())

  registerWorkflow(pi, current)
  registerAutoDag(pi, current)
  registerCommand(pi, current)
  registerRequests(pi, current)
  registerWakeMessage(pi, sdk)
  announceSdk()
}
