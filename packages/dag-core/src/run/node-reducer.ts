import type { TaskId } from "../ids.ts"
import { converses } from "../launch.ts"
import { chargeAttempt } from "./budget.ts"
import type { Ending, EventOf, StoredEvent } from "./events.ts"
import { fanOut, planOf } from "./fan-out.ts"
import { beginJob, endJob, newJob } from "./job-reducer.ts"
import { startsAsJob } from "./job.ts"
import { setNodeLimit } from "./limits.ts"
import { agentAt } from "./spec.ts"
import { chargeEnd } from "./spending.ts"
import { currentTask, nextExecAttempt, type NodeState, type RunState, treeBeforeWork } from "./state.ts"
import { isTerminal, type NodeStatus } from "./vocabulary.ts"

export function applyToNode(run: RunState, node: NodeState, event: StoredEvent): void {
  switch (event.type) {
    case "dag.node.transitioned":
      return transitioned(run, node, event)
    case "dag.node.task-ended":
      run.jobs.get(node)!.outcome = event.outcome
      run.jobs.get(node)!.misfit = event.misfit
      return endTask(run, node, { ...event.outcome, heard: event.heard, json: event.json }, event.at)
    case "dag.node.bound":
      node.bound = event.fields
      node.plan = planOf(node)
      return
    case "dag.node.expanded":
      return fanOut(run, node, event)
    case "dag.node.rejected":
      return rejected(run, node, event)
    case "dag.node.task-attached": {
      const { taskId, driver, inProcess, seq, at } = event
      const conversation = currentTask(node)?.conversation ?? taskId
      const agent = node.children ? undefined : agentAt(run.spec, node.plan.route)?.name
      // Not `push`, which would leave room for many more in each node.
      node.tasks = node.tasks.concat({
        taskId,
        driver,
        inProcess,
        agent,
        conversation,
        execAttempt: node.execAttempt,
        seq,
        startedAt: at,
        endedAt: undefined,
        output: undefined,
        json: undefined,
        runStats: undefined,
      })
      run.running.set(taskId, node)
      run.launchCount++
      if (run.jobs.has(node)) run.jobs.get(node)!.launched = true
      return
    }
    case "dag.node.stopping":
      node.stopping = { cause: event.cause, reason: event.reason }
      return
    case "dag.node.retried":
      // A back-off spends one of the node's retries; a person's retry gives them all back.
      if (node.state === "blocked") node.retriesUsed++
      else startOver(run, node)
      node.execAttempt = event.execAttempt
      node.error = node.until = undefined
      return move(run, node, "pending", event)
    case "dag.node.steered":
      if (node.state !== "running") node.verifying = undefined
      if (node.state === "scheduled") run.frontier.requeue(node)
      node.inbox = [...node.inbox, { id: event.seq, text: event.message }]
      return
    default:
  }
}

function transitioned(run: RunState, node: NodeState, event: EventOf<"dag.node.transitioned">): void {
  const { from, to, error } = event
  if (from === "running") leftRunning(run, node, event)
  if (from === "running" || isTerminal(from)) node.verifying = event.verifying
  if (to === "running" && startsAsJob(run, node)) beginJob(run, node, event)
  if (to === "failed") run.halted ||= run.spec.plan.onFailure === "stop" || error?.code === "landing_failed"
  if (from === "blocked" && to === "completed") recordAnswer(run, node, event)
  if (event.feedback) {
    node.correction = { feedback: event.feedback }
    node.corrections++
    node.execAttempt = nextExecAttempt(node)
  } else if (to === "completed") node.correction = undefined
  node.error = error
  node.until = event.until
  setNodeLimit(run, node, event.limit)
  if (to === "running" || isTerminal(to)) node.hasWaited = undefined
  move(run, node, to, event)
  if (event.halted) run.heldBack.add(node)
}

/** An approval has no launch to hold its output, so it gets the record of one. */
function recordAnswer(
  { runId }: RunState,
  node: NodeState,
  { seq, at, output }: EventOf<"dag.node.transitioned">,
): void {
  const taskId = `${runId}.answer-${seq}` as TaskId
  node.tasks.push({
    taskId,
    driver: "command",
    conversation: taskId,
    execAttempt: node.execAttempt,
    seq,
    startedAt: at,
    endedAt: at,
    output,
  })
}

function leftRunning(run: RunState, node: NodeState, event: EventOf<"dag.node.transitioned">): void {
  const task = node.tasks.at(-1)
  const job = endJob(run, node)
  node.stopping = undefined
  if (event.reason.kind === "resumed") {
    run.running.delete(node.tasks.pop()!.taskId)
    node.unlaunched++
  } else if (task && run.running.has(task.taskId)) endTask(run, node, event, event.at)
  else if (task && event.output) task.output = event.output

  if (job && event.to === "completed") {
    node.correction = node.trespass = undefined
    if (typeof job.subject === "object" && (node.plan.checks ?? node.plan.judgment))
      run.verified = node.verified = job.subject
  }
}

function endTask(
  run: RunState,
  node: NodeState,
  { heard, output, json, runStats }: Omit<Ending, "limit">,
  at: string,
): void {
  const task = node.tasks.at(-1)!
  run.running.delete(task.taskId)
  task.endedAt = at
  task.output = output
  task.json = json
  task.runStats = runStats
  if (runStats) chargeAttempt(run, task.startedAt, runStats.runtime_ms, at)
  chargeEnd(run, task.taskId, runStats)
  node.unlaunched = 0
  if (heard) node.inbox = node.inbox.filter(({ id }) => !heard.includes(id))
}

/** The node keeps its slot, its worktree and its hold on a shared directory, and its job begins again. */
function rejected(run: RunState, node: NodeState, { error, feedback, at }: EventOf<"dag.node.rejected">): void {
  const { worktrees, ground } = endJob(run, node)!
  const work = currentTask(node)?.work
  node.correction = { feedback, commit: work?.commit, from: treeBeforeWork(node) }
  node.verifying = undefined
  if (error.code === "merge_conflict") node.conflicts++
  else {
    node.corrections++
    node.execAttempt = nextExecAttempt(node)
  }
  const contested = error.code === "merge_conflict" ? work?.files : undefined
  // A worktree that it had only for a review may be the one that another author is waiting for.
  run.jobs.set(node, { ...newJob(at, { node }), worktrees: { agent: ground && worktrees.agent }, contested })
}

function move(run: RunState, node: NodeState, to: NodeStatus, { seq, at }: StoredEvent): void {
  const from = node.state
  node.state = to
  node.completedAt = isTerminal(to) ? at : undefined
  // A skipped node has yet to have its turn, so it keeps its messages.
  if (isTerminal(to) && to !== "skipped" && node.inbox.length > 0) node.inbox = []
  // Until it is launched, a message can still change the outputs that it was bound to.
  if (to === "pending" && node.bound && !currentTask(node)) unbind(node)
  run.counts[from]--
  run.counts[to]++
  run.frontier.moved(node, from, seq)

  if (from === "failed") run.halted = false
  if (run.acceptance) run.acceptance.stale = true
  if (from === "skipped" || from === "blocked" || run.reservations.size > 0) forget(run, node)
  if (to === "blocked" && node.plan.approval) run.approvals.add(node)
  const task = to === "pending" || to === "scheduled" || node.limit ? currentTask(node) : undefined
  if (task?.worktree && converses(task.driver)) run.reservations.set(node, task.worktree)
}

export function forget(run: RunState, node: NodeState): void {
  run.heldBack.delete(node)
  run.approvals.delete(node)
  run.reservations.delete(node)
}

export function startOver(run: RunState, node: NodeState): void {
  node.execAttempt = nextExecAttempt(node)
  node.retriesUsed = node.unlaunched = node.corrections = node.conflicts = 0
  node.correction = node.verifying = undefined
  unbind(node)
  run.reservations.delete(node)
}

function unbind(node: NodeState): void {
  node.bound = undefined
  node.plan = planOf(node)
}
