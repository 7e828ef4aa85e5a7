import {
  type Amendment,
  childPlan,
  currentTask,
  type Diagnostic,
  type Graph,
  graphOf,
  isInFlight,
  isSameJson,
  isSameWork,
  type NewEvent,
  type NodeId,
  type NodeState,
  quote,
  quoteAll,
  Refusal,
  type Replies,
  type RunState,
  type Spec,
  statsOf,
  unenforceableCaps,
  withChildren,
  withDescendants,
  wordsOf,
} from "@omo-dag/core"
import { type Decision, reopen, transition } from "../decision.ts"

/** Changed nodes, and all below a changed or added one, return to `pending`. The others keep their results. */
export function amend(run: RunState, sent: Spec, diagnostics: Diagnostic[]): Decision {
  const proposed = sharingNodes(run, sent)
  const { key } = run.spec.plan
  if (proposed.plan.key !== key) {
    throw new Refusal(
      "invalid_amendment",
      `The run's key is ${quote(key)}, and this plan's is ${quote(proposed.plan.key)}.`,
    )
  }
  if (proposed.plan.workspace !== run.spec.plan.workspace) {
    throw new Refusal("invalid_amendment", 'A run keeps the "workspace" that it started with.')
  }
  if (run.spec.autoDag && !proposed.autoDag)
    throw new Refusal("invalid_amendment", 'The run is an Auto DAG request. Use auto_dag_resume with "replace".')
  const amendment = compare(run, proposed, graphOf(sent.plan.nodes))
  const nodesOf = (ids: NodeId[]): NodeState[] => ids.map((id) => run.byId.get(id)!)
  const invalidated = nodesOf(amendment.invalidatedNodeIds)
  const disturbed = [...invalidated, ...nodesOf(amendment.removedNodeIds)]
  // What a running node is held to is settled when it starts.
  const rulesOf = ({ plan }: Spec): unknown => [plan.protect, plan.commitsAllowed]
  const affected = isSameJson(rulesOf(run.spec), rulesOf(proposed)) ? disturbed : run.nodes
  const nodeIds = affected.flatMap(withChildren).flatMap((node) => (isInFlight(node) ? node.id : []))
  if (nodeIds.length > 0) {
    const message = `The amendment would change, remove or invalidate what is in flight: ${quoteAll(nodeIds)}.`
    throw new Refusal("amend_running_node", message, { nodeIds })
  }

  // Which of a fan-out's items run again is known only once its list is, unless their template has changed.
  const fanOuts = new Map(proposed.plan.nodes.filter(({ forEach }) => forEach).map((node) => [node.id, node]))
  const mayKeepItems = ({ id, declared, children }: NodeState): boolean =>
    children !== undefined && fanOuts.has(id) && isSameWork(childPlan(declared, 0), childPlan(fanOuts.get(id)!, 0))
  const reruns = invalidated.flatMap((node) => {
    const doubt = mayKeepItems(node) && { ifChanged: true }
    return (node.children ?? [node]).filter(currentTask).map(({ id, tasks, execAttempt }) => ({
      nodeId: id,
      runStats: statsOf(tasks.filter((task) => task.execAttempt === execAttempt)),
      ...doubt,
    }))
  })
  const reply: Replies["amend"] = {
    ...amendment,
    reruns,
    landedNodeIds: disturbed
      .flatMap(withChildren)
      .flatMap(({ id, tasks }) => (tasks.some(({ landed }) => landed) ? id : [])),
  }
  const renewed = new Set([...amendment.changedNodeIds, ...amendment.addedNodeIds])
  const spec = carryOver(run, proposed, renewed)
  const [unenforceable] = unenforceableCaps(spec)
  if (unenforceable) throw new Refusal("invalid_arguments", unenforceable.message)
  if (isSameJson(spec, run.spec)) return { events: [], effects: [], reply }

  const events: NewEvent[] = [
    ...(disturbed.length + renewed.size > 0 || changesAcceptance(run, spec) ? reopen(run) : []),
    ...invalidated.flatMap((node) =>
      node.state === "pending" ? [] : transition(node, "pending", { kind: "amend_invalidated" }),
    ),
    { type: "dag.definition.amended", ...amendment, spec },
    ...diagnostics
      .filter(({ nodeId }) => nodeId && renewed.has(nodeId))
      .map((diagnostic): NewEvent => ({ type: "dag.diagnostic.added", diagnostic })),
  ]
  return { events, effects: [], reply }
}

/** A node that is as it was stays the same object, which the journal need not hold again. */
function sharingNodes({ byId }: RunState, spec: Spec): Spec {
  const nodes = spec.plan.nodes.map((node) => {
    const before = byId.get(node.id)?.declared
    return before && isSameJson(before, node) ? before : node
  })
  return { ...spec, plan: { ...spec.plan, nodes } }
}

/** Whether a run whose nodes have all completed has to be accepted anew. */
function changesAcceptance({ counts, spec, accepted }: RunState, proposed: Spec): boolean {
  const termsOf = ({ plan }: Spec): unknown => [
    plan.finalChecks?.map(wordsOf),
    plan.finalJudgment,
    !accepted && plan.setup,
  ]
  return counts.completed === counts.total && !isSameJson(termsOf(spec), termsOf(proposed))
}

function compare(run: RunState, { plan: { nodes }, fingerprint }: Spec, graph: Graph): Amendment {
  const idsAt = (positions: number[]): NodeId[] => positions.map((position) => nodes[position]!.id)
  const existed = (id: NodeId): boolean => run.byId.has(id) && !run.byId.get(id)!.parent
  const renewed = nodes.flatMap((node, position) => {
    const before = run.byId.get(node.id)
    return before && !before.parent && isSameWork(before.declared, node) ? [] : position
  })
  return {
    previousFingerprint: run.spec.fingerprint,
    fingerprint,
    changedNodeIds: idsAt(renewed).filter(existed),
    addedNodeIds: idsAt(renewed).filter((id) => !existed(id)),
    removedNodeIds: run.graph.ids.filter((id) => !graph.positions.has(id)),
    invalidatedNodeIds: idsAt(withDescendants(graph, renewed)).filter(existed),
  }
}

/** A node that is unchanged keeps its skills as they were read, and a run its slots and budget unless the plan's change. */
function carryOver({ spec: before, byId }: RunState, proposed: Spec, renewed: Set<NodeId>): Spec {
  const texts = { ...before.skillTexts, ...proposed.skillTexts }
  const justRead = new Map(proposed.nodeSkills)
  const nodeSkills = proposed.plan.nodes.flatMap(({ id, skills }): Spec["nodeSkills"] => {
    const node = byId.get(id)
    const hashes = node && !renewed.has(id) && isSameJson(node.declared.skills, skills) ? node.skills : justRead.get(id)
    return hashes?.length ? [[id, [...hashes]]] : []
  })
  const skillTexts = Object.fromEntries(nodeSkills.flatMap(([, hashes]) => hashes.map((hash) => [hash, texts[hash]!])))
  const overrides = (["concurrency", "budgetMs", "budgetTokens", "budgetUsd"] as const).map(
    (name) => [name, proposed[name] ?? (proposed.plan[name] === before.plan[name] ? before[name] : undefined)] as const,
  )
  return { ...proposed, nodeSkills, skillTexts, ...Object.fromEntries(overrides) }
}
