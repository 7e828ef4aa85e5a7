import {
  type Allowance,
  blindCap,
  NO_SPENDING,
  plusGrowth,
  reachedCap,
  type Spending,
  type TaskId,
} from "@omo-dag/core"

/** Holds the agents of a run, all together, to what their owner last said was left. */
export class Meter {
  #left: Allowance["left"] = {}
  #counted = new Map<TaskId, Spending>()
  /** What each launch has used, until the owner has accounted for its end. */
  readonly #used = new Map<TaskId, Spending>()
  /** What those that are still at work last reported. */
  readonly #reports = new Map<TaskId, Spending>()

  get isSpent(): boolean {
    const uncounted = [...this.#used].reduce(
      (sum, [taskId, used]) => plusGrowth(sum, used, this.#counted.get(taskId)),
      NO_SPENDING,
    )
    const isBlind = [...this.#reports.values()].some((report) => blindCap(this.#left, report))
    return isBlind || reachedCap(this.#left, uncounted) !== undefined
  }

  allow({ left, counted }: Allowance): void {
    this.#left = left
    this.#counted = new Map(counted)
    for (const taskId of this.#used.keys()) if (!this.#counted.has(taskId)) this.#used.delete(taskId)
  }

  reportOf(taskId: TaskId): Spending | undefined {
    return this.#reports.get(taskId)
  }

  reported(taskId: TaskId, spending: Spending): void {
    this.#reports.set(taskId, spending)
    this.#used.set(taskId, spending)
  }

  ended(taskId: TaskId, spending: Spending): void {
    this.#reports.delete(taskId)
    if (this.#counted.has(taskId)) this.#used.set(taskId, spending)
    else this.#used.delete(taskId)
  }
}
