import { concurrencyOf, type NewEvent, type NodeId, type NodeState, type RunState, topologyOf } from "@omo-dag/core"
import { type Decision, only, transition } from "./decision.ts"
import { launch } from "./launch.ts"

/** The first rule that applies, of those that need no cause. The loop asks again until none does. */
export function advance(run: RunState, slots: number): Decision {
  const { frontier, counts } = run
  if (frontier.finishedWaves.size > 0) return { events: announceWaves(run), effects: [] }
  if (run.cancelling) return counts.running === 0 ? only(settle(run)) : only()
  if (run.status !== "running") return only()
  if (frontier.ready.size > 0) return { events: admit(run), effects: [] }
  if (slots > 0 && slotsWanted(run) > 0) return launch(run, frontier.next!)
  // Until nothing is in flight, a revive or a retry can still save what depends on a failure.
  if (counts.scheduled + counts.running + counts.blocked > 0) return only()
  return counts.pending > 0 ? { events: skipTheRest(run), effects: [] } : only(settle(run))
}

/** How many nodes would launch now, if the engine had slots for them. */
export function slotsWanted(run: RunState): number {
  if (run.status !== "running") return 0
  return Math.max(0, Math.min(run.counts.scheduled, concurrencyOf(run.spec) - run.counts.running))
}

function announceWaves(run: RunState): NewEvent[] {
  const { waves } = topologyOf(run.graph)
  return [...run.frontier.finishedWaves]
    .toSorted((a, b) => a - b)
    .map((waveIndex) => ({ type: "dag.wave.completed", waveIndex, nodeIds: waves[waveIndex]!.nodeIds }))
}

/** Puts every ready node in the queue, whatever its wave. */
function admit(run: RunState): NewEvent[] {
  const { counts, frontier, graph, spec } = run
  const events: NewEvent[] = []
  const byWave = new Map<number, NodeId[]>()
  let queuePosition = counts.scheduled + counts.running - concurrencyOf(spec)
  for (const node of [...frontier.ready].toSorted((a, b) => a.position - b.position)) {
    queuePosition++
    events.push(
      transition(node, "scheduled", queuePosition > 0 ? { kind: "task_queued", queuePosition } : { kind: "scheduled" }),
    )
    const wave = graph.waveOf[node.position]!
    if (!byWave.get(wave)?.push(node.id)) byWave.set(wave, [node.id])
  }
  for (const [waveIndex, nodeIds] of byWave) events.push({ type: "dag.wave.started", waveIndex, nodeIds })
  return events
}

function skipTheRest({ nodes }: RunState): NewEvent[] {
  return nodes
    .filter(({ state }) => state === "pending")
    .map((node) => transition(node, "skipped", { kind: "skipped" }))
}

function settle(run: RunState): NewEvent {
  const counts = { ...run.counts }
  if (counts.completed === counts.total) return { type: "dag.run.completed", counts }
  if (run.cancelling || counts.failed === 0)
    return { type: "dag.run.cancelled", counts, reason: run.cancelling?.reason }
  const waveOf = (node: NodeState): number => run.graph.waveOf[node.position]!
  const first = run.nodes.filter(({ state }) => state === "failed").reduce((a, b) => (waveOf(b) < waveOf(a) ? b : a))
  return { type: "dag.run.failed", counts, error: first.error! }
}
