import type { Conversation } from "../conversation.ts"
import type { Host } from "../host.ts"
import { load } from "../load.ts"
import { ID, REQUEST, RESUMPTION } from "./inputs.ts"

const TOOLS = {
  execute: {
    parameters: REQUEST,
    description:
      "Run dependent tasks one at a time in this git workspace, which must be clean, each by an agent and accepted " +
      "only by its checks. Blocks until the request is accepted or needs attention.",
  },
  status: { parameters: ID, description: "Show an Auto DAG request, and whether the workspace has drifted from it." },
  resume: {
    parameters: RESUMPTION,
    description:
      "Take up an Auto DAG request that needs attention, and block as auto_dag_execute does. retry + taskId: let a " +
      "worker go on. verify + taskId: check work repaired by hand. replace + task: redefine an unfinished task. " +
      "finalize: rerun final verification. approve_final_judgment: overrule the final reviewer, if the user agrees.",
  },
  abort: { parameters: ID, description: "Stop an Auto DAG request. It can be resumed." },
}

export function registerAutoDag(pi: Host, current: () => Conversation): void {
  for (const verb of Object.keys(TOOLS) as (keyof typeof TOOLS)[]) {
    pi.registerTool({
      name: `auto_dag_${verb}`,
      label: `Auto DAG ${verb}`,
      ...TOOLS[verb],
      async execute(_toolCallId, args, signal, _onUpdate, ctx) {
        const conversation = current()
        const [{ autoDag }, engine] = await Promise.all([load(), conversation.engine()])
        return autoDag[verb]({ engine, ctx, sdk: conversation.sdk, signal }, args)
      },
    })
  }
}
