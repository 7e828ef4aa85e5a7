import {
  childPlan,
  type EventOf,
  graphOf,
  isSameJson,
  type NodeId,
  type NodeState,
  type PlanNode,
  type RunState,
  type Spec,
  type StoredEvent,
} from "@omo-dag/core"
import { names } from "../text.ts"

const MOST_MOMENTS = 10
const FIELD_NAMES: Record<string, string> = {
  route: "agent",
  run: "command",
  dependsOn: "dependencies",
  skills: "load_skills",
}

/** The last things that set a node back, held it up or spared it a run, oldest first. */
export function pastOf(run: RunState, events: StoredEvent[], node: NodeState): { at: string; message: string }[] {
  const moments: { at: string; message: string }[] = []
  const { parent } = node
  let spec: Spec = run.spec
  /** An item has its own past, whatever its place in an earlier list. */
  let id = parent ? undefined : node.id
  let [launches, isCompleted, isBackingOff, isRepair, isReprompted, isStopping] = [0, false, false, false, false, false]

  function tell(event: StoredEvent): string | undefined {
    if (event.type === "dag.run.created") spec = event.spec
    if (event.type === "dag.definition.amended") {
      // A retry with a new prompt is an amendment too, and has been told.
      const message = isReprompted
        ? undefined
        : isKeptItem(node, event)
          ? "An amendment had its list made again. Its item and task stayed the same, so its result was reused."
          : amended(event, spec, (parent ?? node).id, isCompleted, launches > 0)
      ;[spec, isReprompted] = [event.spec, false]
      return message
    }
    if (event.type === "dag.node.expanded" && event.nodeId === parent?.id) {
      id = idOfItem(node, event.items)
      if (!id) [moments.length, launches, isCompleted] = [0, 0, false]
    }
    if (!id || !("nodeId" in event) || event.nodeId !== id) return undefined
    switch (event.type) {
      case "dag.node.task-attached":
        launches++
        isRepair = false
        return undefined
      case "dag.node.stopping":
        isStopping = true
        return undefined
      case "dag.node.rejected":
        return `Attempt ${launches} went back to its agent: ${event.error.message}`
      case "dag.node.reused":
        return "Its result was reused when the run was taken up again, so it did not run twice."
      case "dag.node.steered":
        return `It was sent a message: ${event.message}`
      case "dag.node.retried":
        ;[isReprompted, isRepair] = [event.promptChanged, false]
        return isBackingOff ? undefined : `It was retried${event.promptChanged ? " with a new prompt" : ""}.`
      case "dag.node.transitioned": {
        const { to, error, limit, feedback, reason, until, verifying } = event
        const wasStopped = isStopping && reason.kind === "interrupted"
        ;[isCompleted, isBackingOff, isStopping] = [to === "completed", until !== undefined, false]
        if (reason.kind === "resumed") launches--
        if (verifying === "repaired" && reason.kind === "retried") {
          isRepair = true
          return "It was sent to its checks again, as repaired by hand."
        }
        if (limit) return `It met the usage limit of ${limit.agent}: ${limit.message}`
        if (feedback) return `Attempt ${launches} went back to its agent, since the reply did not fit "output".`
        if (wasStopped && !error) return "It was stopped by a pause, to go on where it left off."
        if (!error || (error.at === node.error?.at && to === node.state)) return undefined
        if (to === "cancelled") return `It was cancelled: ${error.message}`
        return `${isRepair ? "The repair" : launches > 0 ? `Attempt ${launches}` : "It"} failed: ${error.message}`
      }
      default:
        return undefined
    }
  }

  for (const event of events) {
    const message = tell(event)
    if (message) moments.push({ at: event.at, message })
  }
  return moments.slice(-MOST_MOMENTS)
}

function isKeptItem({ parent, state, tasks }: NodeState, event: EventOf<"dag.definition.amended">): boolean {
  if (!parent || !event.invalidatedNodeIds.includes(parent.id)) return false
  return state === "completed" && tasks.at(-1)!.seq < event.seq
}

/** Undefined if the list lacks the child's item. */
function idOfItem(child: NodeState, items: unknown[]): NodeId | undefined {
  const { declared, children } = child.parent!
  const isSame = (item: unknown): boolean => isSameJson(item, child.item)
  const place = children!.indexOf(child)
  const index = isSame(items[place]) ? place : items.findIndex(isSame)
  return index < 0 ? undefined : childPlan(declared, index).id
}

function amended(
  event: EventOf<"dag.definition.amended">,
  before: Spec,
  id: NodeId,
  isCompleted: boolean,
  hasRun: boolean,
): string | undefined {
  const { addedNodeIds, changedNodeIds, invalidatedNodeIds, spec } = event
  const changeIn = (changed: NodeId): string => {
    const [was, is] = [before, spec].map(({ plan }) => plan.nodes.find((node) => node.id === changed)!)
    const fields = (Object.keys({ ...was, ...is }) as (keyof PlanNode)[]).filter(
      (name) => !isSameJson(was![name], is![name]),
    )
    return fields.map((name) => FIELD_NAMES[name] ?? name.replace(/Ms$/, "")).join(" and ")
  }
  // Such as one that only raises a budget.
  if (addedNodeIds.length + changedNodeIds.length + event.removedNodeIds.length === 0) return undefined
  if (addedNodeIds.includes(id)) return "An amendment added it."
  if (changedNodeIds.includes(id))
    return `An amendment changed its ${changeIn(id)}${hasRun ? ", and so invalidated it" : ""}.`
  if (!invalidatedNodeIds.includes(id))
    return isCompleted ? "An amendment left it unchanged, so its result was reused." : undefined
  if (!hasRun) return undefined

  const { ids, needs } = graphOf(spec.plan.nodes)
  const above = new Set([ids.indexOf(id)])
  for (const position of above) for (const need of needs[position]!) above.add(need)
  const ancestors = new Set([...above].map((position) => ids[position]))
  const [changed, added] = [changedNodeIds, addedNodeIds].map((list) => list.filter((each) => ancestors.has(each)))
  const deeds = [
    ...(changed!.length === 1 ? [`changed the ${changeIn(changed![0]!)} of ${changed![0]}`] : []),
    ...(changed!.length > 1 ? [`changed ${names(changed!, 3)}`] : []),
    ...(added!.length > 0 ? [`added ${names(added!, 3)}`] : []),
  ]
  return `An amendment ${deeds.join(" and ")}, which it depends on, and so invalidated it.`
}
