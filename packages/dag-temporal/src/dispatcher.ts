import { mkdirSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import {
  type Budget,
  messageOf,
  Refusal,
  type RunId,
  type RunnerListener,
  type TaskId,
  type TemporalOrigin,
} from "@omo-dag/core"
import pLimit from "p-limit"
import { BudgetPost } from "./budget.ts"
import { type Brief, type Ending, Errand, type Office } from "./errand.ts"
import { Link } from "./link.ts"
import { BEAT_MS, taskQueueOf } from "./protocol.ts"
import { QueueWatch, WORKER_HEARTBEAT_MS } from "./queues.ts"
import { RosterFile } from "./roster.ts"
import { Server } from "./server.ts"
import { type Cargo, Outbox } from "./shipping.ts"

/** A worker that has just started, and is full at once, is not listed before its first heartbeat. */
const UNSERVED_AFTER_MS = 1.5 * WORKER_HEARTBEAT_MS
/** Sent all at once, a wide plan's attempts would hold up the calls that workers need to begin the first. */
const STARTS_AT_A_TIME = 4
const LOOK_AT_QUEUES_MS = 500
const LEAVE_WITHIN_MS = 3000
/** Well within any namespace's retention. */
const RESHIP_AFTER_MS = 30 * 60_000

export interface DispatcherOptions {
  runId: RunId
  temporal: TemporalOrigin
  /** The run's results folder. */
  folder: string
  listener: Omit<RunnerListener, "found">
  /** Whether the journal has this task or order in flight. */
  isInFlight(id: TaskId): boolean
  budget(): Budget
  /** Called when `isCutOff` changes. */
  onTrouble?(): void
}

/** The owner's side of Temporal, for one run. It connects once it is first needed. */
export class Dispatcher {
  /** Resolves if the server cannot be used, or the disk fails. No errand ends after that. */
  readonly failed: Promise<Refusal>
  /** Whether the server cannot be reached just now. */
  isCutOff = false
  readonly #options: DispatcherOptions
  readonly #errands = new Map<TaskId, Promise<Errand>>()
  readonly #underWay = new Set<Promise<unknown>>()
  #opening?: Promise<Office>
  #budgetPost?: BudgetPost
  #outputs?: { outbox: Outbox; sinceMs: number }
  #isClosed = false
  #announce!: (refusal: Refusal) => void

  constructor(options: DispatcherOptions) {
    this.#options = options
    this.failed = new Promise((resolve) => (this.#announce = resolve))
  }

  /** Rejects with the cause if the server cannot be used. */
  async ready(): Promise<void> {
    await (this.#opening ??= this.#open())
  }

  /** See `Errand.run`. `onOpen` is called whenever the errand is seen to be waiting or at work. */
  run(id: TaskId, queue: string, brief: Brief | undefined, onEnd: (ending: Ending) => void, onOpen = noop): void {
    if (this.#isClosed || this.#errands.has(id)) return
    const made = this.#track((this.#opening ??= this.#open()).then((office) => new Errand(office, id, queue)))
    this.#errands.set(id, made)
    const followed = async (errand: Errand): Promise<void> => {
      const ending = await errand.run(brief, () => this.#isClosed || onOpen())
      const { roster } = await this.#opening!
      if (this.#isClosed) return
      this.#errands.delete(id)
      roster.set(id, undefined)
      onEnd(ending)
    }
    made.then(followed).catch(this.#fail)
  }

  /** Does nothing for an errand that has ended. */
  tell(id: TaskId, act: (errand: Errand) => void): void {
    this.#errands.get(id)?.then(act, noop)
  }

  /** Leaves the errands to their workers, and to the next owner. */
  async close(): Promise<void> {
    this.#isClosed = true
    const office = await this.#opening?.catch(noop)
    if (!office) return
    const flush = async (): Promise<void> => {
      while (this.#underWay.size > 0) await Promise.allSettled(this.#underWay)
      await this.#budgetPost!.leave()
    }
    await Promise.race([flush().catch(noop), sleep(LEAVE_WITHIN_MS, undefined, { ref: false })])
    await office.server.link.close()
    office.roster.save()
  }

  async #open(): Promise<Office> {
    const { runId, temporal, folder, listener } = this.#options
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const roster = new RosterFile(folder, (id) => this.#options.isInFlight(id))
    const link = await Link.open(temporal.address, temporal.namespace)
    const [server, queues] = [new Server(link), new QueueWatch(link)]
    link.onTrouble = (cause) => {
      roster.setUnreachable(cause)
      this.isCutOff = cause !== undefined
      this.#options.onTrouble?.()
    }
    const post = (this.#budgetPost = new BudgetPost(server, runId, () => this.#options.budget()))
    const posted = this.#track(post.post())
    posted.then(() => this.#repeat(link, BEAT_MS, () => post.post())).catch(this.#fail)
    this.#repeat(link, LOOK_AT_QUEUES_MS, () => this.#lookAtQueues(queues)).catch(noop)
    return {
      server,
      folder,
      heartbeatTimeoutMs: temporal.heartbeatTimeoutMs,
      roster,
      listener,
      // The budget goes first, so that no agent is ever at work without one.
      ship: (names) => posted.then(() => this.#ship(server, names)),
      inTurn: pLimit(STARTS_AT_A_TIME),
      track: (work) => this.#track(work),
    }
  }

  /** An output never changes, so all that depend on it share its parcels. Any other file is sent anew. */
  async #ship(server: Server, names: string[]): Promise<Cargo> {
    const { folder } = this.#options
    const isOutput = (name: string): boolean => name.endsWith(".out")
    const nowMs = performance.now()
    // A server that was away may have come back empty.
    if (!this.#outputs || this.#outputs.sinceMs < Math.max(nowMs - RESHIP_AFTER_MS, server.link.troubledAtMs))
      this.#outputs = { outbox: new Outbox(server, folder), sinceMs: nowMs }
    return {
      ...(await this.#outputs.outbox.send(names.filter(isOutput))),
      ...(await new Outbox(server, folder).send(names.filter((name) => !isOutput(name)))),
    }
  }

  /** This is only for display, so a look that fails changes nothing. */
  async #lookAtQueues(queues: QueueWatch): Promise<void> {
    const isOverdue = ({ waitingSinceMs = Infinity }: Errand): boolean =>
      performance.now() - waitingSinceMs >= UNSERVED_AFTER_MS
    const waiting = (await Promise.all(this.#errands.values())).filter(isOverdue)
    const served = waiting.length > 0 && (await queues.served().catch(noop))
    if (!served) return
    for (const errand of waiting.filter(isOverdue)) errand.setUnserved(!served.has(taskQueueOf(errand.queue)))
  }

  async #repeat(link: Link, everyMs: number, step: () => Promise<void>): Promise<void> {
    for (await link.pause(everyMs); !this.#isClosed; await link.pause(everyMs)) await step()
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const over: Promise<unknown> = work.catch(this.#fail).finally(() => this.#underWay.delete(over))
    this.#underWay.add(over)
    return work
  }

  readonly #fail = (error: unknown): void => {
    if (this.#isClosed) return
    const isDisk = error instanceof Error && "syscall" in error
    const message = `What a worker sent cannot be saved: ${messageOf(error)}.`
    this.#announce(isDisk ? new Refusal("store_failed", message) : Refusal.from(error))
  }
}

function noop(): void {}
