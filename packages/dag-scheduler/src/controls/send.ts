import {
  agentOf,
  converses,
  currentTask,
  type Delivery,
  dependentsOf,
  type NewEvent,
  type NodeState,
  quote,
  quoteAll,
  Refusal,
  type Replies,
  type RunState,
} from "@omo-dag/core"
import { type Decision, nodeNamed, reopen, skippedBelow, transition } from "../decision.ts"

const NOT_STARTED = "it has not started"

/** The message goes into the node's inbox, and stays there until an agent has taken it. */
export function send(run: RunState, id: string, message: string): Decision {
  const node = nodeNamed(run, id)
  const delivery = deliveryTo(run, node)
  const taskId = currentTask(node)?.taskId
  const steered: NewEvent = { type: "dag.node.steered", nodeId: node.id, taskId, delivery, message }
  const queuePosition = node.state === "scheduled" ? run.frontier.queuePosition(node) : undefined
  const reply: Replies["send"] = { nodeId: node.id, taskId, delivery, queuePosition }

  if (delivery === "queued") return { events: [steered], effects: [], reply }
  if (delivery === "steer") {
    return {
      events: [steered],
      effects: [{ type: "send", taskId: taskId!, message: { id: run.lastSeq + 1, text: message } }],
      reply,
    }
  }
  const queuedDependents = dependentsOf(run, node).filter(({ state }) => state === "scheduled")
  const returning = [node, ...queuedDependents, ...skippedBelow(run, [node])]
  const events = [...reopen(run), steered, ...returning.map((each) => transition(each, "pending", { kind: "revived" }))]
  return { events, effects: [], reply }
}

/** Whether `send` would take a message for the node now. */
export function takesMessage(run: RunState, node: NodeState): boolean {
  return hindrance(run, node) === undefined
}

function deliveryTo(run: RunState, node: NodeState): Delivery {
  const why = hindrance(run, node)
  if (why !== undefined) {
    const code = why === NOT_STARTED ? "node_has_no_task" : "node_not_continuable"
    throw new Refusal(code, `Node ${quote(node.id)} cannot take a message: ${why}.`, { nodeIds: [node.id] })
  }
  if (node.state === "completed" || node.state === "failed") return "revive"
  const task = currentTask(node)
  return node.state === "running" && task && !task.endedAt ? "steer" : "queued"
}

function hindrance(run: RunState, node: NodeState): string | undefined {
  const { state, plan } = node
  const task = currentTask(node)
  if (run.cancelling) return "the run is being cancelled"
  if (run.status === "completed" || run.status === "cancelled") return `the run is ${run.status}`
  if (!task && state !== "scheduled" && state !== "running") return NOT_STARTED
  if (plan.approval) return "it is an approval"
  if (plan.forEach) return "it is a fan-out; name one of its items"
  if (node.parent?.state === "running") return "its result is being gathered"
  const { driver } = agentOf(run.spec, plan)
  if (!converses(driver) || (task && !converses(task.driver)))
    return `a ${task?.driver ?? driver} keeps no conversation`
  if (state === "running" && node.stopping?.cause === "cancel") return "it is being cancelled"
  if (state === "cancelled" || state === "skipped") return `it was ${state}`
  if (state !== "completed") return undefined
  const started = dependentsOf(run, node).flatMap((dependent) =>
    dependent.state === "running" ||
    dependent.children ||
    run.approvals.has(dependent) ||
    dependent.tasks.some(({ seq }) => seq > task!.seq)
      ? dependent.id
      : [],
  )
  return started.length > 0 ? `${quoteAll(started)} started from its result` : undefined
}
