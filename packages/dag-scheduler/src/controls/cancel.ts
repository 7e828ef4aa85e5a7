import { allNodes, isTerminal, type Replies, type RunState, withChildren } from "@omo-dag/core"
import { cancelled, combine, type Decision, nodeNamed, only, stop } from "../decision.ts"

/** Cancels one node or, with none named, the run. Finished nodes keep their results. */
export function cancel(run: RunState, nodeId: string | undefined, reason: string | undefined, at: string): Decision {
  const named = nodeId === undefined ? allNodes(run) : withChildren(nodeNamed(run, nodeId))
  const unfinished = named.filter(({ state }) => !isTerminal(state))
  const endsRun = nodeId === undefined && !isTerminal(run.status) && !run.cancelling
  const reply: Replies["cancel"] = { nodeIds: unfinished.map(({ id }) => id) }
  return combine(
    [
      endsRun ? only({ type: "dag.run.cancelling", reason }) : only(),
      ...unfinished.map((node) =>
        node.state === "running" ? stop(node, "cancel", reason) : only(cancelled(node, reason, at)),
      ),
    ],
    reply,
  )
}
