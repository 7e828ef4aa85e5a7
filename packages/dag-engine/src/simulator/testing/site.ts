import type { Launch, OperationResult, Order, TaskId, Work, WorktreeName } from "@omo-dag/core"
import { Directory, FakeGit, type Files, FORBIDDEN, markedIn } from "./git.ts"
import type { Life, World } from "./world.ts"

/** The `setup`, check or reviewer of one order. It runs under the keeper, so it outlives an owner. */
export class Errand implements Life {
  readonly order: Order
  readonly directory: Directory
  isAlive = true
  result?: OperationResult
  onEnd?: () => void

  constructor(order: Order, directory: Directory) {
    this.order = order
    this.directory = directory
  }

  end(result: OperationResult): void {
    if (!this.isAlive) return
    this.isAlive = false
    this.result = result
    this.onEnd?.()
  }
}

export class Worktree extends Directory {
  /** The order that last moved it. */
  movedBy?: Order
  /** An attempt whose work is here and nowhere else. */
  uncaptured?: TaskId
}

/** Where one run's work is done, and what truly happened there. It outlives every owner. */
export class Site {
  readonly git = new FakeGit()
  readonly shared: Directory
  readonly errands = new Map<TaskId, Errand>()
  /** What each attempt left in its worktree. */
  readonly works = new Map<TaskId, Work>()
  /** The attempts that made a commit in the shared directory. */
  readonly committers = new Set<TaskId>()

  readonly #world: World
  readonly #worktrees = new Map<string, Worktree>()
  readonly #passes = new Set<string>()

  constructor(world: World, shared: Directory) {
    this.#world = world
    this.shared = shared
  }

  worktree(name: WorktreeName): Worktree {
    if (!this.#worktrees.has(name)) this.#worktrees.set(name, new Worktree(name))
    return this.#worktrees.get(name)!
  }

  directoryAt(cwd: string): Directory {
    return this.#worktrees.get(cwd) ?? this.shared
  }

  /** `examiner` is a check's argument, or what a reviewer looked at. */
  recordPass(examiner: string, tree: string): void {
    this.#passes.add(`${examiner} ${tree}`)
  }

  hasPassed(examiner: string, tree: string): boolean {
    return this.#passes.has(`${examiner} ${tree}`)
  }

  killErrands(): void {
    for (const errand of this.errands.values()) errand.end({ mishap: "lost" })
  }

  /** What an attempt does to its directory, however it ends. A careful one puts right what it finds. */
  work({ taskId, nodeId, cwd }: Launch): void {
    const { random, odds } = this.#world
    const directory = this.directoryAt(cwd)
    if (random.chance(0.1) && odds.overlap > 0) return
    const changes: Files = { [nodeId]: taskId }
    if (random.chance(odds.overlap)) changes[random.pick(["x", "x", "y"])] = taskId
    if (!random.chance(odds.carelessness)) for (const name of markedIn(directory.tree)) changes[name] = taskId
    changes[FORBIDDEN] = random.chance(odds.carelessness) ? taskId : undefined
    directory.edit(changes)
    if (directory !== this.shared || !random.chance(odds.carelessness)) return
    directory.head = taskId
    this.committers.add(taskId)
  }
}

export function reviewerOf(nodeId: string | undefined): string {
  return `review of ${nodeId ?? "all"}`
}
