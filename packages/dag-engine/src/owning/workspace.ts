import type { Finding, Launch, OperationResult, RunId, Runner, TaskId } from "@omo-dag/core"
import { awaitGitLock, type Lock, type StateFolder } from "@omo-dag/store"
import { type OpenWorkspace, openWorkspace } from "@omo-dag/workspace"

/** The launches that operations make for themselves: `setup`, checks and reviewers. Each is awaited to its end. */
export class SideLaunches {
  readonly #runnerFor: (launch: Launch) => Runner
  readonly #awaited = new Map<TaskId, { runner: Runner; resolve(finding: Finding): void }>()

  constructor(runnerFor: (launch: Launch) => Runner) {
    this.#runnerFor = runnerFor
  }

  readonly launch = (launch: Launch): Promise<Finding> =>
    new Promise((resolve) => {
      const runner = this.#runnerFor(launch)
      this.#awaited.set(launch.taskId, { runner, resolve })
      runner.start(launch)
    })

  readonly stopLaunch = (taskId: TaskId): void => this.#awaited.get(taskId)?.runner.stop(taskId)

  found(taskId: TaskId, finding: Finding): void {
    if (finding.kind === "running") return
    this.#awaited.get(taskId)?.resolve(finding)
    this.#awaited.delete(taskId)
  }

  stopThoseOf(runner: Runner): void {
    for (const [taskId, each] of this.#awaited) if (each.runner === runner) runner.stop(taskId)
  }
}

export function workspaceFor(
  folder: StateFolder,
  { runId, cwd, branch }: { runId: RunId; cwd: string; branch?: string },
  { launch, stopLaunch }: SideLaunches,
  onResult: (orderId: TaskId, result: OperationResult) => void,
): OpenWorkspace {
  let lock: Promise<Lock> | undefined
  const gitLock = (): Promise<Lock> => (lock = awaitGitLock(folder, runId))
  const workspace = openWorkspace(
    { runId, cwd, branch, poolFolder: folder.worktrees(runId), launch, stopLaunch, gitLock },
    onResult,
  )
  return {
    ...workspace,
    async close() {
      await workspace.close()
      await lock?.then((held) => held.release())
    },
  }
}
