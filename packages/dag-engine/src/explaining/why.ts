import {
  agentAt,
  concurrencyOf,
  dependenciesOf,
  type Evidence,
  type NodeId,
  type NodeSnapshot,
  type NodeState,
  type NodeStatus,
  plural,
  roomInSlots,
  type RunId,
  runningNodes,
  type RunState,
  type Snapshot,
  type StoredEvent,
  waitOf,
} from "@omo-dag/core"
import { evidenceOf, isOutOfTouch, isQueued, limitWait, names, PAUSES, since } from "../text.ts"
import { dagCommand, lookAt, needOf, runNeeds } from "./needs.ts"
import { pastOf } from "./past.ts"
import { stepOf } from "./steps.ts"

const MOST_ROOTS = 5
const MOST_ADVISED = 2
/** A longer chain is shown by its two ends. */
const MOST_LINKS = 6
const BY_URGENCY: NodeStatus[] = ["failed", "cancelled", "blocked", "running", "scheduled", "skipped", "pending"]

/** One link in a chain. It is the cause of the nearest one before it that has a lesser `depth`. */
export interface Cause {
  nodeId: NodeId
  state: NodeStatus
  depth: number
  message: string
  /** What led up to it, oldest first: amendments, retries, rejected work, waits. Only the ends of a chain have it. */
  history?: { at: string; message: string }[]
  /** The check or the review that failed it. */
  evidence?: Evidence
}

export interface Explanation {
  runId: RunId
  nodeId: NodeId
  state: NodeStatus
  /** The first is about the node itself. */
  causes: Cause[]
  /** Causes that were left out, for being too many. */
  moreCauses: number
  next: string[]
}

export function explain(run: RunState, snapshot: Snapshot, events: StoredEvent[], node: NodeState): Explanation {
  const viewOf = ({ id }: NodeState): NodeSnapshot => snapshot.nodes.find((view) => view.id === id)!
  const { roots, effectOf } = trace(run, node)
  const shown = roots.slice(0, MOST_ROOTS)
  const causesOf = new Map<NodeState | undefined, Set<NodeState>>()
  for (const root of shown) {
    for (let link: NodeState | undefined = root; link; link = effectOf.get(link))
      causesOf.set(effectOf.get(link), (causesOf.get(effectOf.get(link)) ?? new Set()).add(link))
  }

  function tell(link: NodeState, depth: number): Cause[] {
    const { id: nodeId, state, error } = link
    const causes = [...(causesOf.get(link) ?? [])]
    const history = causes.length === 0 || link === node ? pastOf(run, events, link) : []
    const evidence = error && evidenceOf(error.message, link.evidence)
    const message = causes.length === 0 ? standing(run, snapshot, link, viewOf(link)) : dependence(run, link)
    return [
      { nodeId, state, depth, message, ...(history.length > 0 && { history }), ...(evidence && { evidence }) },
      ...causes.flatMap((cause) => abridge(cause, depth + 1)),
    ]
  }

  function abridge(first: NodeState, depth: number): Cause[] {
    let [last, links] = [first, 0]
    for (; causesOf.get(last)?.size === 1; links++) last = [...causesOf.get(last)!][0]!
    if (links < MOST_LINKS) return tell(first, depth)
    const { id: nodeId, state } = first
    const verb = state === "skipped" ? "needed" : "wait for"
    const message = `${nodeId} and ${links - 1} nodes before it each ${verb} the one before, back to ${last.id}.`
    return [{ nodeId, state, depth, message }, ...tell(last, depth + 1)]
  }

  const pauses = node.state === "completed" ? [] : runNeeds(snapshot).filter(({ kind }) => kind === "pause")
  const resume = pauses.map(({ command }) => command)
  return {
    runId: run.runId,
    nodeId: node.id,
    state: node.state,
    causes: tell(node, 0),
    moreCauses: roots.length - shown.length,
    next: [
      ...new Set([...resume, ...shown.slice(0, MOST_ADVISED).flatMap((root) => nextFor(run, snapshot, viewOf(root)))]),
    ],
  }
}

/** Walks back over all that holds `node` up. A root is held up by no other node; the most urgent come first. */
function trace(
  run: RunState,
  node: NodeState,
): { roots: NodeState[]; effectOf: Map<NodeState, NodeState | undefined> } {
  const effectOf = new Map<NodeState, NodeState | undefined>([[node, undefined]])
  const roots: NodeState[] = []
  for (const link of effectOf.keys()) {
    const holders = heldUpBy(run, link)
    if (holders.length === 0) roots.push(link)
    for (const holder of holders) if (!effectOf.has(holder)) effectOf.set(holder, link)
  }
  return { roots: roots.toSorted((a, b) => BY_URGENCY.indexOf(a.state) - BY_URGENCY.indexOf(b.state)), effectOf }
}

function heldUpBy(run: RunState, node: NodeState): NodeState[] {
  const { state, children } = node
  if (state === "completed" || state === "cancelled" || (state === "failed" && !children)) return []
  return [...dependenciesOf(run, node), ...(children ?? [])].filter((other) => other.state !== "completed")
}

function dependence(run: RunState, node: NodeState): string {
  const { id, state, children } = node
  const holders = heldUpBy(run, node)
  const which = names(
    holders.map((holder) => holder.id),
    3,
  )
  const items = children && holders[0]!.parent === node && `${holders.length} of its ${plural(children.length, "item")}`
  if (state === "pending") return `${id} waits for ${items ? `${items}: ` : ""}${which}.`
  const outcome = state === "failed" ? "failed" : "was skipped"
  return items
    ? `${id} ${outcome}, because ${items} did not complete: ${which}.`
    : `${id} ${outcome}, because it needs ${which}, which did not complete.`
}

/** Where a node stands that no other holds up. */
function standing(run: RunState, snapshot: Snapshot, node: NodeState, view: NodeSnapshot): string {
  const { id, state, error, blocked, attempt, execAttempt = 0, commit, prompt } = view
  // A launch after a pause, a usage limit or a conflict is not another try.
  const tried = Math.min(attempt, execAttempt + 1)
  const tries = tried > 1 ? ` after ${tried} attempts` : ""
  if (state === "completed" && node.plan.approval)
    return `${id} was approved${view.output === "approved" ? "." : `: ${view.output}`}`
  if (state === "completed") {
    const passed = node.evidence.length > 0 ? ", passed its checks" : ""
    return `${id} completed${tries}${passed}${commit ? ` and landed as ${commit.slice(0, 7)}` : ""}.`
  }
  if (state === "failed") return `${id} failed${tries}: ${error!.message}`
  if (state === "cancelled") return `${id} was cancelled: ${error!.message}`
  if (state === "running") return `${id} ${activity(run, snapshot, node, view)}`
  if (blocked?.reason === "approval") return `${id} waits for a person to answer: ${prompt}`
  if (blocked?.reason === "usage_limit") return `${id} is ${limitWait(blocked)}`
  if (blocked)
    return `${id} is tried again in ${since(new Date().toISOString(), blocked.until)}, since its last attempt failed: ${error!.message}`
  return `${id} ${state === "skipped" ? "was skipped" : "is ready, and waits"}, because ${restraint(run, snapshot, node)}`
}

function activity(run: RunState, snapshot: Snapshot, node: NodeState, view: NodeSnapshot): string {
  const { temporal } = snapshot
  const { remote, startedAt, lastActivityAt } = view
  if (view.phase === "waiting")
    return "waits to be taken up, since the run has no owner. A resume runs none of it again."
  if (isOutOfTouch(snapshot))
    return "was running when the run's owner went. A resume finds out how it has fared, and runs none of it again."
  if (temporal?.unreachable) return `waits for the Temporal server at ${temporal.address}: ${temporal.unreachable}`
  if (remote?.unserved) return `waits for a worker, and no worker is polling the queue ${remote.queue}.`
  if (isQueued(view)) return `waits for a free worker on the queue ${remote!.queue}.`
  const job = run.jobs.get(node)
  const step = job && stepOf(run, job)
  if (step) return `is ${step}.`
  const where = remote?.worker ? ` on ${remote.worker}` : ""
  return `has been running${where} for ${since(startedAt!)}, and was last active ${since(lastActivityAt ?? startedAt!)} ago.`
}

/** What keeps a node from starting, though all that it needs has completed. */
function restraint(run: RunState, { pause }: Snapshot, { plan, state }: NodeState): string {
  const { spec, counts, halted, cancelling } = run
  if (halted || state === "skipped") {
    const failure = [...run.byId.values()].find((node) => node.state === "failed")
    return failure ? `the run stopped when ${failure.id} failed: ${failure.error!.message}` : "the run had stopped."
  }
  if (cancelling) return "the run is being cancelled."
  if (pause) return `the run is paused (${PAUSES[pause.reason]}).`
  const agent = agentAt(spec, plan.route)
  const limit = waitOf(run, agent?.name)
  if (limit) return `its agent is ${limitWait(limit)}`
  const running = names(
    runningNodes(run).map(({ id }) => id),
    5,
  )
  const slots = concurrencyOf(spec)
  if (counts.running >= slots)
    return `${slots === 1 ? "the run's one slot is" : `all ${slots} of the run's slots are`} taken, by ${running}.`
  if (roomInSlots(run, agent) === 0) {
    return run.limits.get(agent!.name)?.phase === "probing"
      ? `one launch is finding out whether the usage limit of ${agent!.name} is over.`
      : `its agent ${agent!.name} may have only ${agent!.concurrency} at work at a time.`
  }
  if (spec.plan.workspace === "worktree") return "other runs have the slots that max_concurrency allows."
  return counts.running > 0
    ? `it cannot start beside ${running}: in a shared workspace, a node with checks works alone.`
    : "another run has the shared workspace, or the slots that max_concurrency allows."
}

function nextFor(run: RunState, snapshot: Snapshot, view: NodeSnapshot): string[] {
  const { runId } = snapshot
  const { id, state, attempt, commit } = view
  // Retried alone, it would only be skipped.
  if (state === "cancelled" && view.dependsOn.some((other) => run.byId.get(other)!.state !== "completed"))
    return [dagCommand("retry", runId)]
  const need = needOf(runId, view)
  if (need) return [...(state === "failed" && attempt > 0 ? [lookAt(runId, view).command] : []), need.command]
  if (state === "completed") return [dagCommand(commit ? "diff" : "output", runId, id)]
  if (state === "skipped") return [dagCommand("retry", runId)]
  return snapshot.pause && snapshot.pause.reason !== "approval" ? [] : [dagCommand("watch", runId)]
}
