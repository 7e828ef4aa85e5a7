import type { EngineOptions } from "@omo-dag/engine"
import type { Conversation } from "./conversation.ts"
import { piHostOf } from "./in-process.ts"
import { ownPi } from "./own-pi.ts"

export function engineOptions(conversation: Conversation): EngineOptions {
  const { ctx, sessionId } = conversation
  const trustsProject = ctx.isProjectTrusted()
  const pi = ownPi()
  // The refusal may have been for this process only, and then a worker would not know of it.
  if (!trustsProject) pi?.args.push("--no-approve")
  // These tools of senpi's have a model end its turn and wait to be woken, but a worker's turn is all of its work.
  if (conversation.pi.rpc) pi?.args.push("--exclude-tools", "monitor,eval")
  return {
    cwd: ctx.cwd,
    sessionId,
    piHost: piHostOf(conversation),
    host: {
      trustsProject,
      pi,
      model: () => ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
      onWarning: (text) => conversation.warn(text),
    },
  }
}
