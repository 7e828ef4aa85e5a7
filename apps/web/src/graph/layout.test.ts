import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { neighbour } from "./geometry.ts"
import { layOut } from "./layout.ts"

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const node = (id, dependsOn = [], parentId?) => ({ id, dependsOn, parentId })
const draw = (shape) => layOut(shape, (id) => 7 * id.length)

/** Stages, each after some earlier ones: a node, a fan-out, or like chains side by side. Declared in any order. */
const shapes = fc
  .array(
    fc.record({
      needs: fc.array(fc.nat(), { maxLength: 3 }),
      chains: fc.constantFrom(1, 1, 1, 3, 9),
      length: fc.constantFrom(1, 1, 2, 14),
      items: fc.constantFrom(0, 0, 0, 2, 30),
    }),
    { minLength: 1, maxLength: 12 },
  )
  .map((stages) => {
    const ends = []
    return stages.flatMap(({ needs, chains, length, items }, stage) => {
      const dependsOn = [...new Set(needs.flatMap((need) => ends[need % stage] ?? []))]
      ends.push(times(chains, (chain) => `${stage}.${chain}.${length - 1}`))
      const nodes = times(chains, (chain) =>
        times(length, (step) =>
          node(`${stage}.${chain}.${step}`, step ? [`${stage}.${chain}.${step - 1}`] : dependsOn),
        ),
      ).flat()
      const [{ id }] = nodes
      return [...nodes, ...times(items, (item) => node(`${id}[${item}]`, dependsOn, id))]
    })
  })
  .chain((nodes) => fc.shuffledSubarray(nodes, { minLength: nodes.length }))

test("every node has a place of its own within the bounds, and every dependency an edge", async () => {
  await fc.assert(
    fc.property(shapes, (shape) => {
      const layout = draw(shape)
      const boxes = shape.map(({ id }) => layout.nodes.get(id))
      const isInside = ({ x, y, width, height }) =>
        x >= 0 && y >= 0 && x + width <= layout.width && y + height <= layout.height
      const overlap = (a, b) =>
        a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height
      expect(boxes.every(isInside)).toBe(true)
      expect(boxes.some((a, index) => boxes.slice(0, index).some((b) => overlap(a, b)))).toBe(false)
      const edges = shape.flatMap(({ id, dependsOn }) => dependsOn.map((need) => layout.edge(need, id)))
      expect(new Set(edges)).toEqual(new Set(layout.edges))
      expect(layout.edges.map((edge) => edge()).join("")).not.toMatch(/NaN|undefined/)
    }),
    { seed: 7, numRuns: 60 },
  )
})

test.each([
  ["chain", times(1000, (index) => node(`n${index}`, index ? [`n${index - 1}`] : []))],
  ["fan", [node("root"), ...times(1000, (index) => node(`n${index}`, ["root"]))]],
  ["fan-out", [node("each"), ...times(1000, (index) => node(`each[${index}]`, [], "each"))]],
  ["row of pairs", times(1000, (index) => node(`n${index}`, index % 2 ? [`n${index - 1}`] : []))],
])("a %s of a thousand has about the shape of a window", (_, shape) => {
  const { width, height } = draw(shape)
  expect(width / height).toBeWithin(1.5, 3.5)
})

test("layers in which each node needs all of the one before are joined by one edge each", () => {
  const layer = (depth) => times(50, (index) => `n${depth}.${index}`)
  expect(
    draw(times(4, (depth) => layer(depth).map((id) => node(id, depth ? layer(depth - 1) : []))).flat()).edges,
  ).toHaveLength(3)
})

test("the arrow keys go along the edges of a diamond", () => {
  const { nodes } = draw([node("a"), node("b", ["a"]), node("c", ["a"]), node("d", ["b", "c"])])
  const [upper, lower] = ["b", "c"].sort((one, other) => nodes.get(one).y - nodes.get(other).y)
  expect(neighbour(nodes, upper, { x: 1, y: 0 })).toBe("d")
  expect(neighbour(nodes, upper, { x: 0, y: 1 })).toBe(lower)
  expect(neighbour(nodes, "a", { x: -1, y: 0 })).toBeUndefined()
})
