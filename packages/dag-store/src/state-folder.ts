import { createHash } from "node:crypto"
import { mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, isAbsolute, join, resolve } from "node:path"
import { messageOf, Refusal, type RunId } from "@omo-dag/core"
import { PRIVATE_FILE, PRIVATE_FOLDER, realDisk, unlessMissing } from "./disk.ts"

const PARTS = ["runs", "events", "results", "keys", "locks"] as const
const JOURNAL_NAME = /^(dag_[\da-f-]{36})\.jsonl$/

export type Role = "owner" | "keeper" | "git"

/** Where each thing is kept. A folder that does not exist reads as empty. */
export class StateFolder {
  readonly root: string
  readonly #dag: string

  constructor(root: string) {
    this.root = resolve(root)
    this.#dag = join(this.root, "dag")
  }

  /** `$DAG_STATE_DIR`, else the project's own folder under the user's state home. */
  static of(project: string): StateFolder {
    const { DAG_STATE_DIR, XDG_STATE_HOME = "" } = process.env
    const home = isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local", "state")
    const name = `${basename(project)
      .replaceAll(/[^\w.-]/g, "_")
      .slice(0, 24)}-${sha256(project).slice(0, 12)}`
    return new StateFolder(DAG_STATE_DIR || join(home, "omo-dag", name))
  }

  /** Comes before any write. */
  async create(): Promise<void> {
    try {
      const made = PARTS.flatMap((part) => mkdirSync(this.path(part), { recursive: true, mode: PRIVATE_FOLDER }) ?? [])
      if (!made[0]) return
      // If it lies inside a checkout, its files must be no part of that workspace's identity.
      writeFileSync(join(this.#dag, ".gitignore"), "*\n", { mode: PRIVATE_FILE })
      // A new folder is durable only once its parent is synced.
      const parents = [this.#dag]
      while (parents.at(-1)!.length >= made[0].length) parents.push(dirname(parents.at(-1)!))
      await Promise.all(parents.map((parent) => realDisk.syncFolder(parent)))
    } catch (error) {
      const message = `Cannot write to the state folder ${this.root}: ${messageOf(error)}. Set DAG_STATE_DIR to one that can be written.`
      throw new Refusal("store_failed", message, { file: this.root })
    }
  }

  path(part: (typeof PARTS)[number], name = ""): string {
    // Not `join`, which is slow enough to show in a list of many runs.
    return name ? `${this.#dag}/${part}/${name}` : `${this.#dag}/${part}`
  }

  names(part: (typeof PARTS)[number]): string[] {
    return unlessMissing(() => readdirSync(this.path(part))) ?? []
  }

  runIds(): RunId[] {
    return this.names("events").flatMap((name) => (JOURNAL_NAME.exec(name)?.[1] as RunId | undefined) ?? [])
  }

  journal(runId: RunId): string {
    return this.path("events", `${runId}.jsonl`)
  }

  checkpoint(runId: RunId): string {
    return this.path("runs", `${runId}.json`)
  }

  /** A copy of many checkpoints. */
  digest(): string {
    return this.path("runs", "digest.json")
  }

  results(runId: RunId): string {
    return this.path("results", runId)
  }

  /** Apart from the results, since work that could not be captured is kept here past retention. */
  worktrees(runId: RunId): string {
    return join(this.#dag, "worktrees", runId)
  }

  pooledRunIds(): RunId[] {
    const names = unlessMissing(() => readdirSync(join(this.#dag, "worktrees"))) ?? []
    return names.filter((name) => JOURNAL_NAME.test(`${name}.jsonl`)) as RunId[]
  }

  /** The keeper's journal of stamps and outcomes. */
  ledger(runId: RunId): string {
    return join(this.results(runId), "keeper.jsonl")
  }

  key(scope: string, key: string): string {
    return this.path("keys", sha256(`${scope}\0${key}`))
  }

  conversation(sessionId: string): string {
    return this.path("keys", sha256(sessionId))
  }

  lock(runId: RunId, role: Role): string {
    return this.path("locks", `${runId}.${role}`)
  }

  socket(runId: RunId, role: Role): string {
    return this.path("locks", `${sha256(runId).slice(0, 12)}.${role}.sock`)
  }
}

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex")
}
