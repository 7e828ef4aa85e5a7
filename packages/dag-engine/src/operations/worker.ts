import { mkdirSync, readdirSync } from "node:fs"
import { rm } from "node:fs/promises"
import { join } from "node:path"
import * as z from "zod"
import { envLender, Guard, stopErrands, type ToGuard } from "@omo-dag/agents"
import { type Channel, DEFAULT_QUEUE, messageOf, type NodeId, queueName, type RunId, type TaskId } from "@omo-dag/core"
import { claimLock, listen, type Lock, PRIVATE_FOLDER, type StateFolder, unlessMissing } from "@omo-dag/store"
import { type Hands, Link, startShift } from "@omo-dag/temporal"
import { inBackground } from "../context.ts"
import { refuseIfClosed } from "../owning/deliver.ts"
import { spawnDetached } from "../owning/detached.ts"
import { Execution, type Workshop } from "../working/execution.ts"
import { Sites } from "../working/sites.ts"
import { count, filled, operation } from "./operation.ts"

const DEFAULT_SLOTS = 4

export type WorkerNews =
  /** `nodeId` is absent in final acceptance. */
  | { type: "took"; taskId: TaskId; runId: RunId; nodeId?: NodeId; what: "attempt" | "check" | "review" }
  /** It is `dropped` if its owner had given it up, and nobody will see its result. */
  | { type: "delivered" | "dropped"; taskId: TaskId }
  | { type: "unreachable" | "warning"; message: string }
  | { type: "reachable" }

export interface WorkerHandle {
  /** How a run's snapshot names it. */
  identity: string
  address: string
  namespace: string
  queue: string
  concurrency: number
  /** Where it keeps its clones and worktrees. */
  folder: string
  /** Takes nothing new, and finishes what it has; with `stopAttempts`, by stopping it. Closing the engine does the same. */
  drain(options?: { stopAttempts?: boolean }): void
  /** Resolves once it has drained, and rejects if it can no longer work. */
  done(): Promise<void>
}

/** Takes the attempts and checks of runs on a Temporal server. It resolves once it is polling. */
export const worker = operation(
  {
    temporal: filled,
    queue: queueName.optional(),
    concurrency: count.optional(),
    onNews: z
      .custom<(news: WorkerNews) => void>((value) => typeof value === "function", "must be a function")
      .optional(),
  },
  async (context, input): Promise<WorkerHandle> => {
    const { temporal: address, queue = DEFAULT_QUEUE, concurrency = DEFAULT_SLOTS, onNews = () => {} } = input
    refuseIfClosed(context)
    const cleanups: (() => unknown)[] = []
    const cleanUp = async (): Promise<void> => {
      while (cleanups.length > 0) await cleanups.pop()!()
    }
    const warn = (error: unknown): void => onNews({ type: "warning", message: messageOf(error) })
    try {
      const link = await Link.open(address)
      cleanups.push(() => link.close())
      link.onTrouble = (message) => onNews(message ? { type: "unreachable", message } : { type: "reachable" })
      const { folder, lock } = await claimFolder(context.folder)
      cleanups.push(() => lock.release())
      const guard = new Guard(() => summonGuard(join(folder, "guard.sock")))
      cleanups.push(() => guard.close())
      const sites = new Sites(join(folder, "clones"), lock)
      cleanups.push(() => sites.close())
      const errands = join(folder, "errands")
      await stopErrands(unlessMissing(() => readdirSync(errands)) ?? [])
      await Promise.all([guard.start(warn), sites.recover(warn), rm(errands, { recursive: true, force: true })])

      const { identity, namespace } = link
      const workshop = { identity, cwd: context.cwd, sites, guard, lendEnv: envLender(context.layers) }
      const shift = await startShift(link, { queue, concurrency }, handsOf(workshop, errands, onNews))
      const done = inBackground(context, shift.ended.finally(cleanUp))
      const drain: WorkerHandle["drain"] = ({ stopAttempts } = {}) => {
        shift.drain()
        if (stopAttempts) shift.stopErrands()
      }
      const { signal } = context.closing
      signal.addEventListener("abort", () => drain({ stopAttempts: signal.reason === "stop" }))
      if (signal.aborted) drain()
      return { identity, address, namespace, queue, concurrency, folder, drain, done: () => done }
    } catch (error) {
      await cleanUp()
      throw error
    }
  },
)

function handsOf(workshop: Workshop, folder: string, onNews: (news: WorkerNews) => void): Hands {
  const { guard } = workshop
  return {
    folder,
    perform(taskId, assignment, duty) {
      const { nodeId } = assignment.kind === "attempt" ? assignment.launch : assignment.order
      const what = assignment.kind === "attempt" ? "attempt" : assignment.order.reviewer ? "review" : "check"
      onNews({ type: "took", taskId, runId: assignment.runId, nodeId, what })
      return Execution.of(workshop, taskId, assignment, duty)
    },
    extend: (taskId, forMs) => guard.extend(taskId, forMs),
    release(taskId, wasDelivered) {
      guard.release(taskId)
      onNews({ type: wasDelivered ? "delivered" : "dropped", taskId })
    },
  }
}

/** The first that no other worker has, so that one which is started again finds its clones. */
async function claimFolder(state: StateFolder): Promise<{ folder: string; lock: Lock }> {
  await state.create()
  for (let number = 1; ; number++) {
    const folder = join(state.root, "dag", "workers", String(number))
    mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER })
    const lock = await claimLock(join(folder, "lock"))
    if (lock) return { folder, lock }
  }
}

async function summonGuard(socket: string): Promise<Channel<never, ToGuard>> {
  let greet: (channel: Channel<never, ToGuard>) => void
  const greeted = new Promise<Channel<never, ToGuard>>((resolve) => (greet = resolve))
  const listener = await listen<never, ToGuard>(socket, (channel) => greet(channel))
  try {
    // One that gives no reply was killed as it started.
    while (!(await spawnDetached("keeper-main", { guarding: socket })));
    return await greeted
  } finally {
    listener.close()
  }
}
