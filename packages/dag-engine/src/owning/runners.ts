import { setTimeout as sleep } from "node:timers/promises"
import { type FromKeeper, type KeeperRunner, keeperRunner, localRunner, type ToKeeper } from "@omo-dag/agents"
import { type Channel, isInProcess, type RunId, type Runner, type RunState, type TaskId } from "@omo-dag/core"
import { attemptResults, connect, holderOf, type StateFolder } from "@omo-dag/store"
import { worktreeEnv } from "@omo-dag/workspace"
import type { Context } from "../context.ts"
import { spawnDetached } from "./detached.ts"
import { type RemoteListener, RemoteWork } from "./remote.ts"

const RECONNECT_MS = 5

/** One runner for a run: in-process agents run here, and everything else under the keeper, or else on workers. */
export function runnersFor(
  { folder, functions, options: { piHost } }: Context,
  run: RunState,
  owner: RemoteListener,
): Runner & {
  keeper: KeeperRunner
  local: Runner
  remote?: RemoteWork
  /** Whichever of the two takes the attempts that outlive the owner. */
  outside: Pick<KeeperRunner, "ready" | "close" | "failed">
  awaitsFinding(): boolean
} {
  const unanswered = new Set<TaskId>()
  const listener: RemoteListener = {
    ...owner,
    found(taskId, finding) {
      unanswered.delete(taskId)
      owner.found(taskId, finding)
    },
  }
  const results = attemptResults(folder.results(run.runId))
  const env = run.spec.plan.workspace ? worktreeEnv : () => process.env
  const local = localRunner({ results, functions, piHost, env }, listener)
  const keeper = keeperRunner(() => reachKeeper(folder, run.runId), listener, env)
  const { temporal } = run.origin
  const remote = temporal && new RemoteWork(run, temporal, folder.results(run.runId), listener)
  const holding = (taskId: TaskId): Runner | undefined => {
    const task = run.running.get(taskId)?.tasks.at(-1)
    return task && (isInProcess(task) ? local : (remote?.runner ?? keeper))
  }
  return {
    keeper,
    local,
    remote,
    outside: remote?.dispatcher ?? keeper,
    start: (launch) => holding(launch.taskId)?.start(launch),
    awaitsFinding: () => unanswered.size > 0,
    attach(taskId) {
      const runner = holding(taskId)
      if (runner) unanswered.add(taskId)
      runner?.attach(taskId)
    },
    send: (taskId, message) => holding(taskId)?.send(taskId, message),
    stop: (taskId) => holding(taskId)?.stop(taskId),
    allow: (allowance) => keeper.allow?.(allowance),
  }
}

export async function reachKeeper(folder: StateFolder, runId: RunId): Promise<Channel<FromKeeper, ToKeeper>> {
  for (;;) {
    const channel = await connect<FromKeeper, ToKeeper>(folder.socket(runId, "keeper"))
    if (channel) return channel
    // One that holds its lock and does not listen is on its way in or out.
    if (holderOf(folder.lock(runId, "keeper"))) await sleep(RECONNECT_MS)
    else await spawnDetached("keeper-main", { stateDir: folder.root, runId })
  }
}
