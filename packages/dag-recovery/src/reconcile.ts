import {
  allNodes,
  type Finding,
  type Input,
  type NodeState,
  type Outcome,
  type RunState,
  type TaskId,
} from "@omo-dag/core"

const MAX_RELAUNCHES = 3

/**
 * What a runner's finding means for a launch of `node`. It is the same for an attempt that an earlier owner left and
 * for one whose keeper has just died.
 *
 *   the attempt                            action
 *   is still running                       adopt it
 *   has ended                              fold its outcome
 *   provably never began                   launch it, using no attempt; three times at most
 *   began, and is gone with no outcome     it is lost, and only a retry runs it again
 */
export function reconcile(node: NodeState, taskId: TaskId, finding: Finding): Input {
  const fold = (outcome: Outcome): Input => ({ type: "outcome", taskId, outcome })
  switch (finding.kind) {
    case "running":
      return { type: "adopt", taskId }
    case "ended":
      return fold(finding.outcome)
    case "unlaunched":
      if (finding.withdrawn || node.unlaunched < MAX_RELAUNCHES) return { type: "relaunch", taskId }
      return fold({
        kind: "failed",
        code: "start_failed",
        message: `${node.unlaunched + 1} launches in a row never began`,
      })
    case "gone":
      return fold({
        kind: "failed",
        code: "task_lost",
        message: `${finding.worker ? `its worker ${finding.worker} fell silent` : "the process that ran it died"}, and it left no outcome`,
      })
  }
}

/** The table's remaining row: an attempt that completed earlier is reused. */
export function reusable(run: RunState): Input[] {
  return allNodes(run).flatMap(({ id, state }): Input[] =>
    state === "completed" ? [{ type: "reuse", nodeId: id }] : [],
  )
}
