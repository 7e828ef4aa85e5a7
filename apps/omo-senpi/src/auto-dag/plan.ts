import type { PlanDefinition } from "@omo-dag/engine"
import type { HostContext, PiSdk } from "../host.ts"
import type { Casting, Check, Judgment, Request, Task } from "./inputs.ts"
import { modelOf, readRoles, type Role } from "./roles.ts"

const BUILT_IN_ROLES = ["implementer", "reviewer", "scout"]

type Agents = Record<string, NonNullable<PlanDefinition["agents"]>[string]>

export function keyOf(requestId: string): string {
  return `auto-dag:${requestId}`
}

/** The engine adds what only it knows to each worker's prompt: its dependencies' outputs and the identity. */
export function planOf(request: Request, sdk: PiSdk, ctx: HostContext): PlanDefinition {
  const roles = readRoles(sdk)
  const agents: Agents = {}
  const categories: Record<string, { agent: string; model?: string }> = {}

  // A node names only its category. So when a replacement finds other models, finished tasks are not redone.
  function cast({ role: name, modelClass }: Casting): { category: string } {
    const role = roles.get(name)
    if (!role && !BUILT_IN_ROLES.includes(name)) {
      const known = [...new Set([...BUILT_IN_ROLES, ...roles.keys()])].join(", ")
      throw new Error(`There is no Role ${JSON.stringify(name)}. There are: ${known}.`)
    }
    const [category, agent] = [`${name}/${modelClass}`, role ? `role:${name}` : name]
    if (role) agents[agent] = agentOf(role)
    categories[category] ??= { agent, model: modelOf(sdk, ctx, modelClass) }
    return { category }
  }
  const judged = (judgment?: Judgment): { criterion: string; category: string } | undefined =>
    judgment && { criterion: judgment.criterion, ...cast(judgment) }

  const { id, goal, commitsAllowed, budgetMs, tasks, finalChecks, finalJudgment } = request
  return {
    key: keyOf(id),
    name: id,
    goal,
    commitsAllowed,
    budget: { time: `${budgetMs}ms` },
    concurrency: 1,
    onFailure: "stop",
    nodes: tasks.map((task) => ({
      id: task.id,
      dependsOn: task.dependsOn,
      prompt: promptOf(task, commitsAllowed),
      ...cast(task),
      load_skills: roles.get(task.role)?.skills ?? undefined,
      checks: task.checks.map((check): Check & { once: true } => ({ ...check, once: true })),
      judgment: judged(task.judgment),
    })),
    finalChecks,
    finalJudgment: judged(finalJudgment),
    agents,
    categories,
  }
}

function agentOf({ instructions, tools, extensions }: Role): Agents[string] {
  const args = (extensions ?? []).flatMap((extension) => ["--extension", extension])
  // Only a process of its own can load extensions.
  return { driver: "pi", instructions, tools: tools ?? undefined, args, ...(args[0] && { executionMode: "process" }) }
}

function promptOf({ requirements, deliverable }: Task, commitsAllowed: boolean): string {
  const policy = commitsAllowed ? "You may commit, on the current branch." : "Do not commit."
  return `${requirements}\n\nDeliverable:\n${deliverable}\n\n${policy} Do not switch branches.`
}
