import type { PlanNode, StoredEvent } from "@omo-dag/core"

/**
 * An amendment's event has the whole new plan. In the journal, a node that it leaves as it was is only a number: its
 * position in the plan before. So an amendment takes room by what it changes, on disk and in every replay.
 *
 * One of these must see every commit of a journal, in order.
 */
export class KeptNodes {
  #nodes: PlanNode[] = []

  pack(events: StoredEvent[]): StoredEvent[] {
    return events.map((event) => {
      if (!("spec" in event)) return event
      const { spec } = event
      const positions = new Map(this.#nodes.map((node, position) => [node, position]))
      this.#nodes = spec.plan.nodes
      const nodes = this.#nodes.map((node) => positions.get(node) ?? node) as PlanNode[]
      return { ...event, spec: { ...spec, plan: { ...spec.plan, nodes } } }
    })
  }

  /** In place. */
  unpack(events: StoredEvent[]): StoredEvent[] {
    for (const event of events) {
      if (!("spec" in event)) continue
      const { plan } = event.spec
      this.#nodes = plan.nodes = plan.nodes.map((node) => (typeof node === "number" ? this.#nodes[node]! : node))
    }
    return events
  }
}
