import { formatDuration, joinWords, type RequestProgress } from "@omo-dag/engine"
import type { Stage, State } from "./state.ts"

const TAIL_CHARS = 1500

/** What the model reads: how far the request got, why it stopped, and what can be done about it. */
export function summaryOf(state: State, progress: RequestProgress): string {
  const { request, status, tasks, final, elapsedMs } = state
  const done = tasks.filter((task) => task.status === "completed").length
  const task = tasks.find((each) => each.status === status && status !== "completed")
  const where = task ? `Task ${JSON.stringify(task.request.id)}` : "Final verification"
  return [
    `Auto DAG request ${JSON.stringify(request.id)}: ${state.accepted ? "accepted" : status}. ` +
      `${done} of ${tasks.length} tasks completed in ${formatDuration(elapsedMs)}.`,
    status === "running" && `${where} is under way.`,
    progress.drift && "Drift: the workspace is not as the request left it.",
    ...(status === "needs_attention"
      ? [`${where}: ${(task ?? final).failure}`, failedCheckOf(task ?? final), `Next: ${adviceOf(progress, task)}`]
      : []),
  ]
    .filter(Boolean)
    .join("\n")
}

function failedCheckOf({ checks }: Stage): string | undefined {
  const failed = checks.find(({ passed }) => !passed)
  const tails = [failed?.stdout, failed?.stderr].flatMap((text) => text?.trim().slice(-TAIL_CHARS) || [])
  return failed && [`$ ${joinWords([failed.command, ...failed.args])}`, ...tails].join("\n")
}

function adviceOf({ snapshot, drift, activeMs }: RequestProgress, task?: State["tasks"][number]): string {
  if (activeMs >= snapshot.budget!.timeMs!)
    return `only the user can raise the budget, with: dag resume ${snapshot.runId} --budget time=DURATION`
  if (!task) {
    const approval = snapshot.error?.code === "judgment_failed" ? ", or approve_final_judgment if the user agrees" : ""
    return `repair the work if need be, then auto_dag_resume with finalize${approval}.`
  }
  const retry = drift ? "retry once the drift is undone, " : "retry, "
  const mayRetry = task.attempts < 2 || snapshot.status === "paused" || snapshot.error?.code === "workspace_drifted"
  return `auto_dag_resume with ${mayRetry ? retry : ""}verify once the work is repaired by hand, or replace.`
}
