import type { Finding, Launch, Message, Outcome, RunStats } from "@omo-dag/core"
import { answered, maybeLimit } from "./provider.ts"
import type { Life, World } from "./world.ts"

/** An agent at work. It is the truth against which the journal is checked. */
export class Attempt implements Life {
  readonly launch: Launch
  /** Every message that reached it, and those that it took. */
  readonly offered: Message[]
  readonly heard: Message[]
  isAlive = true
  isStopping = false
  /** Set if it ran in an owner that has gone. */
  isForgotten = false
  /** Absent while it lives, and for good if it was killed. */
  outcome?: Outcome
  onEnd?: () => void
  /** What it has reported of its usage, and who hears of more. */
  reported?: RunStats
  onReport?: () => void

  readonly #world: World
  readonly #work: () => void
  #isOrphan = false
  readonly #startedMs: number

  constructor(world: World, launch: Launch, work: () => void) {
    const { random } = world
    this.#world = world
    this.#work = work
    this.launch = launch
    this.offered = [...launch.messages]
    this.heard = launch.agent.driver === "pi" ? [...launch.messages] : []
    world.trace?.(`${launch.taskId} (${launch.nodeId}) begins`)
    this.#startedMs = world.nowMs
    if (launch.agent.driver === "pi" && random.chance(0.5)) {
      world.after(this, random.between(1, 300), () => {
        this.reported = answered(world)
        if (!this.#isOrphan) this.onReport?.()
      })
    }
    world.after(this, random.between(1, random.pick([5, 300, 3000])), () => this.#end(this.#ownOutcome()))
  }

  get finding(): Finding {
    if (this.isAlive) return { kind: "running" }
    return this.outcome ? { kind: "ended", outcome: this.outcome } : { kind: "gone" }
  }

  /** A keeper says nothing of a dead keeper's attempt until its processes are gone. */
  get canBeReported(): boolean {
    return !(this.#isOrphan && this.isAlive)
  }

  send(message: Message): void {
    if (!this.isAlive || this.offered.some(({ id }) => id === message.id)) return
    this.offered.push(message)
    if (this.#world.random.chance(this.#world.odds.missedMessage)) this.#world.note("message missed", message.text)
    else this.heard.push(message)
  }

  /** It takes a while to stop, and may finish first. */
  stop(): void {
    this.isStopping = true
    this.#world.after(this, this.#world.random.between(0, 200), () => this.#end({ kind: "stopped" }))
  }

  /** Its keeper has died. It lives on until the next one clears it away, and leaves no outcome. */
  orphan(): void {
    this.#isOrphan = true
    this.#world.soon(this, () => this.kill())
  }

  kill(): void {
    if (this.isAlive) this.#end(undefined)
  }

  #ownOutcome(): Outcome {
    const { random, odds } = this.#world
    const { taskId } = this.launch
    const limit = this.launch.prompt && maybeLimit(this.#world)
    if (limit) return { kind: "failed", code: "task_error", message: taskId, limit }
    if (random.chance(odds.attemptFailure)) {
      return { kind: "failed", code: random.pick(["task_error", "start_failed"]), message: taskId }
    }
    return { kind: "succeeded", output: { text: taskId, bytes: taskId.length }, heard: this.heard.map(({ id }) => id) }
  }

  #end(outcome: Outcome | undefined): void {
    this.isAlive = false
    this.#work()
    const used = this.launch.agent.driver === "pi" ? answered(this.#world, this.reported) : { turns: 0, tool_calls: 0 }
    const runStats = { ...used, runtime_ms: this.#world.nowMs - this.#startedMs }
    this.outcome = this.#isOrphan ? undefined : outcome && { ...outcome, runStats }
    this.#world.trace?.(`${this.launch.taskId} (${this.launch.nodeId}) ends: ${this.outcome?.kind ?? "killed"}`)
    this.onEnd?.()
  }
}
