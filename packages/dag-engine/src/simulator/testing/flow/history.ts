import type { Control, EventOf, Launch, NodeId, Plan, PlanNode, StoredEvent, TaskId } from "@omo-dag/core"
import type { Attempt } from "../attempt.ts"
import { History } from "../history.ts"
import { type NodeRecord, workOf } from "../records.ts"
import type { Site } from "../site.ts"
import type { World } from "../world.ts"

export interface FlowRecord extends NodeRecord {
  item?: unknown
  parent?: FlowRecord
  children?: FlowRecord[]
  former?: FlowRecord[]
  /** Its prompt or question, as it was last filled in. */
  text?: string
  fits?: boolean
}

/** The history of a run whose nodes come and go. Like its base, it uses none of the product's logic. */
export class FlowHistory extends History {
  override readonly nodes = new Map<NodeId, FlowRecord>()
  readonly orders = new Set<TaskId>()
  readonly limitedAgents = new Set<string>()
  plan!: Plan
  pauseReason?: string

  readonly #world: World
  readonly #attempts: Map<TaskId, Attempt>
  /** For each gathering, its children's launches as it began. */
  readonly #parts = new Map<TaskId, (TaskId | undefined)[]>()

  constructor(world: World, attempts: Map<TaskId, Attempt>, site: Site) {
    super(world, attempts, site)
    this.#world = world
    this.#attempts = attempts
  }

  override isUnblocked(node: FlowRecord): boolean {
    return super.isUnblocked(node) && (node.children ?? []).every(({ state }) => state === "completed")
  }

  override commit(events: StoredEvent[]): void {
    let control: Control | undefined
    for (const event of events) {
      this.#world.trace?.(`  on disk: ${JSON.stringify({ ...event, at: undefined, origin: undefined })}`)
      this.lastSeq = event.seq
      if (event.receipt) {
        control = this.controls.get(event.receipt.controlId)!
        this.#require(!this.replies.has(control.controlId!), `control ${control.controlId} was applied twice`)
        this.replies.set(control.controlId!, event.receipt.reply)
        this.#world.seen.add(
          `applied ${control.type}${"nodeId" in control && control.nodeId?.endsWith("]") ? " to an item" : ""}`,
        )
      }
      if ("orderId" in event) this.orders.add(event.orderId)
      else if ("nodeId" in event) this.#nodeEvent(this.nodes.get(event.nodeId)!, event, control)
      else this.#runEvent(event)
    }
    for (const node of this.inState("completed")) this.#requireGathered(node)
  }

  launched({ taskId, nodeId, agent, item, prompt }: Launch): void {
    const node = this.nodes.get(nodeId)!
    const parts = agent.driver === "gather" ? agent.parts.map((part) => part.taskId) : undefined
    this.#require(Bun.deepEquals(parts, this.#parts.get(taskId)), `${taskId} gathers the wrong outputs`)
    this.#require(item === node.item, `${taskId} has the wrong item`)
    this.#require(parts || prompt.includes(this.#filledIn(node)), `${taskId} has a stale or unfilled prompt`)
  }

  #runEvent(event: StoredEvent): void {
    if (event.type === "dag.agent.limited") this.limitedAgents.add(event.agent)
    if (event.type === "dag.agent.released") this.limitedAgents.delete(event.agent)
    if ("spec" in event) {
      const {
        plan,
        budgetMs = plan.budgetMs,
        budgetTokens = plan.budgetTokens,
        budgetUsd = plan.budgetUsd,
      } = event.spec
      this.limits.caps = { time: budgetMs, tokens: budgetTokens, usd: budgetUsd }
    }
    if (event.type === "dag.run.created") this.#layOut(event.spec.plan, [])
    if (event.type === "dag.definition.amended") this.#layOut(event.spec.plan, event.invalidatedNodeIds)
    if (event.type === "dag.run.started" || event.type === "dag.run.resumed") this.status = "running"
    else if ("counts" in event) this.status = event.type.replace("dag.run.", "")
    else if (event.type === "dag.run.paused") this.status = "paused"
    else return
    this.pauseReason = event.type === "dag.run.paused" ? event.reason : undefined
    if (this.pauseReason) this.#world.seen.add(`paused for ${this.pauseReason}`)
    const isAllDone = this.inState("completed").length === this.nodes.size
    this.#require(this.status !== "completed" || isAllDone, "it completed, though not every node did")
  }

  #layOut(plan: Plan, invalidated: NodeId[]): void {
    const before = new Map(this.nodes)
    this.plan = plan
    this.concurrency = plan.concurrency!
    this.nodes.clear()
    for (const declared of plan.nodes) {
      const node = Object.assign(before.get(declared.id) ?? newRecord(declared), { plan: declared })
      if (invalidated.includes(declared.id))
        Object.assign(node, { former: node.children ?? node.former, children: undefined })
      for (const each of [node, ...(node.children ?? [])]) this.nodes.set(each.plan.id, each)
    }
    for (const [id, { state }] of before)
      this.#require(this.nodes.has(id) || state !== "running", `node ${id} was dropped as it ran`)
  }

  #nodeEvent(node: FlowRecord, event: StoredEvent, control: Control | undefined): void {
    const { id } = node.plan
    switch (event.type) {
      case "dag.node.expanded":
        return this.#expanded(node, event.items)
      case "dag.node.bound":
        node.text = event.fields.prompt ?? event.fields.approval
        return
      case "dag.node.task-attached":
        this.#require(this.isUnblocked(node), `node ${id} was launched before all that it needs had completed`)
        this.#require(
          node.state === "scheduled" || node.state === "running",
          `node ${id} ran again while ${node.state}`,
        )
        this.#require(!node.plan.approval, `approval ${id} was launched`)
        this.drivers.set(event.taskId, event.driver)
        node.taskId = event.taskId
        if (node.children)
          this.#parts.set(
            event.taskId,
            node.children.map(({ taskId }) => taskId),
          )
        return
      case "dag.node.task-ended":
        node.fits = event.json !== undefined
        return
      case "dag.node.retried":
        node.state = "pending"
        return
      case "dag.node.transitioned":
        return this.#moved(node, event, control)
      default:
    }
  }

  #moved(node: FlowRecord, { from, to, json }: EventOf<"dag.node.transitioned">, control: Control | undefined): void {
    const { id, approval, output } = node.plan
    this.#require(from === node.state, `node ${id} moved from ${from}, though it was ${node.state}`)
    const mayReturn = control && ["send", "amend", "retry"].includes(control.type)
    this.#require(from !== "completed" || mayReturn, `node ${id} lost its result unasked`)
    node.state = to
    if (node.children) this.#world.seen.add(`parent ${from} to ${to}`)
    if (to === "running") this.#require(this.inState("running").length <= this.concurrency, `node ${id} had no slot`)
    if (to === "blocked" && approval) this.#require(this.isUnblocked(node), `approval ${id} asked too soon`)
    if (to === "blocked" && approval)
      this.#require(!approval.includes("{{") || node.text === this.#filledIn(node), `${id} asks a stale question`)
    if (to !== "completed") return
    if (approval) {
      const isYes = control?.type === "answer" && control.nodeId === id && control.approved
      return this.#require(isYes, `approval ${id} completed without a yes`)
    }
    this.#require(!node.children || this.#attempts.has(node.taskId!), `node ${id} completed without gathering`)
    this.#require(!output || node.children || json || node.fits, `node ${id} completed with a reply that does not fit`)
  }

  #expanded(parent: FlowRecord, items: unknown[]): void {
    const { forEach, ...template } = parent.plan
    this.#require(!parent.children && this.isUnblocked(parent), `node ${template.id} made its list out of turn`)
    this.#require(!Array.isArray(forEach) || Bun.deepEquals(forEach, items), `node ${template.id} has the wrong list`)
    const same = (parent.former ?? []).filter(
      ({ state, plan }) => state === "completed" && workOf({ ...plan, id: template.id }) === workOf(template),
    )
    parent.former = undefined
    parent.children = items.map((item, index) => {
      const plan = { ...template, id: `${template.id}[${index}]` as NodeId }
      const at = same.findIndex((child) => child.item === item)
      if (at >= 0) this.#world.seen.add(same[at]!.plan.id === plan.id ? "item kept" : "item kept elsewhere")
      const child = { ...(at < 0 ? newRecord(plan) : same.splice(at, 1)[0]!), plan, item, parent }
      this.nodes.set(plan.id, child)
      return child
    })
  }

  #requireGathered({ plan, children, taskId }: FlowRecord): void {
    if (!plan.forEach) return
    const results = children?.map((child) => child.state === "completed" && child.taskId)
    this.#require(Bun.deepEquals(results, this.#parts.get(taskId!)), `node ${plan.id} lacks its items' present outputs`)
  }

  #filledIn({ plan: { prompt, approval }, item }: FlowRecord): string {
    return (prompt ?? approval ?? "")
      .replace("{{item}}", item as string)
      .replace(/\{\{nodes\.(\w)\.output\.by\}\}/, (_, id: NodeId) => this.nodes.get(id)!.taskId!)
  }

  #require(holds: unknown, violation: string): void {
    if (!holds) this.#world.require(false, `${this.plan.key}: ${violation}`)
  }
}

function newRecord(plan: PlanNode): FlowRecord {
  return { plan, state: "pending", backoffs: 0, messages: [] }
}
