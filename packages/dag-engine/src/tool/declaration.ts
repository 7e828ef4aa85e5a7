export const ACTIONS = [
  "start",
  "attach",
  "snapshot",
  "wait",
  "cancel",
  "retry",
  "send",
  "amend",
  "list",
  "why",
  "output",
  "evidence",
  "pause",
  "resume",
  "verify",
  "finalize",
] as const

export type Action = (typeof ACTIONS)[number]

const DESCRIPTION = `Runs a dependency graph of coding agents and commands in the background. Runs survive restarts.
- start (definition): returns at once. The same key and definition give the same run.
- list; snapshot, attach (run_id): where runs stand. wait (run_id, detach: false): blocks until the run settles or pauses.
- why (run_id, node_id): why a node waits, failed or was skipped, traced to the first cause.
- output, evidence (run_id, node_id): a node's reply; what its checks found. evidence with no node_id: the final checks.
- retry (run_id; node_id or node_ids, else all failed; prompt for one node). send (run_id, node_id, message): steers or revives an agent.
- amend (run_id, the whole definition): unchanged nodes keep their results.
- verify (run_id, node_id): checks work that you repaired. finalize (run_id): runs the final checks again.
- pause, resume (run_id). cancel (run_id; node_id for one node).`

const DEFINITION = `{key, name?, goal?, workspace?: "shared" | "worktree", finalChecks?: [command], nodes: [node]}. \
A node is {id, dependsOn?: [id], checks?: [command]} with either prompt and subagent_type ("pi", "implementer", \
"reviewer", "scout") or category, or else run: command. An agent sees only goal and its own prompt. No shell runs a command. \
{{nodes.ID.output}} and {{nodes.ID.output.field}} in a prompt or a word pass an ancestor's reply on; output: a JSON Schema \
holds a reply to a shape. forEach: a list, or "nodes.ID.output.field", makes one child for each {{item}}. \
approval: a question, in place of prompt or run, waits for the person.`

/**
 * The `workflow` tool as a model is told of it. The schema is flat, since some providers drop a union at the top. It is
 * also loose, with no `enum` and nothing required, so that mistakes reach the tool, whose refusals say how to fix them.
 */
export const WORKFLOW_TOOL = {
  name: "workflow",
  description: DESCRIPTION,
  parameters: {
    type: "object",
    properties: {
      action: { type: "string", description: `Required. One of: ${ACTIONS.join(", ")}.` },
      definition: { type: ["object", "string"], description: DEFINITION },
      run_id: { type: "string", description: "A run's id or key." },
      node_id: { type: "string" },
      node_ids: { type: "array", items: { type: "string" } },
      message: { type: "string" },
      prompt: { type: "string" },
      reason: { type: "string", description: "For cancel." },
      // As an MCP client, Pi checks a call itself, and would refuse a blank for a boolean.
      detach: { type: ["boolean", "string"], description: "For wait: false blocks, true returns at once." },
      offset: { type: "integer", description: "For output: the byte to start from." },
    },
  },
}
