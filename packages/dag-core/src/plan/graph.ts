import { compareIds, type NodeId } from "../ids.ts"

export interface Vertex {
  id: NodeId
  dependsOn: NodeId[]
}

/** Dependencies by declared position. No walk here recurses, since a chain may be 100,000 long. */
export interface Graph {
  ids: NodeId[]
  /** Of each id's first node. */
  positions: Map<NodeId, number>
  needs: number[][]
  dependents: number[][]
  /** Every node after all that it needs. Nodes on or below a cycle are left out. */
  order: number[]
  /** The longest distance from a root. */
  waveOf: number[]
}

export interface Topology {
  edges: { from: NodeId; to: NodeId }[]
  waves: { index: number; nodeIds: NodeId[] }[]
  criticalPath: NodeId[]
  bottlenecks: { nodeId: NodeId; blockedCount: number }[]
}

/** Counting descendants takes a bit for each pair of nodes. */
const MAX_BOTTLENECK_NODES = 10_000

/** Unknown and self dependencies are left out: the compiler reports them. */
export const graphOf = onceFor((nodes: readonly Vertex[]): Graph => {
  const positions = new Map<NodeId, number>()
  nodes.forEach(({ id }, position) => positions.has(id) || positions.set(id, position))
  const dependents = nodes.map((): number[] => [])
  const needs = nodes.map(({ dependsOn }, to) => {
    const found: number[] = []
    for (const id of dependsOn) {
      const from = positions.get(id)
      if (from === undefined || from === to || dependents[from]!.at(-1) === to) continue
      dependents[from]!.push(to)
      found.push(from)
    }
    // A copy has none of the spare room that `push` leaves.
    return found.slice()
  })

  const unmet = needs.map((list) => list.length)
  const waveOf = nodes.map(() => 0)
  const order = [...nodes.keys()].filter((node) => unmet[node] === 0)
  for (const node of order) {
    for (const next of dependents[node]!) {
      waveOf[next] = Math.max(waveOf[next]!, waveOf[node]! + 1)
      if (--unmet[next]! === 0) order.push(next)
    }
  }
  return {
    ids: nodes.map(({ id }) => id),
    positions,
    needs,
    dependents: dependents.map((list) => list.slice()),
    order,
    waveOf,
  }
})

/** Cycles that share no node, each in running order from its first declared node, which is repeated last. */
export function cyclesOf({ ids, needs, order }: Graph): NodeId[][] {
  if (order.length === ids.length) return []
  const seen = new Set(order)
  const cycles: NodeId[][] = []
  for (const root of ids.keys()) {
    if (seen.has(root)) continue
    // A depth-first walk. Each node of the trail has its depth, and the needs that are still to follow.
    const trail: number[] = []
    const steps = new Map<number, { depth: number; untried: number[] }>()
    for (
      let node: number | undefined = root;
      node !== undefined || trail.length > 0;
      node = steps.get(trail.at(-1)!)?.untried.pop()
    ) {
      if (node === undefined) steps.delete(trail.pop()!)
      else if (steps.has(node)) {
        const cycle = trail.splice(steps.get(node)!.depth).toReversed()
        for (const member of cycle) steps.delete(member)
        const first = cycle.indexOf(cycle.reduce((a, b) => Math.min(a, b)))
        cycles.push([...cycle.slice(first), ...cycle.slice(0, first + 1)].map((member) => ids[member]!))
      } else if (!seen.has(node)) {
        seen.add(node)
        steps.set(node, { depth: trail.push(node) - 1, untried: needs[node]!.toReversed() })
      }
    }
  }
  return cycles
}

/** For each node, the weight of the heaviest path that begins with it. */
export function longestPaths({ dependents, order }: Graph, weightOf: (node: number) => number): number[] {
  const lengths = order.map(() => 0)
  for (const node of order.toReversed()) {
    lengths[node] = weightOf(node) + dependents[node]!.reduce((most, next) => Math.max(most, lengths[next]!), 0)
  }
  return lengths
}

/** `roots` and all that depends on them, by way of nodes that `passes` allows, in declared order. */
export function withDescendants(
  graph: Graph,
  roots: number[],
  passes: (node: number) => boolean = () => true,
): number[] {
  const found = new Set(roots)
  for (const node of found) for (const next of graph.dependents[node]!) if (passes(next)) found.add(next)
  return [...found].toSorted((a, b) => a - b)
}

export const topologyOf = onceFor((graph: Graph): Topology => {
  const { ids, needs, waveOf, order } = graph
  const edges: Topology["edges"] = []
  const waves: Topology["waves"] = []
  for (const node of order) waves[waveOf[node]!] ??= { index: waveOf[node]!, nodeIds: [] }
  ids.forEach((id, node) => {
    for (const from of needs[node]!.toSorted((a, b) => a - b)) edges.push({ from: ids[from]!, to: id })
    waves[waveOf[node]!]!.nodeIds.push(id)
  })
  return { edges, waves, criticalPath: criticalPath(graph), bottlenecks: bottlenecks(graph) }
})

function criticalPath(graph: Graph): NodeId[] {
  const { ids, dependents } = graph
  const heights = longestPaths(graph, () => 1)
  const better = (a: number, b: number): number =>
    (heights[b]! - heights[a]! || compareIds(ids[a]!, ids[b]!)) < 0 ? a : b
  const path: NodeId[] = []
  for (let choices = graph.order; choices.length > 0;) {
    const node = choices.reduce(better)
    path.push(ids[node]!)
    choices = dependents[node]!
  }
  return path
}

function bottlenecks({ ids, dependents, order }: Graph): Topology["bottlenecks"] {
  if (ids.length > MAX_BOTTLENECK_NODES) return []
  const words = Math.ceil(ids.length / 32)
  const below = new Int32Array(ids.length * words)
  const counts = order.toReversed().map((node) => {
    const row = node * words
    for (const next of dependents[node]!) {
      const [word, bit] = [row + (next >> 5), 1 << (next & 31)]
      if (below[word]! & bit) continue
      below[word]! |= bit
      for (let at = 0; at < words; at++) below[row + at]! |= below[next * words + at]!
    }
    let blockedCount = 0
    for (let at = row; at < row + words; at++) blockedCount += countBits(below[at]!)
    return { nodeId: ids[node]!, blockedCount }
  })
  return counts.toSorted((a, b) => b.blockedCount - a.blockedCount || compareIds(a.nodeId, b.nodeId))
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555)
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333)
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24
}

/** The compiler, the reducer and every snapshot ask about the same plan, which never changes. */
export function onceFor<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>()
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key))
    return known.get(key)!
  }
}
