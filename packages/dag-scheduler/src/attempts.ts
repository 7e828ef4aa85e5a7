import {
  converses,
  currentTask,
  type Effect,
  type Ending,
  type Fault,
  isTerminal,
  type NewEvent,
  nextExecAttempt,
  type NodeError,
  type NodeId,
  type NodeState,
  type Outcome,
  type RunState,
  type TaskId,
} from "@omo-dag/core"
import { fitOf } from "./data/outputs.ts"
import { cancelled, combine, type Decision, nodeError, only, transition } from "./decision.ts"
import { feedbackOf } from "./jobs/prompts.ts"
import { block, waitFor } from "./limits.ts"
import { noteAgent } from "./metering.ts"

const DEFAULT_ATTEMPTS = 2
const FIRST_BACKOFF_MS = 500
const MAX_BACKOFF_MS = 5 * 60_000

/** An outcome counts only for the launch that its node is running, so none is folded twice or out of turn. */
export function foldOutcome(run: RunState, taskId: TaskId, outcome: Outcome, at: string): Decision {
  const node = run.running.get(taskId)
  if (!node) return only()
  const limit = outcome.kind === "failed" ? outcome.limit : undefined
  const end = { hasSucceeded: outcome.kind === "succeeded", limit, runStats: outcome.runStats }
  const news = noteAgent(run, node.tasks.at(-1)!.agent, end, at)
  const ended = endLaunch(run, node, outcome, at)
  return news.length > 0 ? combine([only(...news), ended]) : ended
}

function endLaunch(run: RunState, node: NodeState, outcome: Outcome, at: string): Decision {
  const { seq, taskId } = node.tasks.at(-1)!
  const heard =
    outcome.kind === "succeeded"
      ? node.inbox.map(({ id }) => id).filter((id) => id < seq || outcome.heard?.includes(id))
      : []
  const { json, misfit }: { json?: string; misfit?: string } =
    outcome.kind === "succeeded" && node.plan.output
      ? fitOf(run, { taskId, output: outcome.output }, node.plan.output)
      : {}
  if (run.jobs.has(node))
    return only({ type: "dag.node.task-ended", nodeId: node.id, taskId, outcome, heard, json, misfit })
  const ending: Ending = { output: outcome.output, json, runStats: outcome.runStats }
  if (misfit && !isOwedTurn(node, heard)) return rejectReply(run, node, misfit, { ...ending, heard }, at)
  return outcome.kind === "succeeded" ? succeed(node, heard, ending) : fallShort(run, node, outcome, ending, at)
}

export function misfitFault(misfit: string): Fault {
  return { code: "invalid_output", message: `its reply does not fit "output": ${misfit}`, correctable: true }
}

/** Whether an agent may be launched again to put the node's work right. */
export function hasAttemptsLeft({ plan, corrections }: NodeState): boolean {
  return !plan.run && corrections + 1 < (plan.attempts ?? DEFAULT_ATTEMPTS)
}

function rejectReply(run: RunState, node: NodeState, misfit: string, ending: Ending, at: string): Decision {
  if (node.stopping?.cause === "cancel") return only(cancelled(node, node.stopping.reason, at, ending))
  const { code, message } = misfitFault(misfit)
  const error = nodeError(node, code, message, at)
  if (!hasAttemptsLeft(node)) return only(transition(node, "failed", { kind: "failed" }, { ...ending, error }))
  return only(
    transition(
      node,
      "pending",
      { kind: "retried" },
      { ...ending, feedback: feedbackOf(run, node, error, ending.output) },
    ),
  )
}

/** A message that was acknowledged, but came too late for this turn, gets a turn of its own. */
function isOwedTurn({ inbox, stopping }: NodeState, heard: number[]): boolean {
  return heard.length < inbox.length && stopping?.cause !== "cancel"
}

export function succeed(node: NodeState, heard: number[], ending: Ending): Decision {
  if (isOwedTurn(node, heard)) {
    return only(transition(node, "pending", { kind: "revived" }, { ...ending, heard }))
  }
  return only(transition(node, "completed", { kind: "succeeded" }, ending))
}

export function fallShort(
  run: RunState,
  node: NodeState,
  outcome: Exclude<Outcome, { kind: "succeeded" }>,
  ending: Ending,
  at: string,
): Decision {
  if (node.stopping?.cause === "cancel") return only(cancelled(node, node.stopping.reason, at, ending))
  // Gathering costs nothing and changes nothing, so one that was cut short is simply done again.
  if (node.children && (outcome.kind === "stopped" || outcome.code === "task_lost"))
    return only(transition(node, "pending", { kind: "interrupted" }))
  const { agent } = node.tasks.at(-1)!
  if (outcome.kind === "failed" && outcome.limit && agent !== undefined)
    return block(node, waitFor(run, agent, outcome.limit, at), ending)
  if (outcome.kind === "failed") return fail(node, nodeError(node, outcome.code, outcome.message, at), ending)
  if (converses(node.tasks.at(-1)!.driver)) return only(transition(node, "pending", { kind: "interrupted" }, ending))
  const message = `stopped${node.stopping ? " by a pause" : ""} before it had finished`
  return fail(node, nodeError(node, "task_interrupted", message, at), ending)
}

/** Spends one of the node's `retries`, if it has any left. */
export function fail(node: NodeState, error: NodeError, ending: Ending): Decision {
  const kind = error.code === "task_lost" ? "lost" : error.code === "task_interrupted" ? "interrupted" : "failed"
  if (node.retriesUsed >= (node.plan.retries ?? 0))
    return only(transition(node, "failed", { kind }, { ...ending, error }))
  const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** node.retriesUsed, MAX_BACKOFF_MS)
  const until = new Date(Date.parse(error.at) + backoffMs).toISOString()
  return {
    events: [transition(node, "blocked", { kind }, { ...ending, error, until })],
    effects: [{ type: "wake", nodeId: node.id, until }],
  }
}

export function due(run: RunState, nodeId: NodeId, until: string): Decision {
  const node = run.byId.get(nodeId)
  return node?.until === until ? only(retried(node, false)) : only()
}

export function retried(node: NodeState, promptChanged: boolean): NewEvent {
  const priorTaskId = currentTask(node)?.taskId
  return { type: "dag.node.retried", nodeId: node.id, priorTaskId, execAttempt: nextExecAttempt(node), promptChanged }
}

/** Repeats what the last owner may have recorded and never passed on. */
export function adopt(run: RunState, taskId: TaskId): Decision {
  const node = run.running.get(taskId)
  if (!node) return only()
  const effects: Effect[] = node.stopping
    ? [{ type: "stop", taskId }]
    : node.inbox.map((message) => ({ type: "send", taskId, message }))
  return { events: [], effects }
}

export function relaunch(run: RunState, taskId: TaskId, at: string): Decision {
  const node = run.running.get(taskId)
  if (!node) return only()
  if (node.stopping?.cause === "cancel") return only(cancelled(node, node.stopping.reason, at))
  return only(transition(node, "pending", { kind: "resumed" }))
}

export function reuse(run: RunState, nodeId: NodeId): Decision {
  const node = run.byId.get(nodeId)
  if (node?.state !== "completed" || isTerminal(run.status)) return only()
  return only({ type: "dag.node.reused", nodeId, taskId: currentTask(node)!.taskId, sourceRunId: run.runId })
}
