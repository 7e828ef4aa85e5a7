import { createHash } from "node:crypto"
import { mkdir } from "node:fs/promises"
import { join } from "node:path"
import { messageOf, type RunId } from "@omo-dag/core"
import { dropRefs } from "./branch.ts"
import { Git } from "./git.ts"
import { Courier, refOfCommit } from "./remote.ts"
import { resolveCommit } from "./repository.ts"
import { Turns } from "./turns.ts"

const SHA256_CHARS = 64

/** Attempts that start together wait for one fetch. */
const fetches = new Turns()

/** A worker's copy of one remote. It holds only what runs have asked for, and has no files checked out. */
export class Clone {
  readonly root: string
  readonly #url: string
  readonly #git: Git
  readonly #courier: Courier
  #exists = false

  /** `folder` holds the clones of all remotes. */
  constructor(folder: string, url: string) {
    this.root = join(folder, createHash("sha256").update(url).digest("hex").slice(0, 16))
    this.#url = url
    this.#git = new Git({ cwd: this.root, env: { GIT_DIR: join(this.root, ".git"), GIT_WORK_TREE: this.root } })
    this.#courier = new Courier(this.root, url)
  }

  /** Fetches a commit that the run's owner has sent. `prefix` is the folder in which the run started. */
  async obtain(runId: RunId, commit: string, prefix: string): Promise<void> {
    const ref = refOfCommit(runId, commit)
    await mkdir(join(this.root, prefix), { recursive: true, mode: 0o700 })
    await fetches.take(this.root, async () => {
      if (await resolveCommit(this.#git, ref).catch(() => undefined)) return
      const format = commit.length === SHA256_CHARS ? "sha256" : "sha1"
      if (!this.#exists) await this.#git.run(["init", "--quiet", `--object-format=${format}`])
      this.#exists = true
      if (!(await this.#courier.fetch(ref))) throw new Error(`The remote ${this.#url} does not have ${ref}.`)
      // This one outlasts the run's own, so that the next run fetches only what is new.
      await this.#git.run(["update-ref", "refs/dag/latest", commit])
    })
  }

  /** Until the remote has an attempt's work, its ref stays here. */
  async hand(commit: string, ref: string): Promise<void> {
    await this.#courier.push(commit, ref).catch((error: unknown) => {
      throw new Error(`${messageOf(error)}\nThe attempt's work is kept in ${this.root}, as ${ref}.`, { cause: error })
    })
    await dropRefs(this.root, [ref])
  }

  async forget(runId: RunId): Promise<void> {
    const refs = await this.#git.run(["for-each-ref", "--format=%(refname)", refOfCommit(runId, "")])
    await dropRefs(this.root, refs.split("\n").filter(Boolean))
  }
}
