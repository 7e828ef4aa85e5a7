import type { Conversation } from "../conversation.ts"
import type { Host } from "../host.ts"
import { REQUEST_NAMES } from "./names.ts"

export function registerRequests({ rpc }: Host, current: () => Conversation): void {
  for (const name of REQUEST_NAMES) {
    rpc?.handle(name, async (params) => (await import("../loaded.ts")).answer(() => current().engine(), name, params))
  }
}
