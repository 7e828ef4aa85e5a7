import { createHash } from "node:crypto"
import { stringify as sortedJson } from "safe-stable-stringify"
import { compareIds } from "../ids.ts"
import type { Check } from "../workspace.ts"
import type { Plan, PlanNode } from "./plan.ts"

const SCHEDULER = {
  waveAdmission: "dependency-frontier",
  failurePolicy: "continue-independent",
  dependencyData: "filesystem-only",
}

const NODES_AT_A_TIME = 64

/** Identifies the work that a plan asks for. Slots, budgets, estimates and timeouts say only how to go about it. */
export function fingerprintOf(plan: Plan): string {
  const { key: _key, concurrency: _concurrency, budgetMs: _budgetMs, nodes, finalChecks, ...rest } = plan
  const frame = withSortedKeys({
    ...rest,
    ...untuned(plan),
    scheduler: SCHEDULER,
    nodes: [],
    finalChecks: finalChecks?.map(untimed),
  })
  // The hash is of the frame with the nodes in it. They go in a few at a time, since that text would be huge.
  const upToNodes = Object.fromEntries(Object.entries(frame!).filter(([name]) => name <= "nodes"))
  const opening = JSON.stringify(upToNodes).slice(0, -"]}".length)
  const hash = createHash("sha256").update(opening)
  const sorted = nodes.toSorted((a, b) => compareIds(a.id, b.id))
  for (let at = 0; at < sorted.length; at += NODES_AT_A_TIME) {
    const list = JSON.stringify(sorted.slice(at, at + NODES_AT_A_TIME).map(workOf))
    hash.update(at > 0 ? "," : "").update(list.slice(1, -1))
  }
  return hash.update(JSON.stringify(frame).slice(opening.length)).digest("hex")
}

export function isSameWork(a: PlanNode, b: PlanNode): boolean {
  return a === b || isSameJson(workOf(a), workOf(b))
}

/** The order of fields does not count, and one that is undefined is absent. */
export function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false
  if (Array.isArray(a) || Array.isArray(b))
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((it, at) => isSameJson(it, b[at]))
  // Plain loops, since an amendment asks this of every node.
  for (const name in a) if (!isSameJson(fieldOf(a, name), fieldOf(b, name))) return false
  for (const name in b) if (!Object.hasOwn(a, name) && fieldOf(b, name) !== undefined) return false
  return true
}

function fieldOf(value: object, name: string): unknown {
  return Object.hasOwn(value, name) ? value[name as never] : undefined
}

/** An agent that is named only for its `concurrency` is as good as not named. */
function untuned({ agents }: Plan): Partial<Plan> {
  const all = Object.entries(agents ?? {})
  const kept = all.flatMap(([name, { concurrency, ...agent }]) =>
    concurrency && isSameJson(agent, {}) ? [] : [[name, agent] as const],
  )
  const isEmptied = all.length > 0 && kept.length === 0
  return {
    agents: agents && !isEmptied ? Object.fromEntries(kept) : undefined,
    budgetTokens: undefined,
    budgetUsd: undefined,
  }
}

function untimed({ timeoutMs: _timeoutMs, ...check }: Check): Check {
  return check
}

function withSortedKeys(value: object | string | undefined): object | undefined {
  return value === undefined ? undefined : (JSON.parse(sortedJson(value)!) as object)
}

/** Its keys stand in sorted order, since sorting them for each node would cost more than all the rest. */
function workOf(node: PlanNode): object {
  const { id, label, dependsOn, prompt, run, route, taskSummary, description, retries } = node
  return {
    approval: node.approval,
    attempts: node.attempts,
    checks: withSortedKeys(node.checks?.map(untimed)),
    childName: id,
    dependsOn: dependsOn.length > 1 ? dependsOn.toSorted() : dependsOn,
    description,
    forEach: withSortedKeys(node.forEach),
    judgment: withSortedKeys(node.judgment),
    label: label ?? id,
    nodeId: id,
    output: withSortedKeys(node.output),
    prompt,
    retries,
    route:
      route.kind === "agent"
        ? { agent: route.agent, kind: route.kind, model: route.model }
        : route.kind === "category"
          ? { category: route.category, kind: route.kind }
          : route,
    run: run && { args: run.args, command: run.command },
    taskSummary,
    writes: node.writes,
  }
}
