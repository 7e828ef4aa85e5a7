import type { Conversation } from "../conversation.ts"
import type { Host } from "../host.ts"

export function registerCommand(pi: Host, current: () => Conversation): void {
  pi.registerCommand("dag", {
    description: "List, show and control this conversation's runs",
    handler: async (args) => (await import("../loaded.ts")).runCommand(current(), args),
    getArgumentCompletions: async (typed) => (await import("../loaded.ts")).complete(current(), typed),
  })
}
