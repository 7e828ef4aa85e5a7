import type { PlanNode, StoredEvent } from "@omo-dag/core"

/** A plan with more new nodes than this has them written ahead of its event, this many to a commit. */
const NODES_PER_COMMIT = 1000

/** An entry of a run's journal. Nodes that were written ahead mean nothing until an event names them. */
export type RunEntry = StoredEvent | { nodesAhead: PlanNode[] }

/**
 * The event that creates or amends a run has the whole plan. In the journal, a node that is there already is only a
 * number: its position among the nodes of the plan before and those written ahead since. So an amendment takes room by
 * what it changes, and no line is as long as a large plan.
 *
 * One of these must see every commit of a journal, in order.
 */
export class KeptNodes {
  #nodes: PlanNode[] = []

  /** The commits that hold `events`, which are all in the last. */
  pack(events: StoredEvent[]): RunEntry[][] {
    const plans = events.filter((event) => "spec" in event)
    if (plans.length === 0) return [events]
    const known = new Set(this.#nodes)
    const unknown = plans[0]!.spec.plan.nodes.filter((node) => !known.has(node))
    const ahead = unknown.length > NODES_PER_COMMIT ? unknown : []
    const commits: RunEntry[][] = []
    for (let at = 0; at < ahead.length; at += NODES_PER_COMMIT)
      commits.push([{ nodesAhead: ahead.slice(at, at + NODES_PER_COMMIT) }])
    this.#nodes = this.#nodes.concat(ahead)
    return [...commits, events.map((event) => this.#withNumbers(event))]
  }

  unpack(entries: RunEntry[]): StoredEvent[] {
    for (const entry of entries) {
      if ("nodesAhead" in entry) this.#nodes = this.#nodes.concat(entry.nodesAhead)
      else if ("spec" in entry) {
        const { plan } = entry.spec
        this.#nodes = plan.nodes = plan.nodes.map((node) => (typeof node === "number" ? this.#nodes[node]! : node))
      }
    }
    return eventsOf(entries)
  }

  #withNumbers(event: StoredEvent): StoredEvent {
    if (!("spec" in event)) return event
    const { spec } = event
    const positions = new Map(this.#nodes.map((node, position) => [node, position]))
    this.#nodes = spec.plan.nodes
    const nodes = this.#nodes.map((node) => positions.get(node) ?? node) as PlanNode[]
    return { ...event, spec: { ...spec, plan: { ...spec.plan, nodes } } }
  }
}

/** For a reader that needs no plan's nodes. */
export function eventsOf(entries: RunEntry[]): StoredEvent[] {
  return entries.filter((entry) => "seq" in entry)
}
