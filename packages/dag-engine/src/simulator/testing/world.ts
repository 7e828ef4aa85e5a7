import type { Clock } from "@omo-dag/core"
import { Random } from "./random.ts"

/** A process. Once it is dead, nothing that it was waiting for happens. */
export interface Life {
  isAlive: boolean
}

/** How often things go wrong. Each seed draws its own, so that some are calm and some dwell on one kind of trouble. */
export interface Odds {
  diskFault: number
  lostStart: number
  attemptFailure: number
  missedMessage: number
  /** That an agent changes a file that others change too. */
  overlap: number
  /** That it changes what it may not, commits, or leaves conflict markers. */
  carelessness: number
  /** That a tree fails a given check or review. */
  flaw: number
  /** That `setup` fails, or that a check or a reviewer cannot start or changes the tree. */
  commandFault: number
  gitFault: number
  /** That an agent or a reviewer meets a usage limit, and that its model has no price. */
  usageLimit: number
  noPrice: number
}

export const CALM: Odds = {
  diskFault: 0,
  lostStart: 0,
  attemptFailure: 0,
  missedMessage: 0,
  overlap: 0,
  carelessness: 0,
  flaw: 0,
  commandFault: 0,
  gitFault: 0,
  usageLimit: 0,
  noPrice: 0,
}

export const IMMORTAL: Life = { isAlive: true }

interface Happening {
  atMs: number
  life: Life
  /** Work that the machine has in hand, as opposed to a wait for an agent or a timer. */
  isBrief: boolean
  happen(): void
}

/** Time, chance and the verdict. One step is one happening, and all the promise callbacks that follow from it. */
export class World {
  readonly random: Random
  /** Absent unless a trace was asked for, so that `world.trace?.(…)` costs nothing. */
  readonly trace?: (line: string) => void
  /** The kinds of thing that took place, to show what the seeds reach. */
  readonly seen = new Set<string>()
  odds: Odds
  nowMs = 0
  /** The first promise that was broken. */
  violation?: string
  /** The next is last. */
  #agenda: Happening[] = []

  constructor(seed: number, print?: (line: string) => void) {
    const random = (this.random = new Random(seed))
    this.trace = print && ((line) => print(`${String(this.nowMs).padStart(6)} ms  ${line}`))
    this.odds = {
      diskFault: random.pick([0, 0, 0.005, 0.03]),
      lostStart: random.pick([0, 0, 0.1, 0.6]),
      attemptFailure: random.pick([0, 0.2, 0.5]),
      missedMessage: random.pick([0, 0.5]),
      overlap: random.pick([0, 0.4, 0.9]),
      carelessness: random.pick([0, 0, 0.3]),
      flaw: random.pick([0, 0.15, 0.4]),
      commandFault: random.pick([0, 0, 0.05]),
      gitFault: random.pick([0, 0, 0.04]),
      usageLimit: random.pick([0, 0, 0.15, 0.4]),
      noPrice: random.pick([0, 0, 0.1]),
    }
  }

  get isQuiet(): boolean {
    return !this.#agenda.some(({ life, isBrief }) => isBrief && life.isAlive)
  }

  note(kind: string, detail = ""): void {
    this.seen.add(kind)
    this.trace?.(`${kind} ${detail}`)
  }

  /** Does not throw, since the code under test could catch that. */
  require(holds: unknown, violation: string): void {
    if (holds || this.violation) return
    this.violation = violation
    this.trace?.(`VIOLATION: ${violation}`)
  }

  /** Work in the background, which must not throw. */
  spawn(work: Promise<unknown>): void {
    work.catch((error: Error) => this.require(false, `an error escaped: ${error.stack}`))
  }

  /** After the time that a system call or a message takes, which now and then is long. */
  soon(life: Life, happen: () => void): void {
    this.#plan({
      atMs: this.nowMs + this.random.between(0, this.random.chance(0.05) ? 100 : 2),
      life,
      isBrief: true,
      happen,
    })
  }

  moment(life: Life): Promise<void> {
    return new Promise((resolve) => this.soon(life, resolve))
  }

  after(life: Life, delayMs: number, happen: () => void): () => void {
    const happening = { atMs: this.nowMs + delayMs, life, isBrief: delayMs === 0, happen }
    this.#plan(happening)
    return () => void (this.#agenda = this.#agenda.filter((other) => other !== happening))
  }

  clockOf(life: Life): Clock {
    return {
      nowMs: () => this.nowMs,
      after: (delayMs, callback) => this.after(life, delayMs, callback),
      turn: () => this.moment(life),
    }
  }

  /** False if nothing is left to happen. */
  advance(): boolean {
    for (let next; (next = this.#agenda.pop());) {
      if (!next.life.isAlive) continue
      this.nowMs = next.atMs
      next.happen()
      return true
    }
    return false
  }

  #plan(happening: Happening): void {
    this.#agenda.splice(this.#agenda.findLastIndex(({ atMs }) => atMs > happening.atMs) + 1, 0, happening)
  }
}
