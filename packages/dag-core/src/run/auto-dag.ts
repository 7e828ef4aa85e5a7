/**
 * What sets a run of an Auto DAG request apart from any other: its nodes start in declared order, each has two workers
 * at most, it stops if someone else has changed the workspace, and nothing but an explicit resume takes it up again.
 */
import { converses } from "../launch.ts"
import { type Identity, isSameIdentity } from "../workspace.ts"
import type { Fault } from "./job.ts"
import { currentTask, type NodeState, type RunState } from "./state.ts"

export const MOST_WORKERS = 2

/** The conversations that were begun for the node as it is defined now. */
export function workersOf({ tasks, definedAt }: NodeState): number {
  const own = tasks.filter(({ driver, execAttempt }) => converses(driver) && execAttempt >= definedAt)
  return new Set(own.map(({ conversation }) => conversation)).size
}

/** The node at which a request that is not running stands. None once all have completed. */
export function stoppedNode({ nodes, frontier }: RunState): NodeState | undefined {
  const open = nodes.filter((node) => node.state !== "completed" && frontier.isUnblocked(node))
  return (
    open.find(({ state }) => state === "failed" || state === "cancelled" || state === "running") ??
    open.find(currentTask) ??
    open[0]
  )
}

export function driftFault({ expected }: RunState, found: Identity): Fault | undefined {
  if (!expected || isSameIdentity(expected, found)) return undefined
  const message = "the workspace has drifted: it was changed outside this request"
  return { code: "workspace_drifted", message, correctable: false }
}
