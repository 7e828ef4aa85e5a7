import { mkdirSync, readdirSync } from "node:fs"
import { rm } from "node:fs/promises"
import { join } from "node:path"
import {
  type Activity,
  type Assignment,
  type AssignmentResult,
  converses,
  type Duty,
  isAgentLaunch,
  type Message,
  messageOf,
  type Spending,
  type TaskId,
} from "@omo-dag/core"
import { type BudgetWatch, hasSpentShare } from "./budget.ts"
import { Lease } from "./lease.ts"
import {
  type Answer,
  BEAT_MS,
  type Dispatch,
  mailId,
  type Report,
  splitTimeout,
  stopId,
  transcriptOf,
} from "./protocol.ts"
import type { Server, Token } from "./server.ts"
import { Inbox, Outbox, pack, type Packed, ParcelGone, unpack } from "./shipping.ts"

/** What a worker's process does with its errands. */
export interface Hands {
  /** Each errand gets a folder in this one. */
  folder: string
  perform(id: TaskId, assignment: Assignment, duty: Duty): Promise<AssignmentResult>
  /** The server has confirmed that the errand is this worker's. Past `forMs` it may be another's. */
  extend(id: TaskId, forMs: number): void
  /** The errand is over. It was not delivered if its owner had given it up. */
  release(id: TaskId, wasDelivered: boolean): void
}

/** The worker's side of one errand: it keeps the lease, reports, and listens for the owner. */
export class HeldDuty implements Duty {
  readonly folder: string
  readonly #id: TaskId
  readonly #server: Server
  readonly #hands: Hands
  readonly #budgets: BudgetWatch
  readonly #dispatch: Dispatch
  readonly #leaseMs: number
  readonly #lease: Lease
  readonly #outbox: Outbox
  readonly #stopping = new AbortController()
  readonly #report: Report = {}
  #assignment?: Assignment
  #hasLaunched = false
  #isOver = false
  #isBeating = false
  #mailIndex = 0
  #onMessage?: (message: Message) => void

  constructor(server: Server, budgets: BudgetWatch, hands: Hands, token: Token, dispatch: Dispatch) {
    this.#id = dispatch.id
    this.folder = join(hands.folder, dispatch.id)
    this.#server = server
    this.#hands = hands
    this.#budgets = budgets
    this.#dispatch = dispatch
    this.#leaseMs = splitTimeout(dispatch.heartbeatTimeoutMs).leaseMs
    this.#lease = new Lease(server, dispatch.id, token, this.#leaseMs)
    this.#outbox = new Outbox(server, this.folder)
  }

  get stopped(): AbortSignal {
    return this.#stopping.signal
  }

  stop(): void {
    this.#stopping.abort()
  }

  async begin(): Promise<boolean> {
    await this.#enforceBudget()
    if (this.stopped.aborted) return false
    this.#report.begun = true
    await this.#beat()
    return (this.#hasLaunched = !this.stopped.aborted)
  }

  listen(listener: (message: Message) => void): void {
    this.#onMessage = listener
  }

  activity(activity: Activity): void {
    this.#report.activity = activity
  }

  /** A budget may depend on it, so it does not wait for the next heartbeat. */
  spent(_taskId: TaskId, spending: Spending): void {
    this.#report.spending = spending
    Promise.all([this.#beatUnlessBusy(), this.#enforceBudget()]).catch(() => {})
  }

  /** Resolves once the errand is delivered or given up, and nothing of it is left here. */
  async run(): Promise<void> {
    this.#hands.extend(this.#id, this.#leaseMs)
    // These wait for the server each on its own, so that a long transcript never holds up a heartbeat.
    void this.#repeat(() => this.#beatUnlessBusy())
    void this.#repeat(() => this.#sendTranscript(), BEAT_MS * 0.9)
    void this.#repeat(() => this.#readMail().then(() => this.#enforceBudget()))
    let wasDelivered = false
    try {
      const answer = await this.#perform().catch((error: unknown): Answer =>
        error instanceof ParcelGone
          ? { stale: true }
          : { fault: `on the worker ${this.#server.link.identity}: ${messageOf(error)}` },
      )
      const files = await this.#outbox.send(this.#ownFiles())
      const report = { ...this.#report, transcript: undefined }
      const delivery = await pack(this.#server, { report, files, ...answer })
      this.#isOver = true
      wasDelivered = await this.#lease.deliver(delivery)
    } finally {
      this.#isOver = true
      this.#hands.release(this.#id, wasDelivered)
      await rm(this.folder, { recursive: true, force: true })
    }
  }

  async #perform(): Promise<Answer> {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 })
    const inbox = new Inbox(this.#server, this.folder)
    const { assignment, files } = await unpack(this.#server, this.#dispatch.load)
    for (const [name, shipment] of Object.entries(files)) await inbox.receive(name, shipment)
    this.#assignment = assignment
    return { result: await this.#hands.perform(this.#id, assignment, this) }
  }

  #ownFiles(): string[] {
    const assignment = this.#assignment
    if (!assignment) return []
    const stems = [this.#id, ...(assignment.kind === "attempt" ? [assignment.launch.conversation] : [])]
    return readdirSync(this.folder).filter((name) => stems.some((stem) => name.startsWith(`${stem}.`)))
  }

  async #beatUnlessBusy(): Promise<void> {
    if (this.#isBeating || this.#isOver) return
    this.#isBeating = true
    await this.#beat().finally(() => (this.#isBeating = false))
  }

  async #beat(): Promise<void> {
    let sentAtMs = 0
    const reply = await this.#lease.beat(() => {
      sentAtMs = performance.now()
      return this.#report
    })
    if (!reply) return this.stop()
    if (this.#isOver) return
    // The answer may be old, if the network held it or this process was suspended.
    const leftMs = sentAtMs + this.#leaseMs - performance.now()
    if (leftMs > 0) this.#hands.extend(this.#id, leftMs)
    if (reply.cancelRequested && (!this.#hasLaunched || (await this.#server.get(stopId(this.#id))))) this.stop()
  }

  async #sendTranscript(): Promise<void> {
    const name = transcriptOf(this.#id)
    this.#report.transcript = (await this.#outbox.send([name]))[name]
  }

  async #readMail(): Promise<void> {
    const assignment = this.#assignment
    while (this.#onMessage && assignment?.kind === "attempt" && converses(assignment.launch.agent.driver)) {
      const letter = await this.#server.get<Packed<Message>>(mailId(this.#id, this.#mailIndex))
      if (!letter) return
      this.#mailIndex++
      this.#onMessage(await unpack(this.#server, letter))
    }
  }

  /** A spent budget stops agents and reviewers, and lets commands finish. */
  async #enforceBudget(): Promise<void> {
    const assignment = this.#assignment
    if (!assignment) return
    const isAgent =
      assignment.kind === "attempt" ? isAgentLaunch(assignment.launch) : assignment.order.reviewer !== undefined
    const bequest = isAgent && (await this.#budgets.bequestOf(assignment.runId))
    if (bequest && hasSpentShare(bequest, this.#id, this.#report.spending, Date.now())) this.stop()
  }

  /** A step that fails is tried again in its turn. If heartbeats keep failing, the lease runs out. */
  async #repeat(step: () => Promise<void>, firstMs = BEAT_MS): Promise<void> {
    const { link } = this.#server
    await link.pause(firstMs).catch(() => {})
    while (!this.#isOver && !link.isClosed) await Promise.allSettled([step(), link.pause(BEAT_MS)])
  }
}
