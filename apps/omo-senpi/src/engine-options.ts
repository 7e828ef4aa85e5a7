import type { EngineOptions } from "@omo-dag/engine"
import type { Conversation } from "./conversation.ts"
import { ownPi } from "./own-pi.ts"

export function engineOptions(conversation: Conversation): EngineOptions {
  const { ctx, sessionId } = conversation
  // A host that has no notion of trust loads any project's own extensions too.
  const trustsProject = ctx.isProjectTrusted?.() ?? true
  const pi = ownPi()
  // The refusal may have been for this process only, and then a worker would not know of it.
  if (!trustsProject) pi?.args.push("--no-approve")
  return {
    cwd: ctx.cwd,
    sessionId,
    host: {
      trustsProject,
      pi,
      model: () => ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
      onWarning: (text) => conversation.warn(text),
    },
  }
}
