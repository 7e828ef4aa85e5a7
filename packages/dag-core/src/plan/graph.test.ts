import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { compareIds, type NodeId } from "../ids.ts"
import { DEFAULT_SETTINGS } from "../settings.ts"
import { planOf } from "../testing/plans.ts"
import { cyclesOf, graphOf, topologyOf, type Vertex } from "./graph.ts"

const IDS = ["a", "B", "c", "10", "9", "é", "g", "h"] as NodeId[]

/** Graphs in a random declared order, whose edges are those that `allows` lets through. */
const graphs = (allows: (from: number, to: number) => boolean) =>
  fc
    .array(fc.array(fc.nat(IDS.length - 1), { maxLength: 4 }), { minLength: 1, maxLength: IDS.length })
    .map((lists) =>
      lists.map((list, to) => ({
        id: IDS[to]!,
        dependsOn: list.filter((from) => from < lists.length && allows(from, to)).map((from) => IDS[from]!),
      })),
    )
    .chain((nodes) => fc.shuffledSubarray(nodes, { minLength: nodes.length }))

function pathsFrom(nodes: Vertex[], path: NodeId[]): NodeId[][] {
  const next = nodes.filter(({ id, dependsOn }) => dependsOn.includes(path.at(-1)!) && !path.includes(id))
  return [path, ...next.flatMap(({ id }) => pathsFrom(nodes, [...path, id]))]
}

test("edges, waves, the critical path and bottlenecks agree with a listing of every path", async () => {
  await fc.assert(
    fc.property(
      graphs((from, to) => from < to),
      (nodes) => {
        const ids = nodes.map(({ id }) => id)
        const paths = ids.flatMap((id) => pathsFrom(nodes, [id]))
        const [longest] = paths.toSorted((a, b) => b.length - a.length || compareIds(a.join("\0"), b.join("\0")))
        const waveOf = (id: NodeId) => Math.max(...paths.map((path) => path.indexOf(id)))
        expect(topologyOf(graphOf(nodes))).toEqual({
          edges: nodes.flatMap(({ id: to, dependsOn }) =>
            ids.filter((id) => dependsOn.includes(id)).map((from) => ({ from, to })),
          ),
          waves: longest!.map((_, index) => ({ index, nodeIds: ids.filter((id) => waveOf(id) === index) })),
          criticalPath: longest!,
          bottlenecks: ids
            .map((nodeId) => ({ nodeId, blockedCount: new Set(pathsFrom(nodes, [nodeId]).flat()).size - 1 }))
            .toSorted((a, b) => b.blockedCount - a.blockedCount || compareIds(a.nodeId, b.nodeId)),
        })
      },
    ),
    { seed: 1, numRuns: 300 },
  )
})

test("the cycles are real and share no node, and none is left without them", async () => {
  await fc.assert(
    fc.property(
      graphs((from, to) => from !== to),
      (nodes) => {
        const needs = (id: NodeId) => nodes.find((node) => node.id === id)!.dependsOn
        const cycles = cyclesOf(graphOf(nodes))
        for (const cycle of cycles) {
          expect(cycle.at(-1)).toBe(nodes.find(({ id }) => cycle.includes(id))!.id)
          cycle.slice(1).forEach((id, index) => expect(needs(id)).toContain(cycle[index]!))
        }
        const members = cycles.flatMap((cycle) => cycle.slice(1))
        expect(new Set(members).size).toBe(members.length)
        const rest = nodes.filter(({ id }) => !members.includes(id))
        const paths = rest.flatMap(({ id }) => pathsFrom(rest, [id]))
        expect(paths.filter((path) => needs(path[0]!).includes(path.at(-1)!))).toEqual([])
      },
    ),
    { seed: 1, numRuns: 500 },
  )
})

const chain = (length: number) =>
  Array.from({ length }, (_, index) => ({ id: `n${index}`, run: ["x"], dependsOn: index ? [`n${index - 1}`] : [] }))

test("descendants are counted past the width of a machine word", () => {
  const { bottlenecks } = topologyOf(graphOf(planOf({ nodes: chain(70) }).nodes))
  expect(bottlenecks.map(({ blockedCount }) => blockedCount)).toEqual([...chain(70).keys()].toReversed())
})

test("a chain of 100,000 compiles, and closing it makes one cycle", () => {
  const { nodes } = planOf({ nodes: chain(100_000) }, { ...DEFAULT_SETTINGS, max_nodes_per_run: 100_000 })
  const { criticalPath, waves, bottlenecks } = topologyOf(graphOf(nodes))
  expect([criticalPath.length, waves.length, bottlenecks.length]).toEqual([100_000, 100_000, 0])
  const ring = nodes.with(0, { ...nodes[0]!, dependsOn: [nodes.at(-1)!.id] })
  expect(cyclesOf(graphOf(ring)).map((cycle) => cycle.length)).toEqual([100_001])
})
