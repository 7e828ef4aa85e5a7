import {
  allowanceOf,
  apply,
  budgetLeftMs,
  type Clock,
  type Control,
  type Effect,
  type Input,
  isAtRest,
  isMetered,
  isStopping,
  type Journal,
  type NodeId,
  Refusal,
  type Runner,
  type RunState,
  type StoredEvent,
  type TaskId,
  type Workspace,
  type WorkspaceLock,
} from "@omo-dag/core"
import { holdsOf, slotsInUse, slotsWanted } from "./advance.ts"
import { NeedsOutput } from "./data/outputs.ts"
import type { Decision } from "./decision.ts"
import { nextLimitMs } from "./limits.ts"
import type { SlotPool, SlotShare } from "./slots.ts"
import { step } from "./step.ts"

export interface LoopParts {
  run: RunState
  journal: Journal<StoredEvent>
  runner: Runner
  workspace: Workspace
  /** `onChange` is called when it is worth asking the lock again. */
  lock(onChange: () => void): WorkspaceLock
  clock: Clock
  slots: SlotPool
  /** The whole of an output that lies in a file. */
  readOutput(taskId: TaskId): string
  /** Told of each commit once it is on disk. */
  onCommit(events: StoredEvent[]): void
}

interface Letter {
  input: Input
  resolve?: (reply: object | undefined) => void
  reject?: (refusal: Refusal) => void
}

/** All that one pass decides. It is one write and one sync. */
interface Batch {
  at: string
  events: StoredEvent[]
  effects: Effect[]
}

/**
 * The only writer of a run. It steps through the inputs that are waiting, journals the events, and only then performs
 * the effects and answers. It ends when the run comes to rest, when the owner has left, or on the first fault.
 */
export class Loop {
  /** Resolves with the fault that stopped the loop, if one did. After a fault, the state is ahead of the disk. */
  readonly ended: Promise<Refusal | undefined>

  readonly #parts: LoopParts
  readonly #slots: SlotShare
  readonly #lock: WorkspaceLock
  readonly #timers = new Map<NodeId, () => void>()
  readonly #watchers = new Set<() => boolean>()
  #deadline?: { atMs: number; cancel(): void }
  #inbox: Letter[] = []
  #wake?: () => void
  #woken = false
  #leaving = false
  #over = false
  #wasMetered = false
  #fault?: Refusal

  constructor(parts: LoopParts) {
    this.#parts = parts
    this.#slots = parts.slots.join(() => this.#nudge())
    this.#lock = parts.lock(() => this.#nudge())
    this.ended = this.#drive()
  }

  post(input: Input): void {
    if (this.#over) return
    this.#inbox.push({ input })
    this.#nudge()
  }

  /** Resolves once the control is on disk; or with undefined if this owner is going, and the next must be asked. */
  submit(control: Control): Promise<object | undefined> {
    if (this.#over) return Promise.resolve(undefined)
    return new Promise((resolve, reject) => {
      this.#inbox.push({ input: control, resolve, reject })
      this.#nudge()
    })
  }

  /**
   * Calls `look` after each commit, when all that it can see is on disk, until it returns something.
   * Resolves with undefined if the loop ends first.
   */
  watch<T>(look: (run: RunState) => T | undefined): Promise<T | undefined> {
    if (this.#over) return Promise.resolve(undefined)
    return new Promise((resolve, reject) => {
      this.#watchers.add(() => {
        try {
          const seen = this.#fault ? undefined : look(this.#parts.run)
          if (seen === undefined && !this.#over) return false
          resolve(seen)
        } catch (error) {
          reject(error)
        }
        return true
      })
      this.#nudge()
    })
  }

  /** Stops the loop for a fault that was found outside it. */
  fail(fault: Refusal): void {
    this.#fault ??= fault
    this.#nudge()
  }

  #nudge(): void {
    this.#woken = true
    this.#wake?.()
  }

  async #drive(): Promise<Refusal | undefined> {
    const { run, clock } = this.#parts
    let letters: Letter[] = []
    try {
      do {
        if (!this.#woken) await new Promise<void>((resolve) => (this.#wake = resolve))
        // Attempts that end together share a commit.
        await clock.turn()
        if (this.#fault) throw this.#fault
        this.#woken = false
        letters = this.#inbox
        this.#inbox = []
        await this.#pass(letters)
      } while (!(this.#leaving ? !isStopping(run) : isAtRest(run)) || this.#inbox.length > 0)
    } catch (error) {
      this.#fault = Refusal.from(error)
      for (const { reject } of [...letters, ...this.#inbox]) reject?.(this.#fault)
    }
    this.#over = true
    this.#slots.update(0, 0)
    for (const cancel of this.#timers.values()) cancel()
    this.#deadline?.cancel()
    this.#tellWatchers()
    return this.#fault
  }

  async #pass(letters: Letter[]): Promise<void> {
    const { run, journal, clock } = this.#parts
    const batch: Batch = { at: new Date(clock.nowMs()).toISOString(), events: [], effects: [] }
    const answers = letters.map((letter) => this.#read(letter, batch))
    for (let before = -1; batch.events.length > before;) {
      before = batch.events.length
      this.#take({ type: "advance", slots: this.#freeSlots(run) }, batch)
    }

    if (run.loadedOutputs.size > 0) run.loadedOutputs.clear()

    if (batch.events.length > 0) await journal.append(batch.events)

    // The allowance goes first, so that no agent is ever at work without one.
    if ((this.#wasMetered ||= isMetered(run.spec))) this.#parts.runner.allow?.(allowanceOf(run))
    for (const effect of batch.effects) this.#perform(effect)
    this.#watchDeadline(batch.at)
    if (batch.events.length > 0) this.#parts.onCommit(batch.events)
    answers.forEach((answer, index) => {
      if (answer instanceof Refusal) letters[index]!.reject?.(answer)
      else letters[index]!.resolve?.(answer)
    })
    this.#tellWatchers()
  }

  /** A pass at the moment the time runs out, or a wait ends, is all it takes: the step sees that for itself. */
  #watchDeadline(at: string): void {
    const { run, clock } = this.#parts
    const leftMs = run.activeSince ? budgetLeftMs(run, at) : Infinity
    const isGoing = run.status === "running" && !run.cancelling
    const atMs = isGoing ? Math.min(Date.parse(at) + leftMs, nextLimitMs(run)) : Infinity
    if (atMs === this.#deadline?.atMs) return
    this.#deadline?.cancel()
    const expire = (): void => {
      this.#deadline = undefined
      this.#nudge()
    }
    this.#deadline =
      atMs < Infinity ? { atMs, cancel: clock.after(Math.max(0, atMs - clock.nowMs()), expire) } : undefined
  }

  /** The workspace comes first, so that a run which waits for it holds no slot that another could use. */
  #freeSlots(run: RunState): number {
    const [inUse, wanted] = holdsOf(run)
    const mayStart =
      (this.#lock.update(inUse, wanted) && wanted !== undefined) || run.spec.plan.workspace === "worktree"
    return this.#slots.update(
      slotsInUse(run),
      mayStart ? Math.min(slotsWanted(run), wanted === "alone" ? 1 : Infinity) : 0,
    )
  }

  #read({ input, resolve }: Letter, batch: Batch): object | undefined {
    if (this.#leaving && resolve) return undefined
    this.#leaving ||= input.type === "leave"
    try {
      return this.#take(input, batch)
    } catch (error) {
      if (error instanceof Refusal) return error
      throw error
    }
  }

  #take(input: Input, batch: Batch): object | undefined {
    const { run } = this.#parts
    const { events, effects, reply } = this.#step(input, batch.at)
    for (const body of events) {
      const event = { seq: run.lastSeq + 1, at: batch.at, ...body }
      apply(run, event)
      batch.events.push(event)
    }
    for (const effect of effects) batch.effects.push(effect)
    return reply
  }

  #step(input: Input, at: string): Decision {
    const { run } = this.#parts
    for (;;) {
      try {
        return step(run, input, at)
      } catch (error) {
        if (!(error instanceof NeedsOutput)) throw error
        run.loadedOutputs.set(error.taskId, this.#parts.readOutput(error.taskId))
      }
    }
  }

  #perform(effect: Effect): void {
    const { runner, workspace, clock } = this.#parts
    switch (effect.type) {
      case "start":
        return runner.start(effect.launch)
      case "attach":
        return runner.attach(effect.taskId)
      case "send":
        return runner.send(effect.taskId, effect.message)
      case "stop":
        return runner.stop(effect.taskId)
      case "perform":
        return workspace.perform(effect.order)
      case "abort":
        return workspace.stop(effect.orderId)
      case "wake": {
        const { nodeId, until } = effect
        this.#timers.get(nodeId)?.()
        const delayMs = Math.max(0, Date.parse(until) - clock.nowMs())
        this.#timers.set(
          nodeId,
          clock.after(delayMs, () => this.post({ type: "due", nodeId, until })),
        )
      }
    }
  }

  #tellWatchers(): void {
    for (const watcher of this.#watchers) if (watcher()) this.#watchers.delete(watcher)
  }
}
