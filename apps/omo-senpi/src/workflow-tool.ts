import { setImmediate as turn } from "node:timers/promises"
import { forgive, WORKFLOW_TOOL } from "@omo-dag/engine/light"
import type { Conversation } from "./conversation.ts"
import type { Host, ToolResult } from "./host.ts"
import { load } from "./load.ts"

export function registerWorkflow(pi: Host, current: () => Conversation): void {
  pi.registerTool({
    ...WORKFLOW_TOOL,
    label: "Workflow",
    promptSnippet: "Run a dependency graph of coding agents in the background, with checks",
    prepareArguments: forgive,
    outputSchema: { type: "object", properties: { text: { type: "string" }, details: { type: "object" } } },
    async execute(_toolCallId, args, signal, _onUpdate, { hasUI }) {
      const conversation = current()
      const { markTold, workflow } = await load()
      // With no interface, the host exits at the end of the turn, so nobody is left to wake.
      const caller = { isWoken: hasUI, signal }
      const { text, details, shown } = await workflow(() => conversation.engine(), { detach: true, ...args }, caller)
      if (shown) await conversation.safely(() => markTold(conversation, shown))
      // The host serialises `details` several times, which for a large run is best done in a turn of its own.
      await turn()
      return { content: [{ type: "text", text }], details, structuredContent: { text, details } } as ToolResult
    },
  })
}
