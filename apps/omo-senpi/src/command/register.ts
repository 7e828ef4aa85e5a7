import type { Conversation } from "../conversation.ts"
import type { Host } from "../host.ts"
import { load } from "../load.ts"

export function registerCommand(pi: Host, current: () => Conversation): void {
  pi.registerCommand("dag", {
    description: "List, show and control this conversation's runs",
    handler: async (args) => (await load()).runCommand(current(), args),
    getArgumentCompletions: async (typed) => (await load()).complete(current(), typed),
  })
}
