import type { NodeId } from "../ids.ts"
import type { Agent } from "../launch.ts"
import type { PlanLimits } from "../plan/compile.ts"
import { type Plan, type PlanNode, type Route, routeKey } from "../plan/plan.ts"
import type { TemporalOrigin } from "../remote.ts"
import type { Identity } from "../workspace.ts"

const DEFAULT_CONCURRENCY = 8

/** A plan with all that was looked up for it, so that any process can own its run from the journal alone. */
export interface Spec {
  plan: Plan
  fingerprint: string
  /** They hold for what templates and lists make, too. */
  limits?: PlanLimits
  /** By route key. */
  agents: Record<string, Agent>
  /** Each skill's text as it was read, by its hash. */
  skillTexts: Record<string, string>
  /** The hashes of each node's skills. */
  nodeSkills: [NodeId, string[]][]
  /** Overrides the plan's `concurrency`. */
  concurrency?: number
  /** These override the plan's budget. */
  budgetMs?: number
  budgetTokens?: number
  budgetUsd?: number
  /** The Auto DAG request that the plan was made from. It is kept for its tools, and brings the rules of auto-dag.ts. */
  autoDag?: object
}

/** Where and for whom a run was started. No amendment changes it. */
export interface Origin {
  cwd: string
  /** The git top level, else `cwd`. */
  project: string
  /** `HEAD` at the start, if the plan needs git. */
  base?: string
  /** The workspace at the start of an Auto DAG request. */
  identity?: Identity
  /** The result branch, in `worktree` mode. */
  branch?: string
  /** Set if its attempts run on workers. */
  temporal?: TemporalOrigin
  parentSessionId: string
  rootSessionId: string
}

export function concurrencyOf(spec: Spec): number {
  return spec.concurrency ?? spec.plan.concurrency ?? DEFAULT_CONCURRENCY
}

/** Undefined for a route that no agent takes. */
export function agentAt(spec: Spec, route: Route | undefined): Agent | undefined {
  return route && spec.agents[routeKey(route)]
}

export function agentOf(spec: Spec, { run, route }: PlanNode): Agent {
  return run ? { driver: "command", name: "run", ...run } : spec.agents[routeKey(route)]!
}
