// Like nodes are drawn as one block, so that a fan of a thousand is a grid and not a column a thousand tall.
import type { NodeSnapshot } from "@omo-dag/engine"

/** Fewer than this read better as they are. */
const LEAST_STRANDS = 7

export type Shape = Pick<NodeSnapshot, "id" | "dependsOn" | "parentId">[]

/** A node alone, a fan-out over its items, or chains that all have the same dependencies and dependents. */
export interface Block {
  head?: string
  /** Each is a chain, and all are equally long. */
  strands: string[][]
  needs: Block[]
}

/** Each block comes after those that it needs. */
export function blocksOf(shape: Shape): Block[] {
  const declared = shape.filter(({ parentId }) => parentId === undefined)
  const items = Map.groupBy(shape, ({ parentId }): string | undefined => parentId)
  const needs = new Map<string, string[]>(declared.map(({ id, dependsOn }) => [id, dependsOn]))
  const dependents = new Map<string, string[]>(declared.map(({ id }) => [id, []]))
  for (const { id, dependsOn } of declared) for (const need of dependsOn) dependents.get(need)!.push(id)

  const isPlain = (id: string): boolean => !items.has(id)
  const successor = (id: string): string | undefined => {
    const [next, other] = dependents.get(id)!
    return next !== undefined && other === undefined && needs.get(next)!.length === 1 && isPlain(id) && isPlain(next)
      ? next
      : undefined
  }
  const followers = new Set(declared.map(({ id }) => successor(id)))
  const strands = declared
    .filter(({ id }) => isPlain(id) && !followers.has(id))
    .map(({ id }) => {
      const strand: string[] = [id]
      for (let next = successor(id); next !== undefined; next = successor(next)) strand.push(next)
      return strand
    })
  const alike = Map.groupBy(strands, (strand) =>
    JSON.stringify([strand.length, needs.get(strand[0]!)!.toSorted(), dependents.get(strand.at(-1)!)]),
  )

  const blockOf = new Map<string, Block>()
  for (const group of alike.values()) {
    const block: Block = { strands: group, needs: [] }
    if (group.length >= LEAST_STRANDS) for (const id of group.flat()) blockOf.set(id, block)
  }
  for (const { id } of declared) {
    if (!blockOf.has(id)) blockOf.set(id, { head: id, strands: items.get(id)?.map(({ id }) => [id]) ?? [], needs: [] })
  }
  const blocks = [...new Set(declared.map(({ id }) => blockOf.get(id)!))]
  for (const block of blocks) {
    block.needs = [...new Set(needs.get(block.head ?? block.strands[0]![0]!)!.map((id) => blockOf.get(id)!))]
  }
  return inOrder(blocks)
}

function inOrder(blocks: Block[]): Block[] {
  const unmet = new Map(blocks.map((block) => [block, block.needs.length]))
  const dependents = new Map<Block, Block[]>(blocks.map((block) => [block, []]))
  for (const block of blocks) for (const need of block.needs) dependents.get(need)!.push(block)
  const order = blocks.filter(({ needs }) => needs.length === 0)
  for (const block of order) {
    for (const next of dependents.get(block)!)
      if (unmet.set(next, unmet.get(next)! - 1).get(next) === 0) order.push(next)
  }
  return order
}
