import { filesOf } from "@omo-dag/agents"
import {
  allJobs,
  allowanceOf,
  awaitsResume,
  type Budget,
  budgetLeftMs,
  type Check,
  finalLists,
  isMetered,
  type Job,
  type Launch,
  type OperationResult,
  type Order,
  passKey,
  type PlanNode,
  type Runner,
  type RunnerListener,
  type RunState,
  type Seat,
  type StoredEvent,
  type TaskId,
  type TemporalOrigin,
  waitOf,
} from "@omo-dag/core"
import { type Brief, Dispatcher, examine, temporalRunner } from "@omo-dag/temporal"
import { Courier, type OpenWorkspace, refOfCommit } from "@omo-dag/workspace"

export interface RemoteListener extends RunnerListener {
  /** The server has gone out of reach, or has come back. */
  reachChanged(): void
}

type OnResult = (orderId: TaskId, result: OperationResult) => void

/** What an owner hands to workers: its attempts, checks and reviews, and the commits that they need. */
export class RemoteWork {
  readonly dispatcher: Dispatcher
  readonly runner: Runner
  /** In `worktree` mode. */
  readonly courier?: Courier
  readonly #run: RunState
  readonly #temporal: TemporalOrigin
  readonly #published = new Map<string, Promise<void>>()
  /** By `passKey`: what a worker found when it went on with a job's list, beyond the check that was ordered. */
  readonly #ahead = new WeakMap<Job, Map<string, OperationResult>>()

  constructor(run: RunState, temporal: TemporalOrigin, folder: string, listener: RemoteListener) {
    this.#run = run
    this.#temporal = temporal
    this.courier = temporal.remote && new Courier(run.origin.project, temporal.remote.name)
    this.dispatcher = new Dispatcher({
      runId: run.runId,
      temporal,
      folder,
      listener,
      isInFlight: (id) => run.running.has(id) || this.#jobOf(id) !== undefined,
      budget: () => budgetOf(run),
      onTrouble: () => listener.reachChanged(),
    })
    this.runner = temporalRunner(
      {
        dispatcher: this.dispatcher,
        queueOf: (taskId) => this.#queueOf(run.running.get(taskId)!.plan),
        briefOf: (launch) => this.#briefOf(launch),
      },
      listener,
    )
  }

  /** Git's steps stay with `local`. Checks and reviews go to workers. */
  around(local: OpenWorkspace, onResult: OnResult): OpenWorkspace {
    return {
      ...local,
      perform: (order) => {
        const { operation } = order
        if ("seat" in operation && operation.seat) this.#examine(order, operation.seat, onResult)
        else local.perform(order)
      },
      stop: (id) => {
        local.stop(id)
        this.dispatcher.tell(id, (errand) => errand.stop())
      },
    }
  }

  /** A launch that still waits for a worker has not begun, so whatever would now hold it back calls it back. */
  reconsider(events: StoredEvent[]): void {
    if (!events.some(mayHoldBack)) return
    const run = this.#run
    const isStill = run.halted || (run.status === "paused" && awaitsResume(run.pauseReason, false))
    for (const [taskId, node] of run.running) {
      const isHeld = isStill || waitOf(run, node.tasks.at(-1)!.agent) !== undefined
      const queue = this.#queueOf(node.plan)
      this.dispatcher.tell(taskId, (errand) => void ((isHeld || errand.queue !== queue) && errand.withdraw()))
    }
  }

  #briefOf(launch: Launch): Brief {
    const { runId, spec, running, jobs } = this.#run
    const { remote } = this.#temporal
    const ground = jobs.get(running.get(launch.taskId)!)?.ground
    const site = remote &&
      ground && { remote, tip: ground.identity.head, carry: ground.carry, setup: spec.plan.setup ?? [] }
    return async () => {
      if (site) await Promise.all([this.#publish(site.tip), site.carry && this.#publish(site.carry)])
      return { assignment: { kind: "attempt", runId, launch, site }, files: filesOf(launch) }
    }
  }

  #examine(order: Order, { commit }: Seat, onResult: OnResult): void {
    const { id, operation } = order
    const run = this.#run
    const job = this.#jobOf(id)!
    const check = operation.kind === "check" ? operation.check : undefined
    const keyOf = (each: Check): string => passKey(each, commit)
    const known = check && this.#ahead.get(job)?.get(keyOf(check))
    if (known && this.#ahead.get(job)!.delete(keyOf(check))) return onResult(id, known)

    const { owner, checks = [] } = job.node
      ? { owner: job.node.plan, checks: job.node.plan.checks }
      : (finalLists(run)[job.lane ?? -1] ?? {})
    const at = check ? checks.findIndex((each) => keyOf(each) === keyOf(check)) : -1
    const last = checks.findLastIndex((each) => !run.passes.has(keyOf(each)))
    const [before, after] = at < 0 ? [[], []] : [checks.slice(0, at), checks.slice(at + 1, last + 1)]
    const remote = this.#temporal.remote!
    examine(
      this.dispatcher,
      { id, queue: owner ? this.#queueOf(owner) : this.#finalQueue() },
      () => this.#publish(commit).then(() => ({ kind: "examination", runId: run.runId, remote, order, before, after })),
      ({ result, ahead }) => {
        this.#ahead.set(job, new Map(ahead.map((each) => [keyOf(each.check), each.result])))
        onResult(id, result)
      },
    )
  }

  #publish(commit: string): Promise<void> {
    if (!this.#published.has(commit)) {
      const pushed = this.courier!.push(commit, refOfCommit(this.#run.runId, commit))
      this.#published.set(commit, pushed)
      pushed.catch(() => this.#published.delete(commit))
    }
    return this.#published.get(commit)!
  }

  #jobOf(orderId: TaskId): Job | undefined {
    return allJobs(this.#run).find(({ order }) => order?.id === orderId)
  }

  #queueOf({ queue }: PlanNode): string {
    return queue ?? this.#temporal.queue
  }

  /** The run's own, unless no node uses that, and so no worker may serve it. */
  #finalQueue(): string {
    const queues = this.#run.spec.plan.nodes.flatMap((node) => (node.approval ? [] : this.#queueOf(node)))
    return queues.includes(this.#temporal.queue) ? this.#temporal.queue : (queues[0] ?? this.#temporal.queue)
  }
}

function mayHoldBack(event: StoredEvent): boolean {
  if (event.type === "dag.node.transitioned") return event.to === "failed"
  return ["dag.run.paused", "dag.agent.limited", "dag.definition.amended"].includes(event.type)
}

function budgetOf(run: RunState): Budget {
  const leftMs = budgetLeftMs(run, new Date().toISOString())
  return {
    ...(isMetered(run.spec) ? allowanceOf(run) : { left: {}, counted: [] }),
    ...(leftMs < Infinity && { leftMs }),
  }
}
