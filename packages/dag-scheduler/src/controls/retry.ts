import {
  allNodes,
  dataProblems,
  fingerprintOf,
  isTerminal,
  type NewEvent,
  type NodeState,
  quote,
  Refusal,
  refuseProblems,
  type Replies,
  type RunState,
  withChildren,
} from "@omo-dag/core"
import { retried } from "../attempts.ts"
import { type Decision, nodeNamed, reopen, takenUp, unskipped } from "../decision.ts"
import { tryNow } from "../limits.ts"
import { amend } from "./amend.ts"

export function retry(run: RunState, nodeIds: string[] | undefined, prompt: string | undefined): Decision {
  if (prompt !== undefined && nodeIds?.length !== 1) {
    throw new Refusal("invalid_arguments", "A new prompt is for exactly one node. Name it.")
  }
  const named = [...new Set(nodeIds)].map((id) => nodeNamed(run, id))
  const tries = prompt === undefined && named.every(({ limit }) => limit) ? tryNow(run, named) : []
  if (tries.length > 0) return { events: tries, effects: [], reply: { nodeIds: named.map(({ id }) => id) } }
  const nodes = nodeIds?.length ? [...new Set(nodeIds.flatMap((id) => retryable(run, id)))] : allUnsuccessful(run)
  const reply: Replies["retry"] = { nodeIds: nodes.map(({ id }) => id) }
  const events =
    prompt !== undefined && prompt !== nodeNamed(run, nodeIds![0]!).declared.prompt
      ? withPrompt(run, nodeNamed(run, nodeIds![0]!), prompt)
      : [...reopen(run), ...nodes.map(again), ...unskipped(run, nodes)]
  return { events, effects: [], reply }
}

/** Work that only failed to be checked, or met trouble with the result branch, is not paid for again. */
function again(node: NodeState): NewEvent {
  return node.verifying || node.error?.code === "landing_failed" ? takenUp(node) : retried(node, false)
}

/** A fan-out stands for those of its items that need it. */
function retryable(run: RunState, id: string): NodeState[] {
  const node = nodeNamed(run, id)
  const unsuccessful = withChildren(node).filter(({ state }) => isTerminal(state) && state !== "completed")
  if (unsuccessful.length > 0) return unsuccessful
  const message = `Node ${quote(id)} is ${node.state}. Only a failed, cancelled or skipped node can be retried.`
  throw new Refusal("node_not_retryable", message, { nodeIds: [id] })
}

function allUnsuccessful(run: RunState): NodeState[] {
  const nodes = allNodes(run).filter(({ state }) => state === "failed" || state === "cancelled")
  if (nodes.length > 0) return nodes
  const isOnlyUnaccepted = isTerminal(run.status) && run.status !== "completed"
  const hint = isOnlyUnaccepted ? " Only its final acceptance is missing: finalize it, or amend the plan." : ""
  throw new Refusal("node_not_retryable", `No node of the run has failed or was cancelled.${hint}`)
}

/** An amendment, in which the node's return to `pending` is told as a retry. */
function withPrompt(run: RunState, node: NodeState, prompt: string): NewEvent[] {
  if (node.parent ?? node.declared.prompt === undefined) {
    const why = node.parent
      ? `takes its prompt from ${quote(node.parent.id)}`
      : node.declared.run
        ? "runs a command, so it has no prompt"
        : "has no prompt"
    const message = `Node ${quote(node.id)} ${why}. Amend the plan instead.`
    throw new Refusal("invalid_arguments", message, { nodeIds: [node.id] })
  }
  const plan = { ...run.spec.plan, nodes: run.spec.plan.nodes.with(node.position, { ...node.declared, prompt }) }
  if (!run.spec.autoDag) refuseProblems("invalid_arguments", "The prompt has", dataProblems(plan))
  return amend(run, { ...run.spec, plan, fingerprint: fingerprintOf(plan) }, []).events.map((event) =>
    event.type === "dag.node.transitioned" && event.nodeId === node.id ? retried(node, true) : event,
  )
}
