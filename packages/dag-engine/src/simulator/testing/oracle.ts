import {
  type Control,
  fold,
  type Launch,
  type Order,
  Refusal,
  rowOf,
  type RunState,
  type StoredEvent,
  type TaskId,
} from "@omo-dag/core"
import { KeptNodes } from "@omo-dag/store"
import { DISK_FAULT } from "./disk.ts"
import { History } from "./history.ts"
import { agentNameOf } from "./limit-history.ts"
import type { Engine, Owner } from "./owner.ts"
import type { NodeRecord } from "./records.ts"
import type { Run } from "./run.ts"

const REFUSALS = [
  "invalid_arguments",
  "invalid_workspace",
  "budget_spent",
  "amend_running_node",
  "run_still_active",
  "node_not_found",
  "node_not_retryable",
  "node_has_no_task",
  "node_not_continuable",
]

/** Holds one run to the promises. It believes only the bytes that are durable and what the agents really did. */
export class Oracle {
  readonly history: History

  readonly #run: Run
  readonly #allRuns: Run[]
  /** The whole commits that are durable, their events, and what the product's reducer makes of them. */
  #journal = ""
  readonly #events: StoredEvent[] = []
  readonly #kept = new KeptNodes()
  #replayed?: RunState
  #lastDurable = ""
  #comparedSeq = 0
  /** The owner in whose engine each attempt has a slot. */
  readonly #seats = new Map<TaskId, Owner>()

  constructor(run: Run, allRuns: Run[]) {
    this.#run = run
    this.#allRuns = allRuns
    this.history = new History(run.world, run.attempts, run.site)
  }

  afterStep(): void {
    const { world, owner } = this.#run
    this.#catchUp()
    if (!owner && this.#replayed) {
      this.#require(rowOf(this.#replayed, undefined).status !== "running", "it reads running with no owner")
    }
    if (owner && world.isQuiet) this.#whenQuiet(owner)
  }

  launched({ taskId, nodeId }: Launch, owner: Owner): void {
    this.#catchUp()
    this.#require(
      this.history.nodes.get(nodeId)?.taskId === taskId,
      `${taskId} was launched before its record was on disk`,
    )
    this.#seats.set(taskId, owner)
  }

  ordered({ id }: Order): void {
    this.#catchUp()
    this.#require(this.history.jobs.orders.has(id), `${id} was performed before its record was on disk`)
  }

  began({ taskId, nodeId }: Launch): void {
    const { attempts } = this.#run
    const isDoubled = [...attempts.values()].some(({ isAlive, launch }) => isAlive && launch.nodeId === nodeId)
    this.#require(!isDoubled, `node ${nodeId} has two live attempts`)
    this.#require(!attempts.has(taskId), `${taskId} began twice`)
    const { engine } = this.#seats.get(taskId)!
    const seated = this.#allRuns.reduce((sum, { oracle }) => sum + oracle.#seatedIn(engine), 0)
    // A job takes its slot well before its launch, so adopted work may have overfilled the engine in between.
    const hasJobs = ({ oracle: { history } }: Run): boolean =>
      history.inState("running").some(({ plan }) => history.jobs.of(plan.id).job)
    const mayExceed = engine.hasAdopted && this.#allRuns.some(hasJobs)
    if (this.#seats.get(taskId)!.isAlive && !mayExceed)
      this.#require(seated < engine.capacity, `${taskId} exceeded the engine's slots`)
  }

  published(events: StoredEvent[]): void {
    this.#catchUp()
    for (const event of events) {
      this.#require(
        Bun.deepEquals(event, this.#events[event.seq - 1]),
        `seq ${event.seq} was published before it was on disk`,
      )
    }
  }

  answered({ type, controlId }: Control, reply: object, live: RunState): void {
    this.#catchUp()
    this.#require(live.lastSeq <= this.history.lastSeq, `${controlId} was answered before it was on disk`)
    const recorded = this.history.replies.get(controlId!)
    if (recorded || type === "send" || type === "retry") {
      this.#require(Bun.deepEquals(reply, recorded), `the answer to ${controlId} is not the one on disk`)
    }
  }

  /** Whether `error` is a control's due refusal, as opposed to a fault. */
  isRefusal(error: unknown): error is Refusal {
    return error instanceof Refusal && REFUSALS.includes(error.code)
  }

  /** Only a disk that fails may stop an owner or a reader. No crash may leave a journal corrupt. */
  failed({ message, cause }: Error): void {
    this.#require(message.includes(DISK_FAULT), `it stopped on a fault: ${(cause as Error)?.stack ?? message}`)
  }

  compareWithReplay(live: RunState): void {
    this.#catchUp()
    if (live.lastSeq === this.#comparedSeq) return
    this.#comparedSeq = live.lastSeq
    const view = ({ frontier, ...rest }: RunState): unknown => [rest, frontier.next(() => 1)?.id, frontier.ready.size]
    this.#require(
      this.#replayed && Bun.deepEquals(view(live), view(this.#replayed)),
      "the replayed state is not the live one",
    )
  }

  /** When the machine has nothing in hand, nothing may be left that it could do. */
  #whenQuiet(owner: Owner): void {
    const { history } = this
    const { jobs, limits } = history
    const { world, attempts, site, lock } = this.#run
    this.compareWithReplay(owner.state!)
    for (const id of jobs.orders.keys())
      this.#require(site.errands.get(id)?.isAlive, `${id} is in flight, but not done`)
    const running = history.inState("running")
    for (const { taskId, mustStop, messages } of running.filter(({ isLaunched }) => isLaunched)) {
      const attempt = attempts.get(taskId!)
      this.#seats.set(taskId!, owner)
      this.#require(attempt?.isAlive, `${taskId} reads running, but is not`)
      this.#require(!mustStop || attempt?.isStopping, `${taskId} was never told to stop`)
      const isOffered = (text: string): boolean => !!attempt?.offered.some((message) => message.text === text)
      this.#require(mustStop || messages.every(isOffered), `a message never reached ${taskId}`)
    }
    this.#require((running.length === 0 && !jobs.acceptance) || this.#run.hasProcesses, "its jobs wait for each other")
    const blocked = history.inState("blocked")
    this.#require(
      blocked.every(({ untilMs, limitedBy }) => limitedBy || untilMs! >= world.nowMs),
      "a node waits beyond its back-off",
    )
    this.#require(Bun.deepEquals(owner.state!.spent, limits.spent), "its total is not what its agents used")
    for (const taskId of limits.isSpent ? limits.live.keys() : [])
      this.#require(attempts.get(taskId)?.isStopping ?? true, `${taskId} works on beyond the budget`)
    if (history.isGoing) limits.requireNothingOverdue(world.nowMs)
    if (jobs.acceptance) return
    if (history.status !== "running") return this.#require(running.length > 0, "its owner stays with nothing to do")

    const ready = history.inState("pending", "scheduled").filter((node) => history.isUnblocked(node))
    const busy = this.#allRuns
      .filter((run) => run.owner?.engine === owner.engine)
      .reduce((sum, { oracle }) => sum + oracle.history.slotsInUse, 0)
    const isGated = running.length > 0 && [...running, ...ready].some(({ plan }) => jobs.isGated(plan))
    const mustWait = history.isHalted || (!jobs.plan.workspace && (isGated || lock.isContested(this.#run)))
    const hasSlot = !mustWait && running.length < history.concurrency && busy < owner.engine.capacity
    const awaitsAcceptance = history.inState("completed").length === history.nodes.size && jobs.needsAcceptance
    if (awaitsAcceptance)
      return this.#require(
        !hasSlot || !limits.hasRoom(agentNameOf(jobs.plan.finalJudgment?.route)),
        "final acceptance waits idle",
      )
    const startable = ready.find((node) => this.#hasRoom(node))
    this.#require(!(startable && hasSlot), `node ${startable?.plan.id} waits idle`)
    if (ready[0] && !startable && hasSlot) world.seen.add("waited for its agent")
    this.#require(ready.length + running.length + blocked.length > 0, "it has nothing left to do, and has not settled")
    if (ready[0] && running.length < history.concurrency) world.seen.add("waited for the engine's slot")
  }

  #hasRoom({ plan }: NodeRecord): boolean {
    const { jobs, limits } = this.history
    const needsAgent = ({ id }: NodeRecord["plan"]): boolean => !jobs.of(id).isSound && !jobs.of(id).isRepaired
    const agent = agentNameOf(plan.route)
    const coming = this.history
      .inState("running")
      .filter(
        (node) =>
          !node.isLaunched && !node.shortfall && needsAgent(node.plan) && agentNameOf(node.plan.route) === agent,
      )
    return !needsAgent(plan) || limits.hasRoom(agent, coming.length)
  }

  #seatedIn(engine: Engine): number {
    const { owner, attempts } = this.#run
    if (owner?.engine !== engine || !owner.state) return 0
    return [...attempts].filter(([taskId, { isAlive }]) => isAlive && this.#seats.get(taskId) === owner).length
  }

  /** Reads what has become durable. A line that is cut short or has a hole is no commit. */
  #catchUp(): void {
    const { disk, path, runId } = this.#run
    const durable = disk.durable(path)
    if (durable === this.#lastDurable) return
    this.#lastDurable = durable
    this.#require(durable.startsWith(this.#journal), "a commit that was on disk has been lost")
    for (const line of durable.slice(this.#journal.length).split("\n").slice(0, -1)) {
      if (line.includes("\0")) break
      const events = this.#kept.unpack((JSON.parse(line) as { events: StoredEvent[] }).events)
      this.#journal = durable.slice(0, this.#journal.length + line.length + 1)
      this.#events.push(...events)
      this.history.commit(events)
      this.#replayed = fold(runId, this.#replayed, events)
    }
  }

  #require(holds: unknown, violation: string): void {
    if (!holds) this.#run.world.require(false, `${this.#run.runId}: ${violation}`)
  }
}
