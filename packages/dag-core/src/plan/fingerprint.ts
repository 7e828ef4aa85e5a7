import { createHash } from "node:crypto"
import { stringify as sortedJson } from "safe-stable-stringify"
import { compareIds } from "../ids.ts"
import type { Plan, PlanNode } from "./plan.ts"

const SCHEDULER = {
  waveAdmission: "dependency-frontier",
  failurePolicy: "continue-independent",
  dependencyData: "filesystem-only",
}

/** Identifies the work that a plan asks for. Slots, estimates and timeouts say only how to go about it. */
export function fingerprintOf({ name, goal, agents, categories, nodes }: Plan): string {
  const sorted = nodes.toSorted((a, b) => compareIds(a.id, b.id)).map(workOf)
  const json = sortedJson({ name, scheduler: SCHEDULER, nodes: sorted, goal, agents, categories })
  return createHash("sha256").update(json!).digest("hex")
}

export function isSameWork(a: PlanNode, b: PlanNode): boolean {
  return sortedJson(workOf(a)) === sortedJson(workOf(b))
}

export function isSameJson(a: unknown, b: unknown): boolean {
  return sortedJson(a) === sortedJson(b)
}

function workOf({ id, label, dependsOn, prompt, run, route, taskSummary, description, retries }: PlanNode): object {
  return {
    childName: id,
    dependsOn: dependsOn.toSorted(),
    description,
    label: label ?? id,
    nodeId: id,
    prompt,
    retries,
    route,
    run,
    taskSummary,
  }
}
