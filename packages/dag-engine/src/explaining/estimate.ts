import {
  concurrencyOf,
  currentTask,
  isTerminal,
  longestPaths,
  medianEstimateMs,
  type NodeState,
  type RunState,
  withDescendants,
} from "@omo-dag/core"

/**
 * How much longer the run should take: its longest remaining path, or its remaining work shared among its slots if that
 * is more. A node with no estimate counts as the median of the others. Waits for people are left out.
 */
export function remainingMsOf(run: RunState, now: string): number | undefined {
  const { nodes, graph, spec } = run
  if (nodes.every(({ declared }) => declared.estimateMs === undefined)) return undefined
  const typicalMs = medianEstimateMs(nodes)
  const nowMs = Date.parse(now)

  const workLeftMs = (node: NodeState): number => {
    if (isTerminal(node.state) || node.declared.approval) return 0
    const startedAt = node.state === "running" ? (run.jobs.get(node) ?? currentTask(node))?.startedAt : undefined
    return Math.max(0, (node.declared.estimateMs ?? typicalMs) - (startedAt ? nowMs - Date.parse(startedAt) : 0))
  }
  const waitLeftMs = ({ until, limit }: NodeState): number =>
    Math.max(0, Date.parse(until ?? limit?.until ?? now) - nowMs)

  const stuck = nodes.flatMap(({ state, position }) => (state === "failed" || state === "cancelled" ? position : []))
  const doomed = new Set(withDescendants(graph, stuck))
  let totalMs = 0
  const weights = nodes.map((node) => {
    const { children, declared, position } = node
    if (doomed.has(position)) return 0
    const copies = !children && Array.isArray(declared.forEach) ? declared.forEach.length : 1
    return (children ?? [node]).reduce((longestMs, each) => {
      totalMs += copies * workLeftMs(each)
      return Math.max(longestMs, waitLeftMs(each) + workLeftMs(each))
    }, 0)
  })
  const pathMs = longestPaths(graph, (position) => weights[position]!).reduce((a, b) => Math.max(a, b), 0)
  return Math.round(Math.max(pathMs, totalMs / concurrencyOf(spec)))
}
