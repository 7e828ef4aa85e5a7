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

function deliveryTo(run: RunState, node: NodeState): Delivery {
  const refuse = (code: "node_has_no_task" | "node_not_continuable", why: string): never => {
    throw new Refusal(code, `Node ${quote(node.id)} cannot take a message: ${why}.`, { nodeIds: [node.id] })
  }
  const task = currentTask(node)
  if (run.status === "completed" || run.status === "cancelled" || run.cancelling) {
    refuse("node_not_continuable", `the run is ${run.cancelling ? "being cancelled" : run.status}`)
  }
  if (!task && node.state !== "scheduled" && node.state !== "running") refuse("node_has_no_task", "it has not started")
  if (node.plan.approval ?? node.plan.forEach)
    refuse("node_not_continuable", node.plan.approval ? "it is an approval" : "it is a fan-out; name one of its items")
  if (node.parent?.state === "running") refuse("node_not_continuable", "its result is being gathered")
  const { driver } = agentOf(run.spec, node.plan)
  if (!converses(driver) || (task && !converses(task.driver))) {
    refuse("node_not_continuable", `a ${task?.driver ?? driver} keeps no conversation`)
  }
  switch (node.state) {
    case "running":
      if (node.stopping?.cause === "cancel") refuse("node_not_continuable", "it is being cancelled")
      return task && !task.endedAt ? "steer" : "queued"
    case "cancelled":
    case "skipped":
      return refuse("node_not_continuable", `it was ${node.state}`)
    case "completed": {
      const started = dependentsOf(run, node).flatMap((dependent) =>
        dependent.state === "running" ||
        dependent.children ||
        run.approvals.has(dependent) ||
        dependent.tasks.some(({ seq }) => seq > task!.seq)
          ? dependent.id
          : [],
      )
      return started.length > 0
        ? refuse("node_not_continuable", `${quoteAll(started)} started from its result`)
        : "revive"
    }
    case "failed":
      return "revive"
    default:
      return "queued"
  }
}
