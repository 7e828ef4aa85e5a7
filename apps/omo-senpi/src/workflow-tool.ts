import { forgive, WORKFLOW_TOOL } from "@omo-dag/engine/light"
import type { Conversation } from "./conversation.ts"
import type { Host } from "./host.ts"

export function registerWorkflow(pi: Host, current: () => Conversation): void {
  pi.registerTool({
    ...WORKFLOW_TOOL,
    label: "Workflow",
    promptSnippet: "Run a dependency graph of coding agents in the background, with checks",
    prepareArguments: forgive,
    outputSchema: { type: "object", properties: { text: { type: "string" }, details: { type: "object" } } },
    async execute(_toolCallId, args, signal) {
      const conversation = current()
      const { markTold, workflow } = await import("./loaded.ts")
      const { text, details, shown } = await workflow(() => conversation.engine(), args, { isWoken: true, signal })
      if (shown) await conversation.safely(() => markTold(conversation, shown))
      return { content: [{ type: "text", text }], details, structuredContent: { text, details } }
    },
  })
}
