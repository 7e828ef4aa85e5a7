import type { EngineOptions } from "@omo-dag/engine"
import type { Conversation } from "./conversation.ts"

export function engineOptions({ ctx, sessionId }: Conversation): EngineOptions {
  return { cwd: ctx.cwd, sessionId }
}
