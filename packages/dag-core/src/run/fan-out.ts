import { textOfValue } from "../data/template.ts"
import type { NodeId } from "../ids.ts"
import { addStats, type RunStats } from "../launch.ts"
import { isSameJson, isSameWork } from "../plan/fingerprint.ts"
import type { PlanNode } from "../plan/plan.ts"
import type { EventOf } from "./events.ts"
import { newNode, nextExecAttempt, type NodeState, type RunState } from "./state.ts"

/** A parent only gathers its children's outputs. All that says how work is done is theirs. */
export function planOf({ declared, bound }: Pick<NodeState, "declared" | "bound">): PlanNode {
  const { id, route, dependsOn, forEach, maxItems, label, estimateMs } = declared
  if (forEach) return { id, route, dependsOn, forEach, maxItems, label, estimateMs }
  return bound ? { ...declared, ...bound } : declared
}

export function childPlan({ forEach: _forEach, maxItems: _maxItems, ...template }: PlanNode, index: number): PlanNode {
  return { ...template, id: `${template.id}[${index}]` as NodeId }
}

/** Makes a parent's children. One that completed earlier, for the same item and template, keeps its result. */
export function fanOut(run: RunState, parent: NodeState, { items, outdated, at }: EventOf<"dag.node.expanded">): void {
  const former = parent.formerChildren ?? []
  const isOutdated = new Set(outdated)
  const finished = new Map<string, NodeState[]>()
  former.forEach((child, index) => {
    if (
      child.state !== "completed" ||
      isOutdated.has(child.id) ||
      !isSameWork(child.declared, childPlan(parent.declared, index))
    )
      return
    const key = JSON.stringify(child.item)
    if (!finished.get(key)?.push(child)) finished.set(key, [child])
  })
  const kept = items.map((item) => finished.get(JSON.stringify(item))?.shift())
  const carried = new Set(kept)

  parent.formerChildren = undefined
  parent.children = items.map((item, index) => {
    const declared = childPlan(parent.declared, index)
    const child = { ...(kept[index] ?? newNode(declared, at)), id: declared.id, parent, item }
    // One that runs again for its item goes on counting its launches.
    const before = kept[index] || carried.has(former[index]) ? undefined : former[index]
    if (!before || !isSameJson(before.item, item)) return child
    carried.add(before)
    return {
      ...child,
      tasks: before.tasks,
      evidence: before.evidence,
      cutShortStats: before.cutShortStats,
      execAttempt: nextExecAttempt(before),
    }
  })
  for (const child of former)
    if (!carried.has(child)) parent.droppedStats = addStats(parent.droppedStats, nodeStats(child))
  adoptChildren(run, parent)
  run.frontier.expanded(parent)
}

/** All that was spent on a node. A parent answers for the children that it no longer has. */
export function nodeStats({
  tasks,
  evidence,
  formerChildren,
  droppedStats,
  cutShortStats,
}: NodeState): RunStats | undefined {
  let sum = addStats(droppedStats, cutShortStats)
  for (const { runStats } of tasks) sum = addStats(sum, runStats)
  for (const { runStats } of evidence) sum = addStats(sum, runStats)
  return formerChildren?.reduce((total, child) => addStats(total, nodeStats(child)), sum) ?? sum
}

/** Enters a parent's children in the run's index and counts, under the parent's present definition. */
export function adoptChildren({ byId, counts }: Pick<RunState, "byId" | "counts">, parent: NodeState): void {
  parent.children?.forEach((child, index) => {
    child.declared = childPlan(parent.declared, index)
    child.plan = planOf(child)
    child.position = parent.position
    child.skills = parent.skills
    byId.set(child.id, child)
    counts[child.state]++
    counts.total++
  })
}

/** The value of `DAG_ITEM`. */
export function itemOf({ parent, item }: NodeState): string | undefined {
  return parent && textOfValue(item)
}

/** The declared nodes, each followed by the children of its fan-out. */
export function allNodes({ nodes, counts }: RunState): NodeState[] {
  return counts.total === nodes.length ? nodes : nodes.flatMap(withChildren)
}

export function withChildren(node: NodeState): NodeState[] {
  return [node, ...(node.children ?? [])]
}
