import {
  didYouMean,
  type Effect,
  type Ending,
  isTerminal,
  type NewEvent,
  type NodeError,
  type NodeId,
  type NodeState,
  type NodeStatus,
  quote,
  type Reason,
  Refusal,
  type RunState,
  type StopCause,
  type Verifying,
  withDescendants,
} from "@omo-dag/core"

/** What a step decides: events to journal, effects to perform after that, and for a control, its reply. */
export interface Decision {
  events: NewEvent[]
  effects: Effect[]
  reply?: object
}

export function only(...events: NewEvent[]): Decision {
  return { events, effects: [] }
}

export function combine(decisions: Decision[], reply?: object): Decision {
  return {
    events: decisions.flatMap(({ events }) => events),
    effects: decisions.flatMap(({ effects }) => effects),
    reply,
  }
}

export function transition(node: NodeState, to: NodeStatus, reason: Reason, ending?: Ending): NewEvent {
  return { type: "dag.node.transitioned", nodeId: node.id, from: node.state, to, reason, ...ending }
}

/** The node goes on from where it was, with the work that it has. */
export function takenUp(node: NodeState): NewEvent {
  return transition(node, "pending", { kind: "retried" }, { verifying: node.verifying })
}

export function nodeError(node: NodeState, code: NodeError["code"], message: string, at: string): NodeError {
  return { code, message, nodeId: node.id, at }
}

export function cancelled(node: NodeState, reason: string | undefined, at: string, ending?: Ending): NewEvent {
  const error = nodeError(node, "task_cancelled", reason ?? "cancelled on request", at)
  return transition(node, "cancelled", { kind: "cancelled" }, { ...ending, error })
}

/** The node stays `running` until its outcome says that its processes are gone. A cancel outranks a pause. */
export function stop(node: NodeState, cause: StopCause, reason?: string): Decision {
  if (node.stopping && (node.stopping.cause === "cancel" || cause === "pause")) return only()
  const task = node.tasks.at(-1)
  return {
    events: [{ type: "dag.node.stopping", nodeId: node.id, cause, reason }],
    effects: task && !task.endedAt ? [{ type: "stop", taskId: task.taskId }] : [],
  }
}

/** Comes before any event that gives a run new work. */
export function reopen(run: RunState): NewEvent[] {
  if (run.cancelling)
    throw new Refusal("run_still_active", "The run is being cancelled, and its agents have yet to stop.")
  return isTerminal(run.status) ? [{ type: "dag.run.resumed", generation: run.generation + 1 }] : []
}

/** For a run that is new or paused. */
export function goOn({ startedAt, generation }: RunState): NewEvent {
  return startedAt
    ? { type: "dag.run.resumed", generation: generation + 1 }
    : { type: "dag.run.started", generation: 1 }
}

/** Returns a finished node to `pending` with no new attempt, and with it what was skipped for want of it. */
export function takenBack(run: RunState, node: NodeState, verifying: Verifying | undefined): NewEvent[] {
  return [...reopen(run), transition(node, "pending", { kind: "retried" }, { verifying }), ...unskipped(run, [node])]
}

export function unskipped(run: RunState, roots: NodeState[]): NewEvent[] {
  return skippedBelow(run, roots).map((node) => transition(node, "pending", { kind: "retried" }))
}

/** The nodes that were skipped for want of `roots`, and the finished parents of those that are items. */
export function skippedBelow(run: RunState, roots: NodeState[]): NodeState[] {
  const positions = new Set(roots.map(({ position }) => position))
  const named = new Set(roots)
  const parents = new Set(
    roots.flatMap(({ parent }) => (parent && parent.state !== "pending" && !named.has(parent) ? parent : [])),
  )
  const below = withDescendants(run.graph, [...positions], (position) => run.nodes[position]!.state === "skipped")
    .filter((position) => !positions.has(position))
    .map((position) => run.nodes[position]!)
  return [...parents, ...below]
}

export function nodeNamed(run: RunState, id: string): NodeState {
  const node = run.byId.get(id as NodeId)
  if (node) return node
  throw new Refusal("node_not_found", `The run has no node ${quote(id)}.${didYouMean(id, run.byId.keys())}`, {
    nodeIds: [id],
  })
}
