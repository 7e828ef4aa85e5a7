import type {
  Assignment,
  AssignmentResult,
  FailureCode,
  Finding,
  Launch,
  OperationResult,
  Runner,
  RunnerListener,
  TaskId,
} from "@omo-dag/core"
import type { Dispatcher } from "./dispatcher.ts"
import type { Brief, Ending } from "./errand.ts"

export interface TemporalRunnerOptions {
  dispatcher: Dispatcher
  queueOf(taskId: TaskId): string
  /** Called as the launch is made. What it returns is called only if the launch has yet to be sent. */
  briefOf(launch: Launch): Brief
}

/** Runs attempts on workers. They outlive the owner, and the server keeps their outcomes for the next. */
export function temporalRunner(options: TemporalRunnerOptions, listener: Pick<RunnerListener, "found">): Runner {
  const { dispatcher } = options
  /** Those of which the listener has asked, and not yet heard. */
  const asked = new Set<TaskId>()
  const open = new Set<TaskId>()

  function answer(taskId: TaskId): void {
    if (open.has(taskId) && asked.delete(taskId)) listener.found(taskId, { kind: "running" })
  }

  function follow(taskId: TaskId, brief?: Brief): void {
    const onEnd = (ending: Ending): void => {
      asked.delete(taskId)
      open.delete(taskId)
      listener.found(taskId, findingOf(ending))
    }
    dispatcher.run(taskId, options.queueOf(taskId), brief, onEnd, () => {
      open.add(taskId)
      answer(taskId)
    })
  }

  return {
    start: (launch) => follow(launch.taskId, options.briefOf(launch)),
    attach(taskId) {
      asked.add(taskId)
      queueMicrotask(() => answer(taskId))
      follow(taskId)
    },
    send: (taskId, message) => dispatcher.tell(taskId, (errand) => errand.send(message)),
    stop: (taskId) => dispatcher.tell(taskId, (errand) => errand.stop()),
  }
}

/** Has a worker run a review or a list of checks. Idempotent by id. */
export function examine(
  dispatcher: Dispatcher,
  { id, queue }: { id: TaskId; queue: string },
  assign: () => Promise<Assignment<"examination">>,
  onEnd: (result: AssignmentResult<"examination">) => void,
): void {
  const brief: Brief = async () => ({ assignment: await assign() })
  dispatcher.run(id, queue, brief, (ending) =>
    onEnd(
      ending.kind === "done"
        ? (ending.result as AssignmentResult<"examination">)
        : { result: mishapOf(ending), ahead: [] },
    ),
  )
}

function findingOf(ending: Ending): Finding {
  const failed = (code: FailureCode, message: string): Finding => ({
    kind: "ended",
    outcome: { kind: "failed", code, message },
  })
  switch (ending.kind) {
    case "done":
      return ending.result as AssignmentResult<"attempt">
    case "withdrawn":
      return { kind: "unlaunched", withdrawn: true }
    case "given-up":
      return ending.mayHaveBegun ? { kind: "gone", worker: ending.worker } : { kind: "unlaunched" }
    case "unsent":
      return failed("start_failed", ending.reason)
    case "failed":
      return failed(ending.hadBegun ? "task_error" : "start_failed", ending.reason)
  }
}

function mishapOf(ending: Exclude<Ending, { kind: "done" }>): OperationResult {
  if ("reason" in ending) return { mishap: "git_failed", message: ending.reason }
  return { mishap: ending.kind === "withdrawn" ? "stopped" : "lost" }
}
