import { type Block, blocksOf, type Shape } from "./blocks.ts"
import { arrow, ASPECT, type Box, type Size } from "./geometry.ts"
import { place } from "./place.ts"

export const CARD_HEIGHT = 56
const TILE_HEIGHT = 28
/** A card is as wide as its name needs, within these bounds. `rest` is for its mark, and its time or its state. */
const WIDTHS = { card: { least: 200, most: 290, rest: 84 }, tile: { least: 124, most: 290, rest: 76 } }
const [PADDING, TILE_GAP, LINK] = [8, 5, 18]

/** Drawn when it is asked for, since a dense graph has more edges than are worth showing. */
export type Edge = () => string

export interface Layout extends Size {
  nodes: Map<string, Box>
  /** How many of them are in blocks, and so are small. */
  tileCount: number
  /** Around each block of several nodes. */
  frames: Box[]
  edges: Edge[]
  /** The edge that stands for a dependency, if there is such a one. */
  edge(from: string, to: string): Edge | undefined
}

/** `nameWidth` is about how many pixels a node's name takes. */
export function layOut(shape: Shape, nameWidth: (id: string) => number): Layout {
  const widthFor = (ids: string[], { least, most, rest }: typeof WIDTHS.card): number =>
    Math.min(
      most,
      ids.reduce((widest, id) => Math.max(widest, Math.ceil(nameWidth(id)) + rest), least),
    )
  const blocks = blocksOf(shape)
  const cardWidth = widthFor(
    blocks.flatMap(({ head }) => head ?? []),
    WIDTHS.card,
  )
  const grids = new Map(
    blocks.map((block) => [block, gridOf(block, cardWidth, widthFor(block.strands.flat(), WIDTHS.tile))]),
  )
  const { boxes, via } = place(blocks, (block) => grids.get(block)!.size)
  const nodes = new Map<string, Box>()
  const blockOf = new Map<string, Block>()
  /** By what they lead to, then by where they come from. */
  const edges = new Map<Block | string, Map<Block | string, Edge>>()

  for (const [block, box] of boxes) {
    const { head, strands, needs } = block
    if (head !== undefined) nodes.set(head, { ...box, height: CARD_HEIGHT })
    strands.forEach((strand, index) =>
      strand.forEach((id, step) => {
        nodes.set(id, grids.get(block)!.tile(box, index, step))
        const before = strand[step - 1]
        if (before !== undefined) edges.set(id, new Map([[before, () => arrow(nodes.get(before)!, nodes.get(id)!)]]))
      }),
    )
    for (const id of [head ?? [], ...strands].flat()) blockOf.set(id, block)
    edges.set(block, new Map(needs.map((need) => [need, () => arrow(boxes.get(need)!, box, via(need, block))])))
  }

  const all = [...boxes.values()]
  return {
    width: all.reduce((most, { x, width }) => Math.max(most, x + width), 0),
    height: all.reduce((most, { y, height }) => Math.max(most, y + height), 0),
    nodes,
    tileCount: nodes.size - blocks.filter(({ head }) => head !== undefined).length,
    frames: blocks.flatMap((block) => (block.strands.length > 0 ? boxes.get(block)! : [])),
    edges: [...edges.values()].flatMap((sources) => [...sources.values()]),
    edge: (from, to) => edges.get(to)?.get(from) ?? edges.get(blockOf.get(to)!)?.get(blockOf.get(from)!),
  }
}

interface Grid {
  size: Size
  tile(block: Box, strand: number, step: number): Box
}

function gridOf({ head, strands }: Block, cardWidth: number, leastTileWidth: number): Grid {
  const length = strands[0]?.length ?? 1
  const [gap, rowHeight] = [length > 1 ? 2 * LINK : TILE_GAP, TILE_HEIGHT + TILE_GAP]
  // A small block stands among other columns, and is best upright. A large one is the whole picture.
  const aspect = strands.length > 100 ? ASPECT : 0.6
  const columns = Math.max(1, Math.round(Math.sqrt((strands.length * rowHeight * aspect) / (length * leastTileWidth))))
  const tileWidth = columns * length > 1 ? leastTileWidth : Math.max(leastTileWidth, cardWidth - 2 * PADDING)
  const columnWidth = length * (tileWidth + LINK) - LINK + gap
  const top = PADDING + (head === undefined ? 0 : CARD_HEIGHT)
  const size = {
    width: columns * columnWidth - gap + 2 * PADDING,
    height: top + Math.ceil(strands.length / columns) * rowHeight - TILE_GAP + PADDING,
  }
  return {
    size: strands.length > 0 ? size : { width: cardWidth, height: CARD_HEIGHT },
    tile: ({ x, y }, strand, step) => ({
      x: x + PADDING + (strand % columns) * columnWidth + step * (tileWidth + LINK),
      y: y + top + Math.floor(strand / columns) * rowHeight,
      width: tileWidth,
      height: TILE_HEIGHT,
    }),
  }
}
