import { quote, Refusal, type Replies, type RunState } from "@omo-dag/core"
import { type Decision, nodeError, nodeNamed, transition } from "../decision.ts"

/** A person's answer to an `approval` node. Their note is its output, or the reason why it failed. */
export function answer(run: RunState, id: string, approved: boolean, note: string | undefined, at: string): Decision {
  const node = nodeNamed(run, id)
  if (!run.approvals.has(node)) {
    const why = node.plan.approval ? `is ${node.state}, and is not asking now` : "is not an approval"
    throw new Refusal("invalid_arguments", `Node ${quote(id)} ${why}.`, { nodeIds: [id] })
  }
  const text = note ?? "approved"
  const event = approved
    ? transition(node, "completed", { kind: "succeeded" }, { output: { text, bytes: Buffer.byteLength(text) } })
    : transition(
        node,
        "failed",
        { kind: "failed" },
        { error: nodeError(node, "approval_rejected", note ?? "a person rejected it", at) },
      )
  const reply: Replies["answer"] = { nodeId: node.id }
  return { events: [event], effects: [], reply }
}
