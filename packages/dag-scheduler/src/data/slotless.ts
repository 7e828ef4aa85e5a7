import { type NewEvent, type NodeState, plural, quoteAll, type RunState } from "@omo-dag/core"
import { type Decision, nodeError, only, transition } from "../decision.ts"
import { bind, expandList, needsBinding } from "./bind.ts"

/** The step of a ready node that takes no slot: an approval asks its question, and a fan-out makes its children. */
export function advanceSlotless(run: RunState, at: string): Decision | undefined {
  const node = run.frontier.slotless.values().next().value
  if (!node) return undefined
  if (node.plan.forEach) return expandList(run, node, at)
  return needsBinding(run, node)
    ? bind(run, node, at)
    : only(transition(node, "blocked", { kind: "awaiting_approval" }))
}

/** What becomes, at quiescence, of a parent some of whose children did not complete. */
export function concludeParent(node: NodeState, at: string): NewEvent | undefined {
  const failed = node.children?.flatMap(({ id, state }) => (state === "failed" ? id : [])) ?? []
  if (failed.length === 0) return undefined
  const [first] = node.children!.filter(({ state }) => state === "failed")
  const message = `${failed.length} of its ${plural(node.children!.length, "item")} failed (${quoteAll(failed, 3)}): ${first!.error!.message}`
  return transition(node, "failed", { kind: "failed" }, { error: nodeError(node, first!.error!.code, message, at) })
}
