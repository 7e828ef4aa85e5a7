import { type Block, blocksOf, type Shape } from "./blocks.ts"
import { arrow, ASPECT, type Box, type Size } from "./geometry.ts"
import { place } from "./place.ts"

export const CARD = { width: 200, height: 56 }
const TILE = { width: 184, height: 28 }
const [PADDING, TILE_GAP, LINK] = [8, 5, 18]

/** Drawn when it is asked for, since a dense graph has more edges than are worth showing. */
export type Edge = () => string

export interface Layout extends Size {
  nodes: Map<string, Box>
  /** Around each block of several nodes. */
  frames: Box[]
  edges: Edge[]
  /** The edge that stands for a dependency, if there is such a one. */
  edge(from: string, to: string): Edge | undefined
}

export function layOut(shape: Shape): Layout {
  const blocks = blocksOf(shape)
  const { boxes, via } = place(blocks, (block) => gridOf(block).size)
  const nodes = new Map<string, Box>()
  const blockOf = new Map<string, Block>()
  /** By what they lead to, then by where they come from. */
  const edges = new Map<Block | string, Map<Block | string, Edge>>()

  for (const [block, box] of boxes) {
    const { head, strands, needs } = block
    const { columns, cellWidth, top } = gridOf(block)
    if (head !== undefined) nodes.set(head, { ...box, height: CARD.height })
    strands.forEach((strand, index) => {
      const x = box.x + PADDING + (index % columns) * cellWidth
      const y = box.y + top + Math.floor(index / columns) * (TILE.height + TILE_GAP)
      strand.forEach((id, step) => {
        nodes.set(id, { x: x + step * (TILE.width + LINK), y, ...TILE })
        const before = strand[step - 1]
        if (before !== undefined) edges.set(id, new Map([[before, () => arrow(nodes.get(before)!, nodes.get(id)!)]]))
      })
    })
    for (const id of [head ?? [], ...strands].flat()) blockOf.set(id, block)
    edges.set(block, new Map(needs.map((need) => [need, () => arrow(boxes.get(need)!, box, via(need, block))])))
  }

  const all = [...boxes.values()]
  return {
    width: all.reduce((most, { x, width }) => Math.max(most, x + width), 0),
    height: all.reduce((most, { y, height }) => Math.max(most, y + height), 0),
    nodes,
    frames: blocks.flatMap((block) => (block.strands.length > 0 ? boxes.get(block)! : [])),
    edges: [...edges.values()].flatMap((sources) => [...sources.values()]),
    edge: (from, to) => edges.get(to)?.get(from) ?? edges.get(blockOf.get(to)!)?.get(blockOf.get(from)!),
  }
}

function gridOf({ head, strands }: Block): { size: Size; columns: number; cellWidth: number; top: number } {
  const length = strands[0]?.length ?? 0
  const gap = length > 1 ? 2 * LINK : TILE_GAP
  const [cellWidth, cellHeight] = [length * (TILE.width + LINK) - LINK + gap, TILE.height + TILE_GAP]
  // A small block stands among other columns, and is best upright. A large one is the whole picture.
  const aspect = strands.length > 100 ? ASPECT : 0.6
  const columns = Math.max(1, Math.round(Math.sqrt((strands.length * cellHeight * aspect) / cellWidth)))
  const top = PADDING + (head === undefined ? 0 : CARD.height)
  const size = {
    width: Math.max(head === undefined ? 0 : CARD.width, columns * cellWidth - gap + 2 * PADDING),
    height: top + Math.ceil(strands.length / columns) * cellHeight - TILE_GAP + PADDING,
  }
  return { size: length === 0 ? CARD : size, columns, cellWidth, top }
}
