import { mkdir, realpath } from "node:fs/promises"
import {
  messageOf,
  type Operation,
  type OperationResult,
  type TaskId,
  type Workspace,
  type WorktreeName,
} from "@omo-dag/core"
import { land, locate, removeStaleRefLocks, stack } from "./branch.ts"
import { captureRemote, captureShared, captureWorktree } from "./capture.ts"
import { identify } from "./identity.ts"
import { Halt, Job, type Launcher } from "./job.ts"
import { observe } from "./observe.ts"
import { Pool } from "./pool.ts"
import { foresee, prepare } from "./prepare.ts"
import type { Courier } from "./remote.ts"
import { openRepository } from "./repository.ts"
import { Salvage } from "./salvage.ts"
import { Turns } from "./turns.ts"

export interface WorkspaceOptions extends Launcher {
  /** Where the run started. */
  cwd: string
  /** The result branch, in `worktree` mode. */
  branch?: string
  /** Set if the worktrees are on workers. Checks and reviews are then not ordered here. */
  courier?: Courier
  /** This run's own folder for worktrees and notes, outside the checkout. */
  poolFolder: string
  /** Resolves once the gits of any earlier owner have gone. The caller releases the lock, after `close`. */
  gitLock(): Promise<{ fd: number }>
}

export interface OpenWorkspace extends Workspace {
  /** Waits for the steps of git's that are under way, leaves commands running, and reports nothing more. */
  close(): Promise<void>
}

/** Touches nothing until the first order. */
export function openWorkspace(
  options: WorkspaceOptions,
  onResult: (id: TaskId, result: OperationResult) => void,
): OpenWorkspace {
  const jobs = new Map<TaskId, Job>()
  const underWay = new Set<Promise<unknown>>()
  const worktreeTurns = new Turns()
  const salvage = new Salvage(options.poolFolder)
  let lock: Promise<{ fd: number }> | undefined
  let opening: Promise<Pool> | undefined
  let isClosed = false

  async function carryOut(job: Job): Promise<OperationResult> {
    const { id, operation } = job.order
    const worktree = worktreeOf(operation)
    const locking = (lock ??= forgetOnFailure(options.gitLock(), () => (lock = undefined)))
    // This wait is not one that `close` waits for.
    await Promise.allSettled([locking])
    const result = worktreeTurns.take(worktree ?? id, async (): Promise<OperationResult> => {
      if (isClosed) return { mishap: "lost" }
      try {
        const { fd } = await locking
        const pool = await (opening ??= forgetOnFailure(openPool(options, fd), () => (opening = undefined)))
        if (worktree) await salvage.clear(worktree)
        return await dispatch(pool, job, options)
      } catch (error) {
        if (error instanceof Halt) return error.result
        const place = operation.kind === "capture" && worktree && (await salvage.keep(worktree, operation.taskId))
        const whereabouts = place ? `\nThe attempt's files are kept in ${place}` : ""
        return { mishap: "git_failed", message: messageOf(error) + whereabouts }
      }
    })
    underWay.add(result)
    return result.finally(() => underWay.delete(result))
  }

  return {
    perform(order) {
      if (isClosed || jobs.has(order.id)) return
      const job = new Job(order, options)
      jobs.set(order.id, job)
      void carryOut(job).then((result) => {
        jobs.delete(order.id)
        if (!isClosed) onResult(order.id, result)
      })
    },
    stop: (id) => jobs.get(id)?.stop(),
    async close() {
      isClosed = true
      for (const job of jobs.values()) job.abandon()
      await Promise.allSettled(underWay)
    },
  }
}

async function openPool({ cwd, runId, branch, poolFolder }: WorkspaceOptions, lockFd: number): Promise<Pool> {
  await mkdir(poolFolder, { recursive: true, mode: 0o700 })
  const folder = await realpath(poolFolder)
  const repository = await openRepository({ cwd, lockFd, scratchFolder: folder })
  if (branch) await removeStaleRefLocks(repository, runId, branch)
  return new Pool(repository, folder)
}

async function dispatch(pool: Pool, job: Job, options: WorkspaceOptions): Promise<OperationResult> {
  const { operation } = job.order
  const { repository } = pool
  switch (operation.kind) {
    case "locate":
      return { tip: await locate(repository, options.branch!, operation.tip) }
    case "identify":
      return { cwd: options.cwd, identity: await identify(repository), conflicts: [] }
    case "prepare":
      if (options.courier) return foresee(repository.git, options.cwd, operation)
      return (await prepare(pool, job, operation)).ground
    case "capture":
      if (options.courier) return captureRemote(repository, options.courier, options.runId, operation)
      if (!operation.worktree) return captureShared(repository, operation)
      return captureWorktree(pool, options, operation.worktree, operation)
    case "stack":
      return stack(repository.git, operation)
    case "check":
    case "review":
      return observe(pool, job, operation, options.cwd)
    case "land":
      await land(repository, options.branch!, operation.from, operation.to)
      return {}
  }
}

function worktreeOf(operation: Operation): WorktreeName | undefined {
  if ("worktree" in operation) return operation.worktree
  return "seat" in operation ? operation.seat?.worktree : undefined
}

/** So that the next order tries again. */
function forgetOnFailure<T>(promise: Promise<T>, forget: () => void): Promise<T> {
  promise.catch(forget)
  return promise
}
