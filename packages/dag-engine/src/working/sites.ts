import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import {
  type AssignmentResult,
  type GitRemote,
  isMishap,
  type Operation,
  type OperationResult,
  type Order,
  type RunId,
  type Work,
  type WorktreeName,
} from "@omo-dag/core"
import { PRIVATE_FILE, unlessMissing } from "@omo-dag/store"
import { Clone, type Launcher, openWorkspace, removeWorktrees } from "@omo-dag/workspace"
import { oneAtATime } from "../owning/workspace.ts"

/** A worker is not told when a run ends. */
const RETIRE_AFTER_MS = 10 * 60_000
const POOL_NAME = /^(\w+)\.(dag_[\da-f-]{36})$/
const UNSAVED = ".unsaved.json"

type Finding = AssignmentResult<"attempt">

/** One run's worktrees on this worker. */
interface Pool {
  clone: Clone
  busy: Set<WorktreeName>
  /** What each worktree was last used for. */
  uses: Map<WorktreeName, string>
  retiring?: NodeJS.Timeout
}

/** An attempt whose worktree holds the only copy of its work. */
interface Unsaved {
  runId: RunId
  remote: GitRemote
  capture: Order & { operation: Operation<"capture"> }
}

/** A worktree that one errand has to itself. */
export interface Desk extends AsyncDisposable {
  worktree: WorktreeName
  perform(order: Order): Promise<OperationResult>
  stop(): void
  /** Makes the launch, and then puts what it left on the remote. If this process dies meanwhile, the next in its folder does. */
  saving(capture: Unsaved["capture"], launch: () => Promise<Finding>): Promise<{ finding: Finding; fault?: unknown }>
}

/** A worker's clones, one for each remote, and their pools of worktrees, one for each run. */
export class Sites {
  readonly #folder: string
  readonly #lock: { fd: number }
  readonly #pools = new Map<RunId, Pool>()
  readonly #retiring = new Map<RunId, Promise<void>>()

  /** Every git inherits `lock`, so that no other worker takes up the folder while one is left. */
  constructor(folder: string, lock: { fd: number }) {
    this.#folder = folder
    this.#lock = lock
  }

  /** Prefers the worktree that last had the same `use`: a conversation knows its paths, and a commit needs no `setup`. */
  async desk(
    launcher: Launcher,
    remote: GitRemote,
    commits: string[],
    kind: "agent" | "check",
    use: string,
  ): Promise<Desk> {
    const { runId } = launcher
    await this.#retiring.get(runId)
    const pool: Pool = this.#pools.get(runId) ?? {
      clone: new Clone(this.#folder, remote.url),
      busy: new Set(),
      uses: new Map(),
    }
    this.#pools.set(runId, pool)
    clearTimeout(pool.retiring)
    const worktree = pick(pool, kind, use)
    const workspace = this.#open(launcher, pool.clone, remote)
    const desk: Desk = {
      ...workspace,
      worktree,
      saving: async (capture, launch) => {
        const note = join(this.#folder, capture.id + UNSAVED)
        writeFileSync(note, JSON.stringify({ runId, remote, capture } satisfies Unsaved), { mode: PRIVATE_FILE })
        const finding = await launch()
        const captured = finding.kind === "ended" && (await workspace.perform(capture))
        const fault = captured && (await hand(pool.clone, captured).catch((error: unknown) => error))
        rmSync(note)
        return { finding, fault }
      },
      [Symbol.asyncDispose]: async () => {
        await workspace.close()
        pool.busy.delete(worktree)
        if (pool.busy.size === 0) pool.retiring = setTimeout(() => this.#retire(runId, pool), RETIRE_AFTER_MS).unref()
      },
    }
    try {
      for (const commit of commits) await pool.clone.obtain(runId, commit, remote.prefix)
      return desk
    } catch (error) {
      await desk[Symbol.asyncDispose]()
      throw error
    }
  }

  /** Keeps the work of the attempts that died with this folder's last worker, and clears its worktrees away. */
  async recover(onFault: (error: unknown) => void): Promise<void> {
    const names = unlessMissing(() => readdirSync(this.#folder)) ?? []
    for (const note of names.filter((name) => name.endsWith(UNSAVED)).map((name) => join(this.#folder, name))) {
      await this.#salvage(note, onFault).catch(onFault)
      rmSync(note)
    }
    for (const [pool, clone] of names.flatMap((name) => [POOL_NAME.exec(name) ?? []]))
      if (pool) await removeWorktrees(join(this.#folder, clone!), join(this.#folder, pool))
  }

  async close(): Promise<void> {
    for (const [runId, pool] of this.#pools) this.#retire(runId, pool)
    await Promise.all(this.#retiring.values())
  }

  async #salvage(note: string, onFault: (error: unknown) => void): Promise<void> {
    const { runId, remote, capture } = JSON.parse(readFileSync(note, "utf8")) as Unsaved
    const clone = new Clone(this.#folder, remote.url)
    const launcher: Launcher = { runId, launch: () => Promise.resolve({ kind: "gone" }), stopLaunch: () => {} }
    const workspace = this.#open(launcher, clone, remote)
    // The remote may be slow, and new work need not wait for it.
    hand(clone, await workspace.perform(capture)).catch(onFault)
    await workspace.close()
  }

  #open(launcher: Launcher, clone: Clone, { prefix }: GitRemote): ReturnType<typeof oneAtATime> {
    const place = { cwd: join(clone.root, prefix), poolFolder: `${clone.root}.${launcher.runId}` }
    const gitLock = (): Promise<{ fd: number }> => Promise.resolve(this.#lock)
    return oneAtATime((onResult) => openWorkspace({ ...launcher, ...place, gitLock }, onResult))
  }

  #retire(runId: RunId, { clone, retiring }: Pool): void {
    clearTimeout(retiring)
    this.#pools.delete(runId)
    const removed = removeWorktrees(clone.root, `${clone.root}.${runId}`).then(() => clone.forget(runId))
    // What is left is cleared away when the next worker starts here.
    this.#retiring.set(
      runId,
      removed.catch(() => {}).finally(() => this.#retiring.delete(runId)),
    )
  }
}

function pick({ busy, uses }: Pool, kind: "agent" | "check", use: string): WorktreeName {
  const free = [...uses.keys()].filter((name) => name.startsWith(kind) && !busy.has(name))
  const count = [...uses.keys()].filter((name) => name.startsWith(kind)).length
  const name = free.find((each) => uses.get(each) === use) ?? free[0] ?? `${kind}-${count + 1}`
  busy.add(name)
  // The one that has been idle longest comes first.
  uses.delete(name)
  uses.set(name, use)
  return name
}

async function hand(clone: Clone, captured: OperationResult): Promise<void> {
  if (isMishap(captured)) throw new Error("message" in captured ? captured.message : "Its work could not be captured.")
  const { commit, ref } = captured as Required<Work>
  await clone.hand(commit, ref)
}
