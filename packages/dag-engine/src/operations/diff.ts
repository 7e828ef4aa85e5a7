import * as z from "zod"
import { plural, quote, Refusal, type RunState } from "@omo-dag/core"
import { nodeNamed } from "@omo-dag/scheduler"
import { diffOf, identityOf } from "@omo-dag/workspace"
import { findRun, readRun } from "../reading/read-run.ts"
import { count, operation, runName } from "./operation.ts"

/** The changes of a run, or of one launch of a node: by default what the node landed, or else left. */
export const diff = operation(
  { runId: runName, nodeId: z.string().optional(), attempt: count.optional() },
  async (context, { nodeId, attempt, ...input }) => {
    const runId = await findRun(context, input.runId)
    const { cwd, from, to } = await readRun(context, runId, (run) => ({
      cwd: run.origin.cwd,
      ...changeOf(run, nodeId, attempt),
    }))
    const end = to ?? (await identityOf(cwd)).tree
    return { runId, nodeId, from, to: end, bytes: diffOf(cwd, from, end) }
  },
)

function changeOf(
  run: RunState,
  nodeId: string | undefined,
  attempt: number | undefined,
): { from: string; to?: string } {
  const { runId, origin, tip } = run
  if (nodeId === undefined) {
    if (origin.base) return { from: origin.base, to: tip }
    throw new Refusal(
      "invalid_arguments",
      "The run has no checks and no worktrees, so it kept no record of the files.",
      { runId },
    )
  }
  const { tasks } = nodeNamed(run, nodeId)
  const task = attempt ? tasks[attempt - 1] : tasks.findLast(({ work }) => work)
  if (task?.landed && !attempt) return { from: `${task.landed}^`, to: task.landed }
  // In a shared directory a correction changes only what it corrects, so the node's change begins before its first launch.
  const first = attempt || tip !== undefined ? task : tasks.find(({ work }) => work)
  if (task?.work) return { from: first!.work!.from, to: task.work.to }
  const why = attempt && !task ? `has had only ${plural(tasks.length, "attempt")}` : "has no recorded change"
  throw new Refusal("node_has_no_task", `Node ${quote(nodeId)} ${why}.`, { runId, nodeIds: [nodeId] })
}
