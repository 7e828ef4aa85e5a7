import {
  currentTask,
  isAtRest,
  isTerminal,
  needsAcceptance,
  passesFinalChecks,
  quote,
  Refusal,
  type Replies,
  type RunState,
  type Subject,
} from "@omo-dag/core"
import { type Decision, nodeNamed, only, reopen, takenBack } from "../decision.ts"

/** Checks work that a person has repaired, with no agent. */
export function verify(run: RunState, id: string): Decision {
  const node = nodeNamed(run, id)
  const refuse = (code: Refusal["code"], why: string): never => {
    throw new Refusal(code, `Node ${quote(id)} cannot be verified: ${why}.`, { nodeIds: [id] })
  }
  const task = currentTask(node)
  if (node.state !== "failed" && node.state !== "cancelled") refuse("node_not_retryable", `it is ${node.state}`)
  if (!task || (run.tip !== undefined && !task.work?.ref)) refuse("node_has_no_task", "it has left no work")
  if (node.plan.output && task!.json === undefined)
    refuse("node_not_retryable", 'it has no reply that fits "output", so it needs a retry')
  if (node.plan.forEach) refuse("invalid_arguments", "it is a fan-out; name one of its items")
  if (task!.work?.ref && (task!.work.trespass || task!.work.unresolved.length > 0)) {
    refuse("node_not_retryable", "its work holds forbidden changes or conflict markers, so it needs a retry")
  }
  if (!node.plan.checks && !node.plan.judgment && run.tip === undefined)
    refuse("invalid_arguments", "it has no check or judgment")
  const reply: Replies["verify"] = { nodeId: node.id }
  return { events: takenBack(run, node, "repaired"), effects: [], reply }
}

/** Runs final acceptance again, on what the workspace holds by then. */
export function finalize(run: RunState): Decision {
  const { counts, spec } = run
  if (!needsAcceptance(spec.plan))
    throw new Refusal("invalid_arguments", "The plan has no check or judgment, so there is nothing to accept.")
  if (counts.completed < counts.total) {
    const code = isTerminal(run.status) ? "node_not_retryable" : "run_still_active"
    throw new Refusal(
      code,
      `Final acceptance comes after every node, and ${counts.total - counts.completed} of them have not completed.`,
    )
  }
  return only(...reopen(run))
}

/** A person's word in place of the final judgment. It never stands in for a check. */
export function approve(run: RunState, subject: Subject): Decision {
  const { counts, spec, status } = run
  if (!isAtRest(run))
    throw new Refusal("run_still_active", "The run has not settled, so there is no final judgment to approve.")
  if (!spec.plan.finalJudgment || status === "completed" || counts.completed < counts.total) {
    throw new Refusal("invalid_arguments", "The run is not held up by a final judgment.")
  }
  if (!passesFinalChecks(run, subject)) {
    throw new Refusal(
      "invalid_workspace",
      "The final checks have not all passed on what the workspace holds now. Finalize the run first.",
    )
  }
  return only(...reopen(run), {
    type: "dag.run.completed",
    counts: { ...counts },
    accepted: { subject, approved: true },
  })
}
