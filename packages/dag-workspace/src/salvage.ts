import { existsSync, lstatSync } from "node:fs"
import { rename, rm } from "node:fs/promises"
import { join, resolve } from "node:path"
import type { TaskId, WorktreeName } from "@omo-dag/core"
import { launchNumberOf } from "./branch.ts"
import { makeWritable } from "./files.ts"

/** Takes work that could not be put under a ref out of the pool, where the next attempt would wipe it. Needs no git. */
export class Salvage {
  readonly #poolFolder: string
  /** Worktrees that are still to be moved, with where to. */
  readonly #due = new Map<WorktreeName, string>()

  constructor(poolFolder: string) {
    this.#poolFolder = resolve(poolFolder)
  }

  /** Returns where the files are now, if anywhere. They go next to the pool, since a full disk allows no new folder. */
  async keep(name: WorktreeName, taskId: TaskId): Promise<string | undefined> {
    const place = `${this.#poolFolder}.kept-${launchNumberOf(taskId)}`
    if (!existsSync(place)) this.#due.set(name, place)
    await this.clear(name).catch(() => {})
    return [place, join(this.#poolFolder, name)].find((path) => existsSync(path))
  }

  /** Comes before any use of a worktree, and fails while it holds the only copy of some work. */
  async clear(name: WorktreeName): Promise<void> {
    const [root, place] = [join(this.#poolFolder, name), this.#due.get(name)]
    if (place && makeWritable(root)) {
      await rename(root, place)
      // The link would soon lead to the git folder of this worktree's successor.
      const link = join(place, ".git")
      if (lstatSync(link, { throwIfNoEntry: false })?.isFile()) await rm(link)
    }
    this.#due.delete(name)
  }
}
