import {
  allNodes,
  dependenciesOf,
  type EventOf,
  isMishap,
  joinWords,
  type NodeId,
  type NodeState,
  type RunId,
  type RunState,
  type RunStats,
  type Snapshot,
  type StoredEvent,
  type TaskId,
  wordsOf,
} from "@omo-dag/core"

const WAITS = ["queued", "approval", "backoff", "usage_limit", "paused"] as const
/** A shorter one is only the time between two records. */
const LEAST_WAIT_MS = 10

/** A stretch of one node's time or, with no `nodeId`, of final acceptance or a pause. */
export interface Span {
  nodeId?: NodeId
  kind: "setup" | "attempt" | "check" | "review" | "landing" | (typeof WAITS)[number]
  startedAt: string
  /** Absent while it lasts. */
  endedAt?: string
  /** A check's command, a review's criterion, or the reason for a wait. */
  label?: string
  /** For an attempt: which launch of its node it is, from 1, as `logs` and `diff` count them. */
  attempt?: number
  /** Absent for a wait, and for what has not ended or was stopped. */
  ok?: boolean
  /** Why it is not `ok`. */
  message?: string
  runStats?: RunStats
}

/** Where a node's time went. */
export interface NodeTime {
  nodeId: NodeId
  workMs: number
  /** For a slot, a person, a back-off or a usage limit. */
  waitMs: number
}

export interface Timeline {
  runId: RunId
  lastSeq: number
  startedAt: string
  /** Now, for a run that is running or has attempts at work. */
  endedAt: string
  /** In order of their starts. */
  spans: Span[]
  /** The path that decided the duration: back from the node that ended last, by the dependency that ended last. */
  path: NodeTime[]
}

export function isWait({ kind }: Span): boolean {
  return (WAITS as readonly string[]).includes(kind)
}

export function timelineOf(run: RunState, snapshot: Snapshot, events: StoredEvent[]): Timeline {
  const { status, leaseHolderPid, temporal, nodes, counts } = snapshot
  // With no owner, attempts go on under the keeper. When those that wait to be taken up ended is not known yet.
  const waiting = new Set(nodes.flatMap(({ id, phase }) => (phase === "waiting" ? id : [])))
  const isAtWork = status === "running" || leaseHolderPid || (!temporal && counts.running > waiting.size)
  const endedAt = run.completedAt ?? (isAtWork ? new Date().toISOString() : run.updatedAt)
  const spans = spansOf(run, events)
  for (const span of isAtWork ? spans : []) if (waiting.has(span.nodeId!)) span.endedAt ??= run.updatedAt
  const times = timesOf(spans, endedAt)
  const path = decidingPath(run, times).map(({ id }) => times.get(id) ?? { nodeId: id, workMs: 0, waitMs: 0 })
  return { runId: run.runId, lastSeq: run.lastSeq, startedAt: run.createdAt, endedAt, spans, path }
}

export function lengthMs({ startedAt, endedAt }: Span, now: string): number {
  return Math.max(0, Date.parse(endedAt ?? now) - Date.parse(startedAt))
}

export function timesOf(spans: Span[], now: string): Map<NodeId, NodeTime> {
  const times = new Map<NodeId, NodeTime>()
  for (const span of spans) {
    const { nodeId } = span
    if (nodeId === undefined) continue
    if (!times.has(nodeId)) times.set(nodeId, { nodeId, workMs: 0, waitMs: 0 })
    times.get(nodeId)![isWait(span) ? "waitMs" : "workMs"] += lengthMs(span, now)
  }
  return times
}

function spansOf(run: RunState, events: StoredEvent[]): Span[] {
  const spans: Span[] = []
  /** By a node's id, an order's id, or none for a pause. */
  const open = new Map<NodeId | TaskId | undefined, Span>()
  const lastAttempts = new Map<NodeId, Span>()
  // A fan-out's item keeps its launches when a new list gives it another place.
  const launches = new Map(
    allNodes(run).flatMap(({ id, tasks }) =>
      tasks.map(({ taskId }, index) => [taskId, { nodeId: id, attempt: index + 1 }]),
    ),
  )
  let [lastAt, resumedAt] = [run.createdAt, run.createdAt]
  /** The latest time in which the run had no owner. */
  let gap: Span | undefined

  const begin = (key: NodeId | TaskId | undefined, span: Span): Span => (open.set(key, span), spans.push(span), span)
  const end = (key: NodeId | TaskId | undefined, at: string, ending?: Partial<Span>): void => {
    const span = open.get(key)
    if (!span) return
    open.delete(key)
    Object.assign(span, { endedAt: at }, ending)
    // What ended while the run had no owner is recorded only by the next one.
    if (span.runStats && span.startedAt < resumedAt)
      span.endedAt = new Date(
        Math.min(Date.parse(at), Date.parse(span.startedAt) + span.runStats.runtime_ms),
      ).toISOString()
    else if (gap && !span.runStats && !isWait(span) && span.startedAt <= gap.startedAt) {
      // Nothing tells how much of the gap this took, so none is counted.
      if (gap.endedAt && span.kind !== "attempt") spans.push({ ...span, startedAt: gap.endedAt })
      span.endedAt = gap.startedAt
    }
  }
  const reject = (nodeId: NodeId, message: string): void =>
    void Object.assign(lastAttempts.get(nodeId) ?? {}, { ok: false, message })

  /** Between its steps, a job waits for a worktree or for the changes ahead of it. */
  const awaitTurn = (nodeId: NodeId | undefined, at: string): void =>
    void (nodeId !== undefined && begin(nodeId, { nodeId, kind: "queued", startedAt: at, label: "for its turn" }))

  function transitioned(event: EventOf<"dag.node.transitioned">): void {
    const { nodeId, from, to, at, error, limit, runStats, feedback } = event
    // Its launch is recorded first, and has ended the wait.
    if (to === "running" && open.get(nodeId)?.kind === "attempt") return
    end(nodeId, at, from === "running" ? { runStats } : {})
    if (from === "running") {
      const attempt = lastAttempts.get(nodeId) ?? {}
      if (to === "completed") Object.assign(attempt, { ok: true })
      else if (to !== "cancelled" && (error ?? limit ?? feedback))
        reject(nodeId, (error ?? limit)?.message ?? 'its reply did not fit "output"')
      lastAttempts.delete(nodeId)
    }
    if (to === "running") awaitTurn(nodeId, at)
    if (to === "scheduled") begin(nodeId, { nodeId, kind: "queued", startedAt: at, label: "for a slot" })
    if (to === "blocked") {
      const kind = limit ? "usage_limit" : event.until ? "backoff" : "approval"
      begin(nodeId, { nodeId, kind, startedAt: at, label: (limit ?? error)?.message })
    }
  }

  for (const event of events) {
    const { at } = event
    switch (event.type) {
      case "dag.node.transitioned":
        transitioned(event)
        break
      case "dag.node.retried":
        end(event.nodeId, at)
        break
      case "dag.node.task-attached": {
        const launch = launches.get(event.taskId)
        end(event.nodeId, at)
        if (launch) lastAttempts.set(event.nodeId, begin(event.nodeId, { ...launch, kind: "attempt", startedAt: at }))
        break
      }
      case "dag.node.task-ended":
        end(event.nodeId, at, { runStats: event.outcome.runStats })
        awaitTurn(event.nodeId, at)
        break
      case "dag.node.rejected":
        reject(event.nodeId, event.error.message)
        break
      case "dag.workspace.began": {
        const { orderId, nodeId, operation } = event
        const kinds = { identify: "setup", prepare: "setup", check: "check", review: "review" } as const
        const kind = kinds[operation.kind as keyof typeof kinds] ?? "landing"
        const label = operation.kind === "check" ? joinWords(wordsOf(operation.check)) : undefined
        if (nodeId !== undefined) end(nodeId, at)
        begin(orderId, { nodeId, kind, startedAt: at, label })
        break
      }
      case "dag.workspace.ended": {
        const { result } = event
        const fault =
          "message" in result ? result.message : "conflicts" in result && event.kind === "stack" && "it conflicts"
        end(event.orderId, at, fault ? { ok: false, message: fault } : isMishap(result) ? {} : { ok: true })
        awaitTurn(event.nodeId, at)
        break
      }
      case "dag.evidence.added": {
        const { passed, fault, runStats, criterion } = event.evidence
        end(event.orderId, at, {
          ok: passed,
          message: fault?.message,
          runStats,
          ...(criterion && { label: criterion }),
        })
        awaitTurn(event.nodeId, at)
        break
      }
      case "dag.definition.amended": {
        // A removed node, and the items of an invalidated one, go with no event of their own.
        const gone = new Set<string>([...event.removedNodeIds, ...event.invalidatedNodeIds])
        for (const key of open.keys()) if (key && (gone.has(key) || gone.has(key.replace(/\[\d+\]$/, "")))) end(key, at)
        break
      }
      case "dag.run.paused":
        // An owner that died was last known to be at work when it last wrote.
        if (!open.has(undefined)) {
          const { reason } = event
          const pause = begin(undefined, {
            kind: "paused",
            startedAt: reason === "interrupted" ? lastAt : at,
            label: reason,
          })
          if (reason === "interrupted" || reason === "session_shutdown") gap = pause
        }
        resumedAt = at
        break
      case "dag.run.resumed":
      case "dag.run.completed":
      case "dag.run.failed":
      case "dag.run.cancelled":
        if (open.has(undefined)) resumedAt = at
        end(undefined, at)
        break
      default:
    }
    lastAt = at
  }
  const isKept = (span: Span): boolean =>
    (span.nodeId === undefined || run.byId.has(span.nodeId)) &&
    !(span.kind === "queued" && span.endedAt && lengthMs(span, lastAt) < LEAST_WAIT_MS)
  return spans.filter(isKept).sort((a, b) => Number(a.startedAt > b.startedAt) - Number(a.startedAt < b.startedAt))
}

function decidingPath(run: RunState, times: Map<NodeId, NodeTime>): NodeState[] {
  const endOf = ({ state, tasks, completedAt }: NodeState): string =>
    state === "completed" || state === "failed" || tasks.length === 0
      ? (completedAt ?? "now")
      : (tasks.at(-1)!.endedAt ?? "now")
  const latest = (nodes: NodeState[]): NodeState | undefined =>
    nodes.reduce<NodeState | undefined>((best, node) => {
      if (!best) return node
      const [a, b] = [endOf(best), endOf(node)]
      return b > a || (b === a && depthOf(node) > depthOf(best)) ? node : best
    }, undefined)
  const depthOf = ({ position, children }: NodeState): number => run.graph.waveOf[position]! + (children ? 0.5 : 0)
  const hasWorked = ({ id, tasks, state }: NodeState): boolean =>
    tasks.length > 0 || state === "blocked" || (times.get(id)?.workMs ?? 0) > 0

  const path: NodeState[] = []
  for (let node = latest(allNodes(run).filter(hasWorked)); node;) {
    path.push(node)
    node = latest((node.children?.length ? node.children : dependenciesOf(run, node)).filter(hasWorked))
  }
  return path.toReversed()
}
