import {
  type Allowance,
  type Finding,
  isAgentLaunch,
  type Launch,
  type Message,
  messageOf,
  type Outcome,
  Refusal,
  type Results,
  type Runner,
  type RunnerListener,
  spendingOf,
  type TaskId,
} from "@omo-dag/core"
import { type AttemptHost, LiveAttempt } from "../attempt.ts"
import { type Environment, failure } from "../drivers/driver.ts"
import { stopTree } from "../processes/tree.ts"
import type { Ledger, LedgerEntry } from "./ledger.ts"
import { Meter } from "./meter.ts"

export interface TasksListener extends RunnerListener {
  /** The keeper can no longer answer for its tasks. */
  failed(refusal: Refusal): void
  isUnowned(): boolean
}

/** A task from the request to start it until its outcome has been written. */
interface LiveTask {
  isAgent: boolean
  attempt?: LiveAttempt
  /** What was asked of it while its stamp was being written. */
  stopped?: true
  messages: Message[]
}

/** A runner that records each launch before it happens and each outcome before it is told. */
export class KeptTasks implements Runner {
  readonly #ledger: Ledger
  readonly #results: Results
  readonly #listener: TasksListener
  readonly #live = new Map<TaskId, LiveTask>()
  /** Their outcomes are in the ledger alone. */
  readonly #saved = new Set<TaskId>()
  readonly #unsaved = new Map<TaskId, Outcome>()
  /** Those whose stamp could not be written. */
  readonly #refused = new Map<TaskId, Outcome>()
  /** Those that a dead keeper left without an outcome. */
  readonly #lost = new Set<string>()
  readonly #meter = new Meter()
  #lostAreGone: Promise<void> = Promise.resolve()
  env: Environment = {}

  constructor(ledger: Ledger, results: Results, listener: TasksListener) {
    this.#ledger = ledger
    this.#results = results
    this.#listener = listener
  }

  get isRunning(): boolean {
    return this.#live.size > 0
  }

  get hasUnsavedOutcomes(): boolean {
    return this.#unsaved.size > 0
  }

  /** Learns what earlier keepers did, and starts to clear away what they left running. */
  async recover(): Promise<void> {
    const entries = [...(await this.#ledger.read()).values()]
    for (const { type, taskId } of entries) (type === "ended" ? this.#saved : this.#lost).add(taskId)
    if (this.#lost.size === 0) return
    const recordedGroups = entries.flatMap((entry) => (entry.type === "spawned" ? [entry.group] : []))
    this.#lostAreGone = stopTree({ recordedGroups, marked: (taskId) => this.#lost.has(taskId) })
    this.#lostAreGone.catch(this.#fail)
  }

  start(launch: Launch): void {
    const { taskId } = launch
    const known = [this.#live, this.#saved, this.#unsaved, this.#refused, this.#lost].some((set) => set.has(taskId))
    if (known) return this.attach(taskId)
    const task: LiveTask = { isAgent: isAgentLaunch(launch), messages: [] }
    this.#live.set(taskId, task)
    void this.#run(launch, task).then((outcome) => {
      this.#live.delete(taskId)
      this.#meter.ended(taskId, spendingOf(outcome.runStats))
      this.enforceBudget()
      this.#listener.found(taskId, { kind: "ended", outcome })
    })
  }

  attach(taskId: TaskId): void {
    const answer = (finding: Finding): void => this.#listener.found(taskId, finding)
    const outcome = this.#unsaved.get(taskId) ?? this.#refused.get(taskId)
    const spending = this.#meter.reportOf(taskId)
    if (spending) this.#listener.spent?.(taskId, spending)
    if (this.#live.has(taskId)) answer({ kind: "running" })
    else if (outcome) answer({ kind: "ended", outcome })
    else if (this.#saved.has(taskId)) this.#readOutcome(taskId).then(answer, this.#fail)
    else if (this.#lost.has(taskId)) this.#lostAreGone.then(() => answer({ kind: "gone" }), this.#fail)
    else answer({ kind: "unlaunched" })
  }

  send(taskId: TaskId, message: Message): void {
    const task = this.#live.get(taskId)
    if (task?.attempt) task.attempt.send(message)
    else task?.messages.push(message)
  }

  stop(taskId: TaskId): void {
    const task = this.#live.get(taskId)
    if (task) task.stopped = true
    task?.attempt?.stop()
  }

  allow(allowance: Allowance): void {
    this.#meter.allow(allowance)
  }

  /** While there is an owner it decides, since it knows whether the budget has been raised. Commands finish. */
  enforceBudget(): void {
    if (!this.#listener.isUnowned() || !this.#meter.isSpent) return
    for (const [taskId, { isAgent }] of this.#live) if (isAgent) this.stop(taskId)
  }

  stopAll(): void {
    for (const taskId of this.#live.keys()) this.stop(taskId)
  }

  /** Writes the outcomes that could not be written before. With none, it still finds out if the ledger has vanished. */
  async flush(): Promise<void> {
    const entries = Array.from(this.#unsaved, ([taskId, outcome]) => ({ type: "ended" as const, taskId, outcome }))
    if (await this.#record(entries)) return
    for (const { taskId } of entries) {
      this.#unsaved.delete(taskId)
      this.#saved.add(taskId)
    }
  }

  /** Resolves once nothing that a dead keeper left is running. */
  async cleared(): Promise<void> {
    await this.#lostAreGone.catch(() => {})
  }

  async #run(launch: Launch, task: LiveTask): Promise<Outcome> {
    const { taskId } = launch
    const { env } = this
    const refusal = await this.#record([{ type: "stamped", taskId }])
    if (refusal) {
      const outcome = failure("start_failed", `cannot record the launch: ${messageOf(refusal)}`)
      this.#refused.set(taskId, outcome)
      return outcome
    }
    const outcome: Outcome = task.stopped ? { kind: "stopped" } : await this.#launch(launch, task, env)
    if (await this.#record([{ type: "ended", taskId, outcome }])) this.#unsaved.set(taskId, outcome)
    else this.#saved.add(taskId)
    return outcome
  }

  #launch(launch: Launch, task: LiveTask, env: Environment): Promise<Outcome> {
    const host: AttemptHost = {
      results: this.#results,
      functions: new Map(),
      env: () => env,
      isUnowned: () => this.#listener.isUnowned(),
      spent: (taskId, spending) => {
        this.#meter.reported(taskId, spending)
        this.#listener.spent?.(taskId, spending)
        this.enforceBudget()
      },
      spawned: ({ taskId }, group) => void this.#record([{ type: "spawned", taskId, group }]),
    }
    task.attempt = new LiveAttempt(launch, host, (activity) => this.#listener.activity(activity))
    for (const message of task.messages) task.attempt.send(message)
    return task.attempt.outcome
  }

  /** Returns the reason if the entries are not on disk. */
  async #record(entries: LedgerEntry[]): Promise<Refusal | undefined> {
    try {
      await this.#ledger.append(entries)
      return undefined
    } catch (error) {
      const refusal = Refusal.from(error)
      if (refusal.code === "state_vanished") this.#fail(refusal)
      return refusal
    }
  }

  async #readOutcome(taskId: TaskId): Promise<Finding> {
    const entry = (await this.#ledger.read()).get(taskId)
    if (entry?.type === "ended") return { kind: "ended", outcome: entry.outcome }
    throw new Refusal("state_vanished", `The record of ${taskId} was deleted while its run was live.`)
  }

  readonly #fail = (error: unknown): void => this.#listener.failed(Refusal.from(error))
}
