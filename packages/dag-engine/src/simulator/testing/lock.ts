import type { Hold, WorkspaceLock } from "@omo-dag/core"
import type { Run } from "./run.ts"
import type { Life, World } from "./world.ts"

interface Ticket {
  hold: Hold
  isGranted: boolean
  isInUse: boolean
  owner: Life
  onChange(): void
}

/** The lock on the shared directory, by the rules of the real one: first in, first out, with one ticket for each run. */
export class FakeLock {
  /**
   * A ticket lapses once its run has neither an owner nor a keeper, and the next owner takes the lock for its work in
   * flight whoever holds it. This is set from then until the directory is free.
   */
  isOverbooked = false
  readonly #world: World
  readonly #tickets = new Map<Run, Ticket>()
  readonly #contested = new Set<Run>()

  constructor(world: World) {
    this.#world = world
  }

  heldBy(run: Run, owner: Life, onChange: () => void): WorkspaceLock {
    let isAdopting = true
    return {
      update: (inUse, wanted) => {
        const hold = inUse ?? wanted
        const last = this.#tickets.get(run)
        const mayOverbook = isAdopting
        isAdopting = false
        const hasHadItsTurn = last?.isInUse && !inUse
        if (last?.hold !== hold || hasHadItsTurn) this.#tickets.delete(run)
        if (!hold) return false
        const ticket = { hold, isGranted: false, ...this.#tickets.get(run), isInUse: !!inUse, owner, onChange }
        this.#tickets.set(run, ticket)
        const rivals = this.#rivalsOf(run)
        if (rivals.length > 0) this.#contested.add(run)
        if (mayOverbook && inUse && rivals.some(({ isGranted }) => isGranted)) this.isOverbooked = true
        ticket.isGranted ||= !!inUse || this.#isFirst(run)
        return ticket.isGranted && hold === wanted && (!inUse || (hold === "shared" && rivals.length === 0))
      },
    }
  }

  isContested(run: Run): boolean {
    return this.#tickets.has(run) && this.#rivalsOf(run).length > 0
  }

  /** Stands for the polling of those who wait. */
  afterStep(): void {
    for (const [run, { owner, isGranted }] of this.#tickets) {
      if (!owner.isAlive && !(isGranted && run.hasProcesses)) this.#tickets.delete(run)
    }
    if (this.#tickets.size === 0) this.isOverbooked = false
    for (const [run, ticket] of this.#tickets) {
      const isContested = this.isContested(run)
      const isOver = this.#contested.has(run) && !isContested
      if (isContested) this.#contested.add(run)
      else this.#contested.delete(run)
      if (!isOver && (ticket.isGranted || !this.#isFirst(run))) continue
      ticket.isGranted = true
      this.#world.note("lock handed over", run.runId)
      this.#world.soon(ticket.owner, ticket.onChange)
    }
  }

  #rivalsOf(run: Run): Ticket[] {
    const own = this.#tickets.get(run)!
    return [...this.#tickets.values()].filter((other) => other !== own && [own.hold, other.hold].includes("alone"))
  }

  #isFirst(run: Run): boolean {
    const line = [...this.#tickets.values()]
    const place = line.indexOf(this.#tickets.get(run)!)
    return this.#rivalsOf(run).every((rival) => !rival.isGranted && line.indexOf(rival) > place)
  }
}
