import { utimesSync } from "node:fs"
import { open } from "node:fs/promises"
import { join } from "node:path"
import {
  type Assignment,
  type AssignmentResult,
  type Message,
  messageOf,
  Refusal,
  type RunnerListener,
  type TaskId,
} from "@omo-dag/core"
import { type ErrandSighting, type Fate, follow } from "./follow.ts"
import {
  type Delivery,
  type Dispatch,
  EPITAPH,
  ERRAND,
  leaseId,
  mailId,
  type Report,
  splitTimeout,
  stopId,
  taskQueueOf,
  transcriptOf,
} from "./protocol.ts"
import type { RosterFile } from "./roster.ts"
import type { Server } from "./server.ts"
import { type Cargo, Inbox, pack, ParcelGone, unpack } from "./shipping.ts"

/** What the errands of one run share. */
export interface Office {
  server: Server
  /** The run's results folder. */
  folder: string
  heartbeatTimeoutMs: number
  roster: RosterFile
  listener: Omit<RunnerListener, "found">
  /** Sends files of that folder. */
  ship(names: string[]): Promise<Cargo>
  /** Lets only a few calls be under way at a time. */
  inTurn<T>(call: () => Promise<T>): Promise<T>
  /** Work that goes on behind a call. The owner gives it a moment to finish before it leaves. */
  track<T>(work: Promise<T>): Promise<T>
}

/** What a worker is sent: an assignment, and the names of the files that it needs. */
export type Brief = () => Promise<{ assignment: Assignment; files?: string[] }>

export type Ending =
  | Exclude<Fate, { kind: "delivered" | "refused" }>
  | { kind: "done"; result: AssignmentResult }
  /** Its brief could not be made, so it was never sent. */
  | { kind: "unsent"; reason: string }
  | { kind: "failed"; reason: string; hadBegun: boolean }

/** The owner's side of one errand. */
export class Errand {
  readonly id: TaskId
  readonly queue: string
  /** Since when it has been seen to wait for a worker. */
  waitingSinceMs?: number
  readonly #office: Office
  readonly #inbox: Inbox
  readonly #mailed = new Set<number>()
  #report: Report = {}
  #mailIndex = 0
  #mailing: Promise<void> = Promise.resolve()
  #isRecalled = false
  /** The lease that a cancel would reach, and the last one that was cancelled. */
  #openLease?: number
  #cancelledLease?: number

  constructor(office: Office, id: TaskId, queue: string) {
    this.#office = office
    this.id = id
    this.queue = office.roster.get(id)?.queue ?? queue
    this.#inbox = new Inbox(office.server, office.folder)
  }

  /** Sends it, unless an earlier owner has, and follows it to its end. With no brief, one that was never sent never is. */
  async run(brief: Brief | undefined, onOpen: () => void): Promise<Ending> {
    const { server, roster, heartbeatTimeoutMs } = this.#office
    const known = roster.get(this.id)
    const early = known ? undefined : await this.#office.track(brief ? this.#dispatch(brief) : this.#forestall())
    if (early) return early
    const fate = await follow(server, this.id, {
      from: known?.lease ?? 0,
      graceMs: splitTimeout(heartbeatTimeoutMs).graceMs,
      wasSent: known !== undefined,
      seen: async (sighting, lease) => {
        await this.#see(sighting, lease)
        if (sighting.state === "open") onOpen()
      },
    })
    this.#openLease = this.waitingSinceMs = undefined
    if (fate.kind === "delivered") return this.#accept(fate.delivery)
    if (fate.kind !== "refused") return fate
    return {
      kind: "failed",
      reason: `its worker, which may run another version of omo-dag, could not take it: ${fate.reason}`,
      hadBegun: false,
    }
  }

  send(message: Message): void {
    if (this.#mailed.has(message.id)) return
    this.#mailed.add(message.id)
    const { server } = this.#office
    this.#mailing = this.#office.track(
      this.#mailing.then(async () => {
        const letter = await pack(server, message)
        // An earlier owner may have used the first places. The agent takes each message once, however often it comes.
        while (!(await server.put(mailId(this.id, this.#mailIndex++), letter)));
      }),
    )
  }

  stop(): void {
    void this.#office.track(this.#office.server.put(stopId(this.id), true).then(() => this.#recall()))
  }

  /** Calls it back, unless its agent has begun. */
  withdraw(): void {
    if (!this.#report.begun) void this.#office.track(this.#recall())
  }

  setUnserved(isUnserved: boolean): void {
    const { unserved: _unserved, ...entry } = this.#office.roster.get(this.id)!
    this.#office.roster.set(this.id, isUnserved ? { ...entry, unserved: true } : entry)
  }

  async #dispatch(brief: Brief): Promise<Ending | undefined> {
    const { server, roster, heartbeatTimeoutMs } = this.#office
    const { id, queue } = this
    let assignment: Assignment
    let load: Dispatch["load"]
    try {
      const briefed = await brief()
      assignment = briefed.assignment
      load = await pack(server, { assignment, files: await this.#office.ship(briefed.files ?? []) })
    } catch (error) {
      if (error instanceof Refusal || server.link.isClosed) throw error
      return { kind: "unsent", reason: messageOf(error) }
    }
    const activity = {
      type: ERRAND,
      queue: taskQueueOf(queue),
      input: { id, heartbeatTimeoutMs, load } satisfies Dispatch,
      heartbeatTimeoutMs: splitTimeout(heartbeatTimeoutMs).leaseMs,
      // Work that is nearly done must not wait behind agents that have yet to start.
      isUrgent: assignment.kind === "examination",
    }
    const start = (): Promise<boolean> => server.start(id, activity)
    await (activity.isUrgent ? start() : this.#office.inTurn(start))
    roster.set(id, { queue, lease: 0 })
    return undefined
  }

  /** The request of an owner that has died may still be on its way. */
  async #forestall(): Promise<undefined> {
    await this.#office.server.put(this.id, undefined, EPITAPH)
  }

  async #recall(): Promise<void> {
    this.#isRecalled = true
    const lease = this.#openLease
    if (lease === undefined || lease === this.#cancelledLease) return
    this.#cancelledLease = lease
    await this.#office.server.cancel(leaseId(this.id, lease))
  }

  async #see({ state, worker, details }: ErrandSighting, lease: number): Promise<void> {
    const { roster } = this.#office
    const { id, queue } = this
    const isWaiting = state === "open" && !worker
    this.waitingSinceMs = isWaiting && lease === 0 ? (this.waitingSinceMs ?? performance.now()) : undefined
    roster.set(id, isWaiting ? { ...roster.get(id), queue, lease } : { queue, worker, lease })
    // To cancel a renewal that its worker has yet to take would close it.
    this.#openLease = state === "open" && (worker || lease === 0) ? lease : undefined
    if (this.#isRecalled) await this.#recall()
    if (details) await this.#hear(details)
  }

  async #hear(report: Report): Promise<void> {
    const { listener, folder } = this.#office
    const { activity, spending, transcript } = report
    const before = this.#report
    this.#report = report
    if (spending && (spending.tokens !== before.spending?.tokens || spending.usd !== before.spending.usd))
      listener.spent?.(this.id, spending)
    // A gap in a transcript is no reason to lose the work.
    if (transcript) await this.#inbox.receive(transcriptOf(this.id), transcript).catch(unlessGone)
    if (!activity || activity.at === before.activity?.at) return
    listener.activity(activity)
    // Other processes see a silence by this file's time.
    if (transcript) utimesSync(join(folder, transcriptOf(this.id)), new Date(), new Date())
  }

  async #accept(packed: Delivery): Promise<Ending> {
    try {
      const delivery = await unpack(this.#office.server, packed)
      await this.#hear(delivery.report)
      const files = Object.entries(delivery.files)
      for (const [name, shipment] of files) {
        const received = this.#inbox.receive(name, shipment, true)
        await (name === transcriptOf(this.id) ? received.catch(unlessGone) : received)
      }
      if (files.length > 0) {
        await using folder = await open(this.#office.folder)
        await folder.sync()
      }
      if ("result" in delivery) return { kind: "done", result: delivery.result }
      if ("stale" in delivery) return { kind: "given-up", mayHaveBegun: false }
      return { kind: "failed", reason: delivery.fault, hadBegun: delivery.report.begun === true }
    } catch (error) {
      unlessGone(error)
      return { kind: "given-up", mayHaveBegun: true }
    }
  }
}

function unlessGone(error: unknown): void {
  if (!(error instanceof ParcelGone)) throw error
}
