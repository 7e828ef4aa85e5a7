import type { NodeId } from "../ids.ts"
import type { Command } from "../launch.ts"
import type { Check } from "../workspace.ts"
import type { AgentConfig, CategoryConfig } from "./schema.ts"

export type Route =
  | { kind: "category"; category: string }
  | { kind: "agent"; agent: string; model?: string }
  | { kind: "command" }
  | { kind: "approval" }

export interface Judgment {
  criterion: string
  route: Route
}

/** A node with the plan's defaults applied. It has one of `prompt`, `run` and `approval`. */
export interface PlanNode {
  id: NodeId
  prompt?: string
  run?: Command
  approval?: string
  /** A list, or the path of one in an ancestor's output. */
  forEach?: unknown[] | string
  maxItems?: number
  /** A JSON Schema. */
  output?: object
  route: Route
  /** As written, repeats included. */
  dependsOn: NodeId[]
  label?: string
  taskSummary?: string
  description?: string
  skills?: string[]
  checks?: Check[]
  judgment?: Judgment
  attempts?: number
  writes?: string[]
  retries?: number
  timeoutMs?: number
  idleTimeoutMs?: number
  estimateMs?: number
  /** Which workers take it, in a run on Temporal. */
  queue?: string
}

export interface Routing {
  agents?: Record<string, AgentConfig>
  categories?: Record<string, CategoryConfig>
}

/** A plan that compiled. It is plain JSON, and is journalled as it stands. Defaults and empty lists are left out. */
export interface Plan extends Routing {
  key: string
  name: string
  goal?: string
  concurrency?: number
  /** How long the run may be active, in all. */
  budgetMs?: number
  budgetTokens?: number
  budgetUsd?: number
  workspace?: "worktree"
  onFailure?: "stop"
  setup?: Command[]
  protect?: string[]
  commitsAllowed?: false
  finalChecks?: Check[]
  finalJudgment?: Judgment
  nodes: PlanNode[]
}

export function routeKey(route: Route): string {
  if (route.kind === "category") return `category:${route.category}`
  return route.kind === "agent" ? `agent:${route.agent}${route.model ? `\n${route.model}` : ""}` : route.kind
}
