import {
  type Identity,
  type Intervention,
  isSameWork,
  isTerminal,
  MOST_WORKERS,
  type NewEvent,
  type NodeState,
  quote,
  Refusal,
  type RunState,
  type Spec,
  stoppedNode,
  workersOf,
} from "@omo-dag/core"
import { refuseIfSpent } from "../budget.ts"
import { cancelled, type Decision, goOn, nodeNamed, only, takenBack } from "../decision.ts"
import { amend } from "./amend.ts"
import { retry } from "./retry.ts"
import { approve, finalize } from "./verify.ts"

/**
 * Takes up a stopped Auto DAG request, whether it failed or was paused. `found` is what the workspace holds now. A
 * retry goes on from where the request left it; every other action makes that the request's own.
 */
export function intervene(run: RunState, intervention: Intervention, found: Identity, at: string): Decision {
  const { action } = intervention
  if (run.status === "completed") throw new Refusal("invalid_arguments", "The request has been accepted already.")
  refuseForbiddenMove(run, found)
  const isApproval = action === "approve_final_judgment"
  if (!isApproval) refuseIfSpent(run, run.spec, at)
  return only(...(isTerminal(run.status) || isApproval ? [] : [goOn(run)]), ...eventsOf(run, intervention, found, at), {
    type: "dag.run.intervened",
    action,
    ...(action !== "retry" && { workspace: found }),
  })
}

function eventsOf(run: RunState, intervention: Intervention, found: Identity, at: string): NewEvent[] {
  switch (intervention.action) {
    case "retry":
      return retried(run, stopped(run, intervention.nodeId))
    case "verify":
      return repaired(run, stopped(run, intervention.nodeId), at)
    case "replace":
      return replaced(run, nodeNamed(run, intervention.nodeId), intervention.spec)
    case "finalize":
      return finalize(run).events
    case "approve_final_judgment":
      return approve(run, found).events
  }
}

function stopped(run: RunState, id: string): NodeState {
  const [node, actual] = [nodeNamed(run, id), stoppedNode(run)]
  if (node === actual) return node
  const instead = actual ? `The request stopped at ${quote(actual.id)}.` : "Every task has completed, so finalize it."
  throw new Refusal("node_not_retryable", `Task ${quote(id)} needs no attention. ${instead}`, { nodeIds: [id] })
}

/** A worker that was only interrupted, or held up by drift, goes on, and is not a second one. */
function retried(run: RunState, node: NodeState): NewEvent[] {
  if (!isTerminal(node.state)) return []
  if (node.error?.code === "workspace_drifted") return takenBack(run, node, node.verifying)
  if (workersOf(node) < MOST_WORKERS) return retry(run, [node.id], undefined).events
  const message = `Task ${quote(node.id)} has had its ${MOST_WORKERS} workers. Repair the work and verify it, or replace the task.`
  throw new Refusal("node_not_retryable", message, { nodeIds: [node.id] })
}

function repaired(run: RunState, node: NodeState, at: string): NewEvent[] {
  if (node.state === "running") throw new Refusal("run_still_active", `Task ${quote(node.id)} is still at work.`)
  if (isTerminal(node.state)) return takenBack(run, node, "repaired")
  return [cancelled(node, "taken over by hand", at), ...takenBack(run, { ...node, state: "cancelled" }, "repaired")]
}

function replaced(run: RunState, node: NodeState, spec: Spec): NewEvent[] {
  const isSame = spec.plan.nodes.some((proposed) => isSameWork(proposed, node.plan))
  if (node.state !== "completed" && !isSame) return amend(run, spec, []).events
  const why = node.state === "completed" ? "it has completed" : "the new definition is the same as the old"
  throw new Refusal("invalid_amendment", `Task ${quote(node.id)} cannot be replaced: ${why}.`, { nodeIds: [node.id] })
}

/** No action makes these the request's own. */
function refuseForbiddenMove({ origin, spec }: RunState, { branch, head }: Identity): void {
  const start = origin.identity!
  if (branch !== start.branch)
    throw new Refusal("invalid_workspace", `The request began on ${start.branch || "a detached HEAD"}. Go back to it.`)
  if (spec.plan.commitsAllowed === false && head !== start.head)
    throw new Refusal("invalid_workspace", `The request allows no commits. Put HEAD back at ${start.head}.`)
}
