import TinyQueue from "tinyqueue"
import { type Graph, longestPaths } from "../plan/graph.ts"
import type { Agent } from "../launch.ts"
import { agentAt, type Spec } from "./spec.ts"
import type { NodeState } from "./state.ts"
import { isTerminal, type NodeStatus } from "./vocabulary.ts"

interface Ticket {
  node: NodeState
  /** The estimate of the longest path that begins with the node. */
  remainingMs: number
  seq: number
  queue: Queue
}

/** The scheduled nodes of one agent, so that an agent which is full or limited stands in no other's way. */
interface Queue {
  agent?: Agent
  tickets: TinyQueue<Ticket>
  size: number
}

/** How many more nodes of an agent may start. */
type Room = (agent: Agent | undefined) => number

/** What may happen next, kept up to date move by move so that no step has to search the graph. */
export class Frontier {
  /** Pending nodes whose dependencies have all completed. */
  readonly ready = new Set<NodeState>()
  /** The same, for those that take no slot now: approvals, and fan-outs that have yet to make their children. */
  readonly slotless = new Set<NodeState>()
  /** Waves whose members have all finished, and which this generation has yet to announce. */
  readonly finishedWaves = new Set<number>()

  readonly #spec: Spec
  readonly #graph: Graph
  readonly #nodes: NodeState[]
  readonly #unmet: number[]
  /** For each fan-out, how many of its children have not completed. */
  readonly #openChildren = new Map<NodeState, number>()
  readonly #remainingMs: number[]
  readonly #unfinishedInWave: number[] = []
  readonly #announcedWaves: Set<number>
  readonly #queues = new Map<string | undefined, Queue>()
  /** The valid ticket of each scheduled node. Any other in the queue is dropped when it comes to the front. */
  readonly #tickets = new Map<NodeState, Ticket>()

  /** After an amendment, `previous` hands on each node's place in the queue and what was announced. */
  constructor(graph: Graph, nodes: NodeState[], spec: Spec, previous?: Frontier) {
    this.#spec = spec
    this.#graph = graph
    this.#nodes = nodes
    this.#announcedWaves = previous ? previous.#announcedWaves : new Set()
    this.#unmet = graph.needs.map((needs) => needs.filter((need) => nodes[need]!.state !== "completed").length)
    const typicalMs = medianEstimateMs(nodes)
    this.#remainingMs = longestPaths(graph, (position) => nodes[position]!.plan.estimateMs ?? typicalMs)
    for (const node of nodes) {
      const wave = graph.waveOf[node.position]!
      this.#unfinishedInWave[wave] = (this.#unfinishedInWave[wave] ?? 0) + (isTerminal(node.state) ? 0 : 1)
      if (node.children) this.expanded(node)
      this.#updateReady(node)
      for (const each of previous ? [node, ...(node.children ?? [])] : []) {
        if (each.state === "scheduled") this.#enqueue(each, previous!.#tickets.get(each)!.seq)
      }
    }
    if (!previous) return
    // A wave may have finished just before the amendment, or by losing its last unfinished member to it.
    this.#unfinishedInWave.forEach((unfinished, wave) => {
      const wasOpen = previous.finishedWaves.has(wave) || previous.#unfinishedInWave[wave]! > 0
      if (unfinished === 0 && wasOpen && !this.#announcedWaves.has(wave)) this.finishedWaves.add(wave)
    })
  }

  /** The scheduled node to launch next: longest remaining path first, then first in, first out. */
  next(room: Room): NodeState | undefined {
    let first: Ticket | undefined
    for (const { agent, tickets } of this.#queues.values()) {
      const front = tickets.peek()!
      if ((!first || byTurn(front, first) < 0) && room(agent) > 0) first = front
    }
    return first?.node
  }

  /** How many scheduled nodes their agents have room for. */
  startable(room: Room): number {
    let count = 0
    for (const { agent, size } of this.#queues.values()) count += Math.min(size, room(agent))
    return count
  }

  isQueuedFor(agent: string): boolean {
    return this.#queues.has(agent)
  }

  /** For a scheduled node that now needs its agent after all. It keeps its place. */
  requeue(node: NodeState): void {
    const { seq } = this.#tickets.get(node)!
    this.#dequeue(node)
    this.#enqueue(node, seq)
  }

  isUnblocked(node: NodeState): boolean {
    return this.#unmet[node.position] === 0 && !(node.children && this.#openChildren.get(node))
  }

  expanded(parent: NodeState): void {
    this.#openChildren.set(parent, parent.children!.filter(({ state }) => state !== "completed").length)
    for (const node of [parent, ...parent.children!]) this.#updateReady(node)
  }

  /** From 1. It reads the whole queue, so it is for a person's question and not for a step of the run. */
  queuePosition(node: NodeState): number {
    const own = this.#tickets.get(node)!
    return [...this.#tickets.values()].filter(
      (other) => (own.remainingMs - other.remainingMs || other.seq - own.seq) <= 0,
    ).length
  }

  moved(node: NodeState, from: NodeStatus, seq: number): void {
    const to = node.state
    this.#updateReady(node)
    if (to === "scheduled") this.#enqueue(node, seq)
    if (from === "scheduled") this.#dequeue(node)
    const { parent } = node
    if (parent) {
      this.#openChildren.set(
        parent,
        this.#openChildren.get(parent)! + Number(from === "completed") - Number(to === "completed"),
      )
      return this.#updateReady(parent)
    }
    if (from === "completed" || to === "completed") {
      for (const position of this.#graph.dependents[node.position]!) {
        this.#unmet[position]! += to === "completed" ? -1 : 1
        this.#updateReady(this.#nodes[position]!)
      }
    }
    if (isTerminal(from) !== isTerminal(to)) {
      const wave = this.#graph.waveOf[node.position]!
      const unfinished = (this.#unfinishedInWave[wave]! += isTerminal(to) ? -1 : 1)
      if (unfinished === 0 && !this.#announcedWaves.has(wave)) this.finishedWaves.add(wave)
      else this.finishedWaves.delete(wave)
    }
  }

  waveAnnounced(wave: number): void {
    this.finishedWaves.delete(wave)
    this.#announcedWaves.add(wave)
  }

  generationBegan(): void {
    this.#announcedWaves.clear()
  }

  #updateReady(node: NodeState): void {
    const { approval, forEach } = node.plan
    const isReady = node.state === "pending" && this.isUnblocked(node)
    const takesNoSlot = approval !== undefined || (forEach !== undefined && !node.children)
    if (isReady && !takesNoSlot) this.ready.add(node)
    else this.ready.delete(node)
    if (isReady && takesNoSlot) this.slotless.add(node)
    else if (approval ?? forEach) this.slotless.delete(node)
  }

  #enqueue(node: NodeState, seq: number): void {
    // Work that only awaits its checks needs no agent, and nor does a fan-out that gathers.
    const agent = (node.verifying ?? node.children) ? undefined : agentAt(this.#spec, node.plan.route)
    const queue = this.#queues.get(agent?.name) ?? { agent, size: 0, tickets: new TinyQueue<Ticket>([], byTurn) }
    const place = node.hasWaited ? node.position - this.#nodes.length : seq
    const ticket = {
      node,
      queue,
      remainingMs: this.#remainingMs[node.position]!,
      seq: this.#spec.autoDag ? node.position : place,
    }
    this.#queues.set(agent?.name, queue)
    this.#tickets.set(node, ticket)
    queue.tickets.push(ticket)
    queue.size++
  }

  #dequeue(node: NodeState): void {
    const { queue } = this.#tickets.get(node)!
    this.#tickets.delete(node)
    if (--queue.size === 0) return void this.#queues.delete(queue.agent?.name)
    for (let front; (front = queue.tickets.peek()) && this.#tickets.get(front.node) !== front;) queue.tickets.pop()
  }
}

function byTurn(a: Ticket, b: Ticket): number {
  return b.remainingMs - a.remainingMs || a.seq - b.seq
}

/** Stands in for the estimates that a plan leaves out. With none at all it is zero, and the queue is plain. */
export function medianEstimateMs(nodes: NodeState[]): number {
  const estimates = nodes.flatMap(({ plan }) => plan.estimateMs ?? []).toSorted((a, b) => a - b)
  return estimates[estimates.length >> 1] ?? 0
}
