import type { Control, Driver, EventOf, NodeId, NodeStatus, Outcome, Spec, StoredEvent, TaskId } from "@omo-dag/core"
import type { Attempt } from "./attempt.ts"
import { JobHistory } from "./job-history.ts"
import { LimitHistory } from "./limit-history.ts"
import { below, FINISHED, isFinished, type NodeRecord, workOf } from "./records.ts"
import type { Site } from "./site.ts"
import { Waves } from "./waves.ts"
import type { World } from "./world.ts"

/**
 * A run as its durable events tell it, with each event held against what the agents did and what people asked.
 * It uses none of the product's reducer, graph or invariants, so that it cannot share their mistakes.
 */
export class History {
  readonly nodes = new Map<NodeId, NodeRecord>()
  readonly drivers = new Map<TaskId, Driver>()
  /** By id: every control that was sent, and the replies to those that were applied. */
  readonly controls = new Map<string, Control>()
  readonly replies = new Map<string, object>()
  readonly jobs: JobHistory
  readonly limits: LimitHistory
  isHalted = false
  lastSeq = 0
  concurrency = 0
  status = "pending"

  readonly #world: World
  readonly #attempts: Map<TaskId, Attempt>
  #generation = 1
  #isHeldByUser = false
  #isCancelling = false
  /** The control whose events are being read, and the finished nodes that it lets run again. */
  #control?: Control
  #mayReturn = new Set<NodeId>()
  readonly #waves = new Waves(this.nodes, (holds, violation) => this.#require(holds, violation))

  constructor(world: World, attempts: Map<TaskId, Attempt>, site: Site) {
    this.jobs = new JobHistory(this, site, (holds, violation) => this.#require(holds, violation))
    this.limits = new LimitHistory(this, attempts, (holds, violation) => this.#require(holds, violation))
    this.#world = world
    this.#attempts = attempts
  }

  get isSettled(): boolean {
    return FINISHED.includes(this.status as NodeStatus)
  }

  /** Whether agents may be launched. */
  get isGoing(): boolean {
    return this.status === "running" && !this.#isHeldByUser && !this.#isCancelling && !this.isHalted
  }

  get slotsInUse(): number {
    return this.inState("running").length + (this.jobs.acceptance ? 1 : 0)
  }

  inState(...states: NodeStatus[]): NodeRecord[] {
    return [...this.nodes.values()].filter(({ state }) => states.includes(state))
  }

  isUnblocked({ plan }: NodeRecord): boolean {
    return plan.dependsOn.every((id) => this.nodes.get(id)!.state === "completed")
  }

  commit(events: StoredEvent[]): void {
    for (const event of events) {
      this.#world.trace?.(`  on disk: ${JSON.stringify({ ...event, at: undefined, origin: undefined })}`)
      this.#world.seen.add(event.type === "dag.node.transitioned" ? `${event.from} to ${event.to}` : event.type)
      this.#require(event.seq === ++this.lastSeq, "the journal has a gap or a repeat")
      if (event.receipt) this.#applying(event.receipt.controlId, event.receipt.reply)
      this.limits.step(event, this.#control)
      if ("orderId" in event) this.jobs.step(event)
      else if ("nodeId" in event) this.#nodeEvent(this.nodes.get(event.nodeId)!, event)
      else this.#runEvent(event)
    }
    this.#control = undefined
    this.#mayReturn.clear()
    this.#waves.committed()
  }

  #applying(controlId: string, reply: object): void {
    this.#require(!this.replies.has(controlId), `control ${controlId} was applied twice`)
    this.replies.set(controlId, reply)
    const control = (this.#control = this.controls.get(controlId)!)
    this.#world.seen.add(`applied ${control.type}`)
    this.#mayReturn = this.#askedToRunAgain(control)
    if (control.type === "resume" && !control.automatic) this.#isHeldByUser = false
    if (control.type === "pause") this.#isHeldByUser = true
    if (control.type === "cancel" && control.nodeId === undefined) this.#isCancelling = true
    for (const node of this.inState("running")) {
      if (control.type === "pause" && control.now) node.mustStop ??= "pause"
      if (control.type === "cancel" && (control.nodeId ?? node.plan.id) === node.plan.id) node.mustStop = "cancel"
    }
  }

  #askedToRunAgain(control: Control): Set<NodeId> {
    const plans = [...this.nodes.values()].map(({ plan }) => plan)
    const withSkipped = (roots: string[]): Set<NodeId> =>
      below(
        roots,
        plans.filter(({ id }) => this.nodes.get(id)!.state === "skipped"),
      )
    if (control.type === "amend") return this.#invalidatedBy(control.spec)
    if (control.type === "send" || control.type === "verify") return withSkipped([control.nodeId])
    if (control.type !== "retry") return new Set()
    const roots = control.nodeIds ?? this.inState("failed", "cancelled").map(({ plan }) => plan.id)
    const asked = control.prompt === undefined ? withSkipped(roots) : below(roots, plans)
    for (const { plan } of this.inState("completed")) asked.delete(plan.id)
    return asked
  }

  #invalidatedBy({ plan: { nodes } }: Spec): Set<NodeId> {
    const renewed = nodes.filter((plan) => workOf(plan) !== workOf(this.nodes.get(plan.id)?.plan))
    return below(
      renewed.map(({ id }) => id),
      nodes,
    )
  }

  #runEvent(event: StoredEvent): void {
    switch (event.type) {
      case "dag.run.created":
      case "dag.definition.amended":
        if (event.type === "dag.definition.amended") this.isHalted &&= event.fingerprint === event.previousFingerprint
        return this.#adopt(event.spec)
      case "dag.acceptance.began":
        this.#require(this.inState("completed").length === this.nodes.size, "final acceptance began too early")
        this.jobs.acceptance = {}
        return
      case "dag.acceptance.abandoned":
        return this.#endAcceptance()
      case "dag.run.started":
      case "dag.run.resumed":
        this.#require(!this.#isHeldByUser, "a person's pause was lifted unasked")
        this.#require(!this.isSettled || this.#control, "a settled run was reopened unasked")
        if (this.isSettled) this.isHalted = false
        if (event.type === "dag.run.resumed") this.#generation++
        this.#require(event.generation === this.#generation, "a generation is out of turn")
        this.#waves.generationBegan()
        this.status = "running"
        return
      case "dag.run.paused":
        this.#require(!this.isSettled, "a settled run was paused")
        this.#isHeldByUser ||= event.reason === "user"
        this.#world.seen.add(`paused for ${event.reason}`)
        this.status = "paused"
        return
      case "dag.wave.completed":
        return this.#waves.announced(event.waveIndex)
      case "dag.run.completed":
      case "dag.run.failed":
      case "dag.run.cancelled":
        if (event.type === "dag.run.completed") this.jobs.accepted(event, this.#control)
        this.#settle(event.type.slice("dag.run.".length))
        return this.#endAcceptance()
      default:
    }
  }

  #endAcceptance(): void {
    this.#require(this.jobs.orders.size === 0, "an order was left behind")
    this.jobs.acceptance = undefined
  }

  #adopt(spec: Spec): void {
    const invalidated = this.#invalidatedBy(spec)
    const before = new Map(this.nodes)
    this.nodes.clear()
    this.jobs.plan = spec.plan
    this.concurrency = spec.concurrency ?? spec.plan.concurrency!
    for (const plan of spec.plan.nodes) {
      const node = before.get(plan.id) ?? { plan, state: "pending", backoffs: 0, messages: [] }
      before.delete(plan.id)
      // What was said to a node is not owed to other work under the same id.
      if (workOf(plan) !== workOf(node.plan)) node.messages = []
      this.nodes.set(plan.id, Object.assign(node, { plan }))
      if (!invalidated.has(plan.id)) continue
      this.#require(node.state === "pending", `node ${plan.id} was invalidated, yet is ${node.state}`)
      this.jobs.startOver(plan.id)
      node.backoffs = 0
    }
    for (const [id, { state }] of before) this.#require(state !== "running", `node ${id} was removed while it ran`)
  }

  #settle(status: string): void {
    this.#require(!this.isSettled, "a generation has two terminal events")
    this.#require([...this.nodes.values()].every(isFinished), "the run settled with a node unfinished")
    const { acceptance, needsAcceptance } = this.jobs
    const isUnaccepted = needsAcceptance && (this.#isCancelling || (acceptance?.hasFault && status === "failed"))
    const isWhole = this.inState("completed").length === this.nodes.size && !isUnaccepted
    const hasFailed = !this.#isCancelling && (this.inState("failed").length > 0 || acceptance?.hasFault)
    this.#require(status === (isWhole ? "completed" : hasFailed ? "failed" : "cancelled"), `the run is not ${status}`)
    for (const { plan, messages } of this.inState("completed")) {
      this.#require(messages.length === 0, `node ${plan.id} never heard ${messages[0]}`)
    }
    this.status = status
    this.#isHeldByUser = this.#isCancelling = false
  }

  #nodeEvent(node: NodeRecord, event: StoredEvent): void {
    const { id } = node.plan
    const execution = this.jobs.of(id)
    const { job } = execution
    this.#require(!this.isSettled, `node ${id} changed in a settled run`)
    switch (event.type) {
      case "dag.node.task-attached":
        this.#require(this.isGoing, `node ${id} was launched in a run that is paused, cancelled or halted`)
        this.#require(node.state === (job ? "running" : "scheduled"), `node ${id} was launched while ${node.state}`)
        this.#require(!node.isLaunched, `node ${id} was launched twice`)
        this.#require(this.isUnblocked(node), `node ${id} was launched before its dependencies had completed`)
        this.#require(!this.drivers.has(event.taskId), `the launch id ${event.taskId} was used twice`)
        this.drivers.set((node.taskId = event.taskId), event.driver)
        node.isLaunched = true
        return this.jobs.launched(node)
      case "dag.node.task-ended": {
        const allowed = this.#fold(node, event.outcome)
        execution.isSound = event.outcome.kind === "succeeded"
        node.shortfall = execution.isSound ? undefined : allowed
        if (this.#attempts.has(event.taskId)) job!.ended = event.taskId
        return
      }
      case "dag.node.rejected":
        this.#world.seen.add(`rejected for ${event.error.code}`)
        return this.jobs.rejected(node, event.error.code)
      case "dag.node.stopping":
        node.mustStop ??= "pause"
        return
      case "dag.node.steered":
        if (node.state !== "running") execution.isSound = execution.isRepaired = false
        return void node.messages.push(event.message)
      case "dag.node.retried":
        if (node.state === "blocked")
          this.#require(Date.parse(event.at) >= node.untilMs!, `node ${id} cut its back-off short`)
        else {
          this.#require(
            (node.errorCode !== "landing_failed" && !execution.isSound) || event.promptChanged,
            `node ${id} was retried without the work that it had`,
          )
          node.backoffs = 0
          this.jobs.startOver(id)
        }
        return this.#move(node, "pending")
      case "dag.node.transitioned":
        this.#require(event.from === node.state, `node ${id} left ${event.from}, though it was ${node.state}`)
        if (event.from === "running") this.#leave(node, event)
        else this.#require(!["completed", "failed", "blocked"].includes(event.to), `node ${id} ended without running`)
        // A back-off that is cancelled has used no retry.
        if (event.from === "blocked" && !node.limitedBy) node.backoffs--
        if (event.to === "running") this.#start(node)
        if (this.#control?.type === "verify" && this.#control.nodeId === id && isFinished(node))
          execution.isRepaired = true
        if (event.to === "failed")
          this.isHalted ||= !!this.jobs.plan.onFailure || event.error!.code === "landing_failed"
        this.#move(node, event.to)
        node.errorCode = event.error?.code
        return
      default:
    }
  }

  #start(node: NodeRecord): void {
    const { id } = node.plan
    this.#require(this.isGoing && this.isUnblocked(node), `node ${id} started out of turn`)
    this.#require(this.inState("running").length < this.concurrency, "the run exceeded its slots")
    this.jobs.started(node)
  }

  #move(node: NodeRecord, to: NodeStatus): void {
    const { id } = node.plan
    if (isFinished(node))
      this.#require(
        this.#mayReturn.has(id) || node.isHeldBack,
        `node ${id} had finished, and was set to run again unasked`,
      )
    if (node.state === "failed") this.isHalted = false
    node.errorCode = undefined
    node.isHeldBack = to === "skipped" && this.isHalted
    if (node.isHeldBack)
      this.#require(this.inState("running", "blocked").length === 0, `node ${id} was skipped too early`)
    else if (to === "skipped") {
      this.#require(!this.isUnblocked(node), `node ${id} was skipped, though it could run`)
      this.#require(this.inState("scheduled", "running", "blocked").length === 0, `node ${id} was skipped too early`)
    }
    if (node.state === "completed" && this.#control?.type === "send") {
      const isBuiltOn = this.inState("running", "completed").some(({ plan }) => plan.dependsOn.includes(id))
      this.#require(!isBuiltOn, `node ${id} was revived after its dependents had started`)
    }
    if (to === "failed" || to === "cancelled") node.messages = []
    node.state = to
    if (!isFinished(node)) this.#waves.opened(node)
  }

  #leave(node: NodeRecord, event: EventOf<"dag.node.transitioned">): void {
    const { to } = event
    const { id } = node.plan
    if (node.isLaunched) {
      const allowed = this.#fold(node, event)
      this.#require(
        !event.limit === !this.#wasLimited(node),
        `node ${id} mistook a limit for a failure, or the reverse`,
      )
      this.#require(allowed.includes(to), `node ${id} went ${to} after ${node.taskId}, not ${allowed.join(" or ")}`)
    }
    if (node.mustStop === "cancel") node.messages = []
    if (this.jobs.of(id).job) this.jobs.left(node, event, node.shortfall)
    node.limitedBy = event.limit?.agent
    if (event.limit) this.#world.seen.add(event.verifying ? "reviewer waited for" : "agent waited for")
    else if (to === "blocked") {
      this.#require(++node.backoffs <= node.plan.retries!, `node ${id} exceeded its retries`)
      node.untilMs = Date.parse(event.until!)
    }
    node.mustStop = node.shortfall = undefined
  }

  /** Holds the end of a launch, as recorded, against what became of its attempt. Returns the states that it leads to. */
  #fold(node: NodeRecord, { output, runStats }: Pick<Outcome, "output" | "runStats">): NodeStatus[] {
    const { taskId } = node
    const attempt = this.#attempts.get(taskId!)
    this.#require(!attempt?.isAlive, `an outcome was folded for ${taskId}, which is still running`)
    // What an in-process agent returns is known to its owner alone, and dies with it.
    if (attempt?.isForgotten && !runStats) attempt.outcome = undefined
    const hasSucceeded = attempt?.outcome?.kind === "succeeded"
    this.#require(
      output?.text === (hasSucceeded ? taskId : undefined),
      `an outcome was folded for ${taskId} that is not its own`,
    )
    if (hasSucceeded)
      node.messages = node.messages.filter((text) => !attempt.heard.some((message) => message.text === text))
    if (node.mustStop === "cancel") node.messages = []
    node.isLaunched = false
    this.limits.ended(taskId!, attempt?.outcome)
    return this.#statesAfter(node, attempt)
  }

  #statesAfter(node: NodeRecord, attempt: Attempt | undefined): NodeStatus[] {
    const driver = this.drivers.get(node.taskId!)
    const kind = attempt?.outcome?.kind
    if (kind === "succeeded") return [node.messages.length > 0 ? "pending" : "completed"]
    if (node.mustStop === "cancel") return ["cancelled"]
    if (this.#wasLimited(node)) return ["blocked"]
    if (kind === "stopped" && driver === "pi") return ["pending"]
    const failure = node.backoffs < (node.plan.retries ?? 0) ? "blocked" : "failed"
    return attempt || driver === "function" ? [failure] : ["pending", failure]
  }

  #wasLimited({ taskId, mustStop }: NodeRecord): boolean {
    const outcome = this.#attempts.get(taskId!)?.outcome
    return outcome?.kind === "failed" && !!outcome.limit && mustStop !== "cancel"
  }

  #require(holds: unknown, violation: string): void {
    if (!holds) this.#world.require(false, `at seq ${this.lastSeq}, ${violation}`)
  }
}
