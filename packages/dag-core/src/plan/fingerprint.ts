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

/** Identifies the work that a plan asks for. Slots, budgets, estimates and timeouts say only how to go about it. */
export function fingerprintOf(plan: Plan): string {
  const { key: _key, concurrency: _concurrency, budgetMs: _budgetMs, nodes, finalChecks, ...rest } = plan
  const sorted = nodes.toSorted((a, b) => compareIds(a.id, b.id)).map(workOf)
  const json = sortedJson({ ...rest, scheduler: SCHEDULER, nodes: sorted, finalChecks: finalChecks?.map(untimed) })
  return createHash("sha256").update(json!).digest("hex")
}

export function isSameWork(a: PlanNode, b: PlanNode): boolean {
  return sortedJson(workOf(a)) === sortedJson(workOf(b))
}

export function isSameJson(a: unknown, b: unknown): boolean {
  return sortedJson(a) === sortedJson(b)
}

function untimed({ timeoutMs: _timeoutMs, ...check }: Check): Check {
  return check
}

function workOf(node: PlanNode): object {
  const { id, label, dependsOn, prompt, run, route, taskSummary, description, retries } = node
  return {
    approval: node.approval,
    attempts: node.attempts,
    checks: node.checks?.map(untimed),
    childName: id,
    dependsOn: dependsOn.toSorted(),
    description,
    forEach: node.forEach,
    judgment: node.judgment,
    label: label ?? id,
    nodeId: id,
    output: node.output,
    prompt,
    retries,
    route,
    run,
    taskSummary,
    writes: node.writes,
  }
}
