// Where the blocks go. dagre untangles a graph best, but takes seconds for hundreds of nodes.
import { Graph, layout } from "@dagrejs/dagre"
import type { Block } from "./blocks.ts"
import { ASPECT, type Box, centreOf, type Point, type Size } from "./geometry.ts"

const GAP = { x: 52, y: 14, lane: 6, band: 56 }
/** dagre's time goes with its nodes, and it adds one for each wave that an edge crosses. */
const MOST_FOR_DAGRE = 400
/** A graph that is this much wider than it is tall is folded, as text is into lines. */
const WIDEST_ASPECT = 9
const MOST_UNFOLDED_WAVES = 8

export interface Placement {
  boxes: Map<Block, Box>
  /** The points that an edge passes. */
  via: (from: Block, to: Block) => Point[]
}

export function place(blocks: Block[], sizeOf: (block: Block) => Size): Placement {
  const waveOf = new Map<Block, number>()
  let effort = blocks.length
  for (const block of blocks) {
    const wave = block.needs.reduce((most, need) => Math.max(most, waveOf.get(need)! + 1), 0)
    waveOf.set(block, wave)
    for (const need of block.needs) effort += wave - waveOf.get(need)!
  }
  const waves = [...Map.groupBy(blocks, (block) => waveOf.get(block)!)].sort(([a], [b]) => a - b)
  const columns = waves.map(([, members]): Column => {
    const sizes = members.map(sizeOf)
    return {
      members,
      width: sizes.reduce((most, { width }) => Math.max(most, width), 0),
      height: sizes.reduce((sum, { height }) => sum + height + GAP.y, -GAP.y),
    }
  })
  const bands = bandsOf(columns)
  return bands.length === 1 && effort <= MOST_FOR_DAGRE ? byDagre(blocks, sizeOf) : byWaves(bands, sizeOf)
}

interface Column extends Size {
  members: Block[]
}

function bandsOf(columns: Column[]): Column[][] {
  const width = columns.reduce((sum, column) => sum + column.width + GAP.x, 0)
  const height = tallest(columns) + GAP.band
  if (columns.length <= MOST_UNFOLDED_WAVES || width / height <= WIDEST_ASPECT) return [columns]
  const perBand = Math.ceil(columns.length / Math.round(Math.sqrt(width / height / ASPECT)))
  return [...Map.groupBy([...columns.keys()], (index) => Math.floor(index / perBand)).values()].map((indexes) =>
    indexes.map((index) => columns[index]!),
  )
}

function tallest(columns: Column[]): number {
  return columns.reduce((most, { height }) => Math.max(most, height), 0)
}

/** A column for each wave, in which each block is as level with its dependencies as the order allows. */
function byWaves(bands: Column[][], sizeOf: (block: Block) => Size): Placement {
  const boxes = new Map<Block, Box>()
  const bandTops = new Map<Block, number>()
  const nextColumnXs = new Map<Block, number>()
  const level = ({ needs }: Block): number =>
    needs.reduce((sum, need) => sum + centreOf(boxes.get(need)!).y / needs.length, 0)
  let top = 0
  for (const band of bands) {
    const height = tallest(band)
    let x = 0
    for (const column of band) {
      let y = top + (height - column.height) / 2
      const levels = new Map(column.members.map((block) => [block, level(block)]))
      for (const block of column.members.toSorted((a, b) => levels.get(a)! - levels.get(b)!)) {
        const size = sizeOf(block)
        boxes.set(block, { x, y, ...size })
        bandTops.set(block, top)
        y += size.height + GAP.y
      }
      // Many edges need room to be told apart.
      x += column.width + GAP.x + Math.min(160, 2 * column.members.length - 2)
      for (const block of column.members) nextColumnXs.set(block, x)
    }
    top += height + GAP.band
  }
  return {
    boxes,
    via(from, to) {
      const [start, end, top] = [boxes.get(from)!, boxes.get(to)!, bandTops.get(to)!]
      const along = (y: number, ...xs: number[]): Point[] => xs.map((x) => ({ x, y }))
      if (bandTops.get(from) !== top) return along(top - GAP.band / 2, start.x + start.width, end.x - 1)
      // In a thin band, an edge that passed under the nodes between would seem to be theirs.
      const isLeap = bands.length > 1 && nextColumnXs.get(from) !== end.x
      return isLeap ? along(top - GAP.band / 4, nextColumnXs.get(from)!, end.x - GAP.x) : []
    },
  }
}

function byDagre(blocks: Block[], sizeOf: (block: Block) => Size): Placement {
  // A node's id could be any of the names that dagre keeps for itself.
  const names = new Map(blocks.map((block, index) => [block, `n${index}`]))
  const graph = new Graph().setGraph({ rankdir: "LR", ranksep: GAP.x, nodesep: GAP.y, edgesep: GAP.lane })
  for (const [block, name] of names) graph.setNode(name, { ...sizeOf(block) })
  for (const [block, name] of names) for (const need of block.needs) graph.setEdge(names.get(need)!, name, {})
  layout(graph)

  const boxes = new Map<Block, Box>()
  const columnWidths = new Map<number, number>()
  for (const [block, name] of names) {
    const { x, y, width, height } = graph.node(name) as Box
    boxes.set(block, { x: x - width / 2, y: y - height / 2, width, height })
    columnWidths.set(x, Math.max(width, columnWidths.get(x) ?? 0))
  }
  return {
    boxes,
    // An edge goes straight through each column that it crosses, in the lane that dagre has kept free.
    via: (from, to) =>
      (graph.edge(names.get(from)!, names.get(to)!) as { points: Point[] }).points.slice(1, -1).flatMap(({ x, y }) => {
        const width = columnWidths.get(x)
        return width === undefined ? [] : [-1, 1].map((side) => ({ x: x + (side * width) / 2, y }))
      }),
  }
}
