import type { Finding, Launch, OperationResult, Order, Runner, TaskId } from "@omo-dag/core"
import { awaitGitLock, type Lock, type StateFolder } from "@omo-dag/store"
import { type OpenWorkspace, openWorkspace, type WorkspaceOptions } from "@omo-dag/workspace"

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
  { runId, cwd, branch, courier }: Pick<WorkspaceOptions, "runId" | "cwd" | "branch" | "courier">,
  { launch, stopLaunch }: SideLaunches,
  onResult: (orderId: TaskId, result: OperationResult) => void,
): OpenWorkspace {
  let lock: Promise<Lock> | undefined
  const gitLock = (): Promise<Lock> => (lock = awaitGitLock(folder, runId))
  const workspace = openWorkspace(
    { runId, cwd, branch, courier, poolFolder: folder.worktrees(runId), launch, stopLaunch, gitLock },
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

/** A workspace for a caller that waits for each result. After `stop`, no order starts a command. */
export function oneAtATime(open: (onResult: (orderId: TaskId, result: OperationResult) => void) => OpenWorkspace): {
  perform(order: Order): Promise<OperationResult>
  stop(): void
  close(): Promise<void>
} {
  let current: { id: TaskId; resolve(result: OperationResult): void } | undefined
  let isStopped = false
  const workspace = open((_orderId, result) => current!.resolve(result))
  return {
    perform: (order) =>
      new Promise((resolve) => {
        current = { id: order.id, resolve }
        workspace.perform(order)
        if (isStopped) workspace.stop(order.id)
      }),
    stop() {
      isStopped = true
      if (current) workspace.stop(current.id)
    },
    close: () => workspace.close(),
  }
}
