import {
  addStats,
  type Check,
  type Counts,
  type Evidence,
  joinWords,
  type NodeId,
  type NodeStatus,
  passKey,
  plural,
  type RunId,
  type RunState,
  type RunStats,
  type RunStatus,
  type Snapshot,
  statsOf,
  type StoredEvent,
  type Subject,
} from "@omo-dag/core"
import { evidenceOf, isBranchDeleted, PAUSES } from "../text.ts"
import { finalEvidenceOf } from "./final-evidence.ts"
import { dagCommand, type Need, needsOf } from "./needs.ts"
import { isWait, type NodeTime, type Span, timelineOf, timesOf } from "./timeline.ts"

/** A commit on the result branch or, in a shared workspace, a node's checked work. */
export interface Landing {
  nodeId: NodeId
  label?: string
  commit?: string
  /** Its node has since been invalidated, run again or removed. The commit stays on the branch. */
  isEarlier?: true
  /** The checks that passed on exactly that tree, and its reviewer's word. */
  evidence: Evidence[]
}

export interface NodeCost extends NodeTime {
  state: NodeStatus
  attempts: number
  runStats?: RunStats
}

export interface Report {
  runId: RunId
  name: string
  goal?: string
  status: RunStatus
  accepted?: boolean
  /** One sentence. */
  verdict: string
  branch?: string
  base?: string
  counts: Counts
  /** From its start to its end or, if it is running, until now. */
  elapsedMs: number
  /** Of all its nodes and its final review. */
  runStats?: RunStats
  /** A failure has the check or the review that it failed. */
  needs: (Need & { evidence?: Evidence })[]
  /** In the order in which they landed. */
  landed: Landing[]
  /** The checks and the review of the final tree. */
  finalEvidence: Evidence[]
  nodes: NodeCost[]
  path: NodeTime[]
  /** How long nodes of the path stood failed or cancelled, until a person had them go on. */
  stoodMs: number
  /** How long the final checks last took. */
  acceptanceMs: number
  /** What to type when nothing needs a person. */
  next?: string
}

export function reportOf(run: RunState, snapshot: Snapshot, events: StoredEvent[]): Report {
  const { spans, path, startedAt, endedAt } = timelineOf(run, snapshot, events)
  const { runId, name, status, accepted, branch, base, counts } = snapshot
  const times = timesOf(spans, endedAt)
  const needs = needsOf(snapshot).map((need) => {
    const evidence = need.nodeId === undefined ? run.finalEvidence : run.byId.get(need.nodeId)!.evidence
    return { ...need, evidence: evidenceOf(need.message, evidence) }
  })
  const finalEvidence = finalEvidenceOf(run)
  const finalTree = finalEvidence.at(-1)?.workspace.tree
  return {
    runId,
    name,
    goal: run.spec.plan.goal,
    status,
    accepted,
    verdict: verdictOf(snapshot),
    branch,
    base,
    counts,
    elapsedMs: Date.parse(endedAt) - Date.parse(startedAt),
    runStats: addStats(statsOf(snapshot.nodes), statsOf(run.finalEvidence)),
    needs,
    landed: landingsOf(run, events),
    finalEvidence:
      counts.completed === counts.total ? finalEvidence.filter(({ workspace }) => workspace.tree === finalTree) : [],
    nodes: snapshot.nodes.map(({ id: nodeId, state, attempt, runStats }) => ({
      nodeId,
      workMs: 0,
      waitMs: 0,
      ...times.get(nodeId),
      state,
      attempts: attempt,
      runStats,
    })),
    path,
    stoodMs: stoodMsOf(run, path, events),
    acceptanceMs: acceptanceMsOf(spans, endedAt),
    next: needs.length > 0 ? undefined : nextOf(snapshot),
  }
}

function verdictOf(snapshot: Snapshot): string {
  const { status, accepted, approved, pause, counts, drift } = snapshot
  const { total, completed, failed } = counts
  const done =
    completed === total
      ? total === 1
        ? "its one node completed"
        : `all ${total} nodes completed`
      : `${completed} of ${plural(total, "node")} completed`
  const andFailed = failed > 0 ? `, and ${failed} failed` : ""
  if (accepted) {
    const word = approved ? " A person's approval took the place of the final judgment." : ""
    const since = isBranchDeleted(snapshot) ? " Its branch has since been deleted." : " It has changed since."
    return `Accepted: ${done}, and every check passed on the final tree.${word}${drift ? since : ""}`
  }
  if (status === "completed") return `Completed: ${done}. The plan has no checks, so the work is unchecked.`
  if (status === "failed")
    return completed === total
      ? `Not accepted: ${done}, but the final tree did not pass.`
      : `Failed: ${done}${andFailed}.`
  if (status === "cancelled") return `Cancelled: ${done}${andFailed}.`
  return `${pause ? `Paused (${PAUSES[pause.reason]})` : "Still running"}: ${done}${andFailed}.`
}

/** The evidence comes from the journal: a pass is reused within a run, even one of a node that has since been removed. */
function landingsOf({ origin, landings, byId }: RunState, events: StoredEvent[]): Landing[] {
  const passes = new Map<string, Evidence>()
  const reviewKey = (nodeId: NodeId | undefined, subject: Subject): string => passKey({ item: nodeId }, subject)
  for (const event of events) {
    if (event.type !== "dag.evidence.added" || !event.evidence.passed) continue
    const { evidence, nodeId } = event
    const subject = origin.branch ? evidence.workspace.head : evidence.workspace
    passes.set(evidence.command === undefined ? reviewKey(nodeId, subject) : passKey(evidence, subject), evidence)
  }
  const landing = (nodeId: NodeId, checks: Check[], subject: Subject): Landing => ({
    nodeId,
    label: byId.get(nodeId)?.plan.label,
    commit: typeof subject === "string" ? subject : undefined,
    evidence: [...checks.map((check) => passKey(check, subject)), reviewKey(nodeId, subject)].flatMap(
      (key) => passes.get(key) ?? [],
    ),
  })
  if (origin.branch) {
    const newest = new Map(landings.map(({ nodeId, commit }) => [nodeId, commit]))
    return landings.map(({ nodeId, commit, checks }) => {
      const isCurrent = newest.get(nodeId) === commit && byId.get(nodeId)?.state === "completed"
      return { ...landing(nodeId, checks, commit), ...(!isCurrent && { isEarlier: true }) }
    })
  }
  return [...byId.values()]
    .filter(({ state, verified }) => state === "completed" && verified)
    .toSorted((a, b) => a.completedAt!.localeCompare(b.completedAt!))
    .map(({ id, plan, verified }) => landing(id, plan.checks ?? [], verified!))
}

function stoodMsOf({ byId }: RunState, path: NodeTime[], events: StoredEvent[]): number {
  // A fan-out stands for as long as its item does.
  const onPath = new Set(path.flatMap(({ nodeId }) => (byId.get(nodeId)!.children ? [] : nodeId)))
  const standing = new Set<NodeId>()
  let [stoodMs, lastMs] = [0, 0]
  for (const event of events) {
    if ((event.type !== "dag.node.transitioned" && event.type !== "dag.node.retried") || !onPath.has(event.nodeId))
      continue
    const atMs = Date.parse(event.at)
    if (standing.size > 0) stoodMs += atMs - lastMs
    lastMs = atMs
    if ("to" in event && (event.to === "failed" || event.to === "cancelled")) standing.add(event.nodeId)
    else standing.delete(event.nodeId)
  }
  return stoodMs
}

function acceptanceMsOf(spans: Span[], now: string): number {
  const final = spans.slice(spans.findLastIndex((span) => span.nodeId !== undefined || isWait(span)) + 1)
  return final.reduce(
    (most, { endedAt }) => Math.max(most, Date.parse(endedAt ?? now) - Date.parse(final[0]!.startedAt)),
    0,
  )
}

function nextOf({ runId, status, branch, base, nodes, drift }: Snapshot): string {
  if (status !== "completed") return dagCommand("watch", runId)
  if (branch && !drift) return joinWords(["git", "merge", branch])
  return base ? dagCommand("diff", runId) : dagCommand("output", runId, nodes.at(-1)!.id)
}
