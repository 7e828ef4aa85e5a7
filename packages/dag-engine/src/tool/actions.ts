import { aborted } from "node:util"
import { isTerminal, type PlanDefinition, quote, quoteAll, Refusal, type RunId, type Snapshot } from "@omo-dag/core"
import type { Engine } from "../engine.ts"
import type { Arguments } from "./arguments.ts"
import { clip, evidenceBrief, firstOf, listBrief, outcomeBrief, runBrief, whyBrief } from "./briefs.ts"
import type { Action } from "./declaration.ts"

const OUTPUT_BYTES = 16_384
const MOST_WARNINGS = 5

export interface Caller {
  engine: Engine
  /** Whether the host tells its model when a run settles. */
  isWoken: boolean
  /** Ends a blocking `wait`. The run goes on. */
  signal?: AbortSignal
}

export interface Answer {
  text: string
  details: { kind: string } & Record<string, unknown>
  /** The run as the model was shown it, if the call was made to see or to end it. */
  shown?: Snapshot
}

export const HANDLERS: Record<Action, (caller: Caller, args: Arguments) => Promise<Answer>> = {
  async start({ engine, isWoken }, { definition }) {
    const earlier = (await engine.list()).runs.find(({ runKey }) => runKey === String(definition.key))
    const terms = keepingBudget(definition, earlier && (await engine.snapshot({ runId: earlier.runId })))
    const { runId, reused, snapshot } = await engine.start(terms.definition)
    const warnings = [...new Set([...terms.warnings, ...snapshot.diagnostics.map(({ message }) => message)])]
    const opening = reused ? "This key and definition have a run already, so no other was started." : "Started."
    const notes = firstOf(
      warnings.map((warning) => `Warning: ${clip(warning)}`),
      MOST_WARNINGS,
    )
    return {
      text: [opening, ...notes, outcomeBrief(snapshot, isWoken)].join("\n"),
      details: { kind: "started", run_id: runId, reused, snapshot, ...(warnings.length > 0 && { warnings }) },
    }
  },

  attach: (caller, args) => show(caller, "attached", args.need("run_id")),

  snapshot: (caller, args) => show(caller, "snapshot", args.need("run_id")),

  async wait(caller, args) {
    const { engine, isWoken, signal } = caller
    const runId = args.need("run_id")
    if (args.given.detach ?? isWoken) {
      const now = await show(caller, "detached", runId)
      if (!isTerminal(now.shown!.status)) return now
    }
    const waiting = engine.wait({ runId })
    const result = await (signal ? Promise.race([waiting, aborted(signal, waiting).then(() => undefined)]) : waiting)
    if (!result) return { ...(await show(caller, "detached", runId)), shown: undefined }
    const fault = result.error ? [`The engine could not go on: ${clip(result.error.message)}`] : []
    return {
      text: [...fault, runBrief(result.snapshot, isWoken)].join("\n"),
      details: { kind: "waited", run_id: result.runId, result },
      shown: result.snapshot,
    }
  },

  async cancel(caller, args) {
    const { nodeId, given } = args
    const { runId } = await caller.engine.cancel({ runId: args.need("run_id"), nodeId, reason: given.reason })
    return show(caller, "cancelled", runId)
  },

  async retry(caller, args) {
    const [asked, { prompt }] = [args.nodeIds, args.given]
    const { runId, nodeIds } = await caller.engine.retry({ ...(await steered(caller, args)), nodeIds: asked, prompt })
    const opening = `Retrying ${quoteAll(nodeIds)}.`
    return report(caller, "retried", runId, opening, asked && { node_ids: asked })
  },

  async send(caller, args) {
    const [nodeId, message] = [args.needNodeId(), args.need("message")]
    const sent = await caller.engine.send({ ...(await steered(caller, args)), nodeId, message })
    const { runId, taskId, delivery, queuePosition } = sent
    const how = {
      steer: "is running, and gets the message",
      revive: "is revived with the message",
      queued: "gets the message when it starts",
    }
    const { text } = await report(caller, "sent", runId, `Node ${quote(nodeId)} ${how[delivery]}.`)
    const place = queuePosition !== undefined && { queue_position: queuePosition }
    return { text, details: { kind: "sent", run_id: runId, node_id: nodeId, task_id: taskId, delivery, ...place } }
  },

  async amend(caller, args) {
    const { definition } = args
    const before = await steerable(caller, args)
    keepApprovals(definition, before)
    const terms = keepingBudget(definition, before)
    const reply = await caller.engine.amend({ runId: before.runId, definition: terms.definition })
    const lists = {
      Added: reply.addedNodeIds,
      Removed: reply.removedNodeIds,
      "To run again": reply.invalidatedNodeIds,
      "Their earlier commits stay on the branch": reply.landedNodeIds,
    }
    const changes = Object.entries(lists).flatMap(([name, ids]) => (ids.length > 0 ? `${name}: ${quoteAll(ids)}.` : []))
    return report(caller, "amended", reply.runId, ["Amended.", ...changes, ...terms.warnings].join(" "))
  },

  async list({ engine }) {
    const { runs, damaged = [] } = await engine.list()
    return { text: listBrief(runs, damaged), details: { kind: "listed", runs } }
  },

  async output({ engine }, args) {
    const { offset = 0 } = args.given
    const { runId, nodeId, taskId, bytes } = await engine.output({
      runId: args.need("run_id"),
      nodeId: args.needNodeId(),
    })
    const { output, nextOffset } = await pageOf(bytes, offset)
    const more = nextOffset !== undefined && `[There is more: call again with offset: ${nextOffset}.]`
    return {
      text: [output || "[Nothing.]", more].filter(Boolean).join("\n"),
      details: {
        kind: "output",
        run_id: runId,
        node_id: nodeId,
        task_id: taskId,
        output,
        ...(more && { next_offset: nextOffset }),
      },
    }
  },

  async why({ engine, isWoken }, args) {
    const explanation = await engine.why({ runId: args.need("run_id"), nodeId: args.needNodeId() })
    const { runId, nodeId, state, causes, moreCauses } = explanation
    return {
      text: whyBrief(explanation, await engine.snapshot({ runId, drift: false }), isWoken),
      details: { kind: "explained", run_id: runId, node_id: nodeId, state, causes, more_causes: moreCauses },
    }
  },

  async evidence({ engine, isWoken }, args) {
    const { nodeId } = args
    const snapshot = await engine.snapshot({ runId: args.need("run_id") })
    const node = snapshot.nodes.find(({ id }) => id === nodeId)
    if (nodeId !== undefined && !node)
      throw new Refusal("node_not_found", `There is no node ${quote(nodeId)}.`, { nodeIds: [nodeId] })
    const evidence = (node ? node.evidence : snapshot.finalEvidence) ?? []
    const failure = node?.error ? [`Node ${quote(node.id)} ${node.state}: ${clip(node.error.message)}`] : []
    return {
      text: [...failure, evidenceBrief(evidence), outcomeBrief(snapshot, isWoken)].join("\n"),
      details: { kind: "evidence", run_id: snapshot.runId, ...(node && { node_id: node.id }), evidence },
    }
  },

  async pause(caller, args) {
    return show(caller, "paused", (await caller.engine.pause(await steered(caller, args))).runId)
  },

  async resume(caller, args) {
    const { runId, found } = await caller.engine.resume(await steered(caller, args))
    return report(caller, "resumed", runId, found === "settled" ? "It has settled, so nothing resumes." : "Resumed.")
  },

  async verify(caller, args) {
    const nodeId = args.needNodeId()
    const { runId } = await caller.engine.verify({ ...(await steered(caller, args)), nodeId })
    return report(caller, "verifying", runId, `Checking node ${quote(nodeId)} again.`, { node_id: nodeId })
  },

  async finalize(caller, args) {
    const { runId } = await caller.engine.finalize(await steered(caller, args))
    return report(caller, "finalizing", runId, "Running the final checks again.")
  },
}

async function show({ engine, isWoken }: Caller, kind: string, runId: string): Promise<Answer> {
  const snapshot = await engine.snapshot({ runId })
  return { text: runBrief(snapshot, isWoken), details: { kind, run_id: snapshot.runId, snapshot }, shown: snapshot }
}

async function report(caller: Caller, kind: string, runId: RunId, opening: string, more?: object): Promise<Answer> {
  const snapshot = await caller.engine.snapshot({ runId })
  const text = `${opening}\n${outcomeBrief(snapshot, caller.isWoken)}`
  return { text, details: { kind, run_id: runId, ...more, snapshot } }
}

/** An Auto DAG request has rules of its own, which only its tools keep. */
async function steerable({ engine }: Caller, args: Arguments): Promise<Snapshot> {
  const snapshot = await engine.snapshot({ runId: args.need("run_id") })
  if (!snapshot.autoDag) return snapshot
  throw new Refusal("invalid_arguments", "This is an Auto DAG request: use auto_dag_resume or auto_dag_abort.")
}

async function steered(caller: Caller, args: Arguments): Promise<{ runId: RunId }> {
  return { runId: (await steerable(caller, args)).runId }
}

/** An approval is the person's to answer, so until they have said yes a model cannot take it out of the way. */
function keepApprovals({ nodes }: PlanDefinition, run: Snapshot): void {
  const proposed = new Map((Array.isArray(nodes) ? nodes : []).map((node) => [String(node.id), node]))
  const open = new Set(
    run.nodes.flatMap(({ id, route, state }) => (route.kind === "approval" && state !== "completed" ? id : [])),
  )
  const passed = run.nodes.flatMap(({ id, dependsOn }) => {
    const node = proposed.get(id)
    if (open.has(id) && node?.approval === undefined) return id
    const kept = [node?.dependsOn ?? []].flat().map(String)
    return node ? dependsOn.filter((gate) => open.has(gate) && !kept.includes(gate)) : []
  })
  if (passed.length === 0) return
  const nodeIds = [...new Set(passed)]
  const message = `Only the person can remove or go around an approval that they have not given: ${quoteAll(nodeIds)}.`
  throw new Refusal("invalid_amendment", message, { nodeIds })
}

/** Raising a budget is for the person, so a model's definition cannot change the one that a run has. */
function keepingBudget(definition: PlanDefinition, run?: Snapshot): { definition: PlanDefinition; warnings: string[] } {
  if (!run?.budget) return { definition, warnings: [] }
  const { timeMs, tokens, usd } = run.budget
  return {
    definition: { ...definition, budget: { time: timeMs ? `${timeMs}ms` : undefined, tokens, usd } },
    warnings: ["The run keeps its budget, which only the person can change."],
  }
}

async function pageOf(
  bytes: AsyncIterable<Uint8Array>,
  offset: number,
): Promise<{ output: string; nextOffset?: number }> {
  let page = Buffer.alloc(0)
  let position = 0
  for await (const chunk of bytes) {
    page = Buffer.concat([page, chunk.subarray(Math.max(0, offset - position))])
    position += chunk.length
    if (page.length > OUTPUT_BYTES) break
  }
  if (page.length <= OUTPUT_BYTES) return { output: page.toString() }
  let end = OUTPUT_BYTES
  // A character has at most three bytes after its first.
  while (end > OUTPUT_BYTES - 3 && page[end]! >> 6 === 0b10) end--
  return { output: page.toString("utf8", 0, end), nextOffset: offset + end }
}
