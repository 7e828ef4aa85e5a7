import type { NodeId } from "@omo-dag/core"
import { isFinished, type NodeRecord } from "./records.ts"

/** A wave is announced in the commit in which it finishes, and once in a generation. */
export class Waves {
  readonly #nodes: Map<NodeId, NodeRecord>
  readonly #require: (holds: unknown, violation: string) => void
  readonly #announced = new Set<number>()
  #open = new Set<number>()

  constructor(nodes: Map<NodeId, NodeRecord>, require: (holds: unknown, violation: string) => void) {
    this.#nodes = nodes
    this.#require = require
  }

  opened(node: NodeRecord): void {
    this.#open.add(this.#waveOf(node))
  }

  announced(wave: number): void {
    this.#require(!this.#announced.has(wave), `wave ${wave} completed twice in one generation`)
    this.#require(this.#membersOf(wave).every(isFinished), `wave ${wave} completed with a node unfinished`)
    this.#announced.add(wave)
  }

  generationBegan(): void {
    for (const wave of this.#announced) if (this.#membersOf(wave).every(isFinished)) this.#open.delete(wave)
    this.#announced.clear()
  }

  committed(): void {
    const open = new Set([...this.#nodes.values()].flatMap((node) => (isFinished(node) ? [] : this.#waveOf(node))))
    for (const wave of this.#open) {
      const isOwed = !open.has(wave) && !this.#announced.has(wave) && this.#membersOf(wave).length > 0
      this.#require(!isOwed, `wave ${wave} finished and was not announced`)
    }
    this.#open = open
  }

  #waveOf({ plan }: NodeRecord): number {
    return Math.max(0, ...plan.dependsOn.map((id) => this.#waveOf(this.#nodes.get(id)!) + 1))
  }

  #membersOf(wave: number): NodeRecord[] {
    return [...this.#nodes.values()].filter((node) => this.#waveOf(node) === wave)
  }
}
