import type { Finding, Runner, RunnerListener, TaskId } from "@omo-dag/core"
import { type AttemptHost, LiveAttempt } from "./attempt.ts"

export type LocalRunnerOptions = Pick<AttemptHost, "results" | "functions" | "piHost" | "env" | "spawned" | "nowMs">

/** Runs attempts in this process. They end with it, so a task that it does not know is gone. */
export function localRunner(options: LocalRunnerOptions, listener: RunnerListener): Runner {
  const running = new Map<TaskId, LiveAttempt>()
  const ended = new Map<TaskId, Finding>()
  const host: AttemptHost = { ...options, spent: (taskId, spending) => listener.spent?.(taskId, spending) }

  function answer(taskId: TaskId): void {
    listener.found(taskId, ended.get(taskId) ?? { kind: running.has(taskId) ? "running" : "gone" })
  }

  function attach(taskId: TaskId): void {
    queueMicrotask(() => answer(taskId))
  }

  return {
    attach,
    start(launch) {
      const { taskId } = launch
      if (running.has(taskId)) return
      if (ended.has(taskId)) return attach(taskId)
      const attempt = new LiveAttempt(launch, host, (activity) => listener.activity(activity))
      running.set(taskId, attempt)
      void attempt.outcome.then((outcome) => {
        running.delete(taskId)
        ended.set(taskId, { kind: "ended", outcome })
        answer(taskId)
      })
    },
    send: (taskId, message) => running.get(taskId)?.send(message),
    stop: (taskId) => running.get(taskId)?.stop(),
  }
}
