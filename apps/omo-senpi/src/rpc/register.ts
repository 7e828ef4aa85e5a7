import type { Conversation } from "../conversation.ts"
import type { Host } from "../host.ts"
import { load } from "../load.ts"
import { REQUEST_NAMES } from "./names.ts"

export function registerRequests({ rpc }: Host, current: () => Conversation): void {
  for (const name of REQUEST_NAMES) {
    rpc?.handle(name, async (params) => (await load()).answer(() => current().engine(), name, params))
  }
}
