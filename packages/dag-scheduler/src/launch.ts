import {
  type Agent,
  agentOf,
  budgetLeftMs,
  converses,
  currentTask,
  dependenciesOf,
  type Ground,
  isInProcess,
  itemOf,
  type Launch,
  type NodeState,
  type RunState,
  type Source,
  taskIdOf,
} from "@omo-dag/core"
import type { Decision } from "./decision.ts"
import { briefingOf, conflictNote } from "./jobs/prompts.ts"

const AGENT_TIMEOUT_MS = 2 * 60 * 60_000
const AGENT_IDLE_TIMEOUT_MS = 30 * 60_000

/** `ground` is how a job found the directory that the agent is to run in. */
export function launch(run: RunState, node: NodeState, at: string, ground?: Ground): Decision {
  const { id: nodeId, plan } = node
  const taskId = taskIdOf(run.runId, run.launchCount + 1)
  const agent: Agent = node.children
    ? { driver: "gather", name: "gather", parts: node.children.map(sourceOf) }
    : agentOf(run.spec, plan)
  const earlier = currentTask(node)
  const briefing = ground ? briefingOf(run, node, ground) : node.correction?.feedback
  // An agent that goes on with its conversation is not given its task again, only what is new.
  const isContinued = earlier !== undefined && converses(agent.driver)
  const news = isContinued && ground?.conflicts.length ? [{ id: 0, text: conflictNote(node.correction, ground) }] : []
  const budgetMs = plan.prompt === undefined ? Infinity : budgetLeftMs(run, at)
  const order: Launch = {
    taskId,
    runId: run.runId,
    nodeId,
    attempt: node.execAttempt + 1,
    cwd: ground?.cwd ?? run.origin.cwd,
    agent,
    prompt: effectivePrompt(run, node, briefing),
    conversation: earlier?.conversation ?? taskId,
    messages: [...news, ...node.inbox],
    inputs: dependenciesOf(run, node).map(sourceOf),
    item: itemOf(node),
    timeoutMs: plan.timeoutMs ?? (plan.run ? undefined : AGENT_TIMEOUT_MS),
    // Silence means trouble only where the driver streams activity.
    idleTimeoutMs: plan.idleTimeoutMs ?? (converses(agent.driver) ? AGENT_IDLE_TIMEOUT_MS : undefined),
    ...(budgetMs < Infinity && { budgetMs }),
  }
  const where = { driver: agent.driver, ...(isInProcess(agent) && { inProcess: true as const }) }
  return {
    events: [{ type: "dag.node.task-attached", nodeId, taskId, attempt: node.tasks.length + 1, ...where }],
    effects: [{ type: "start", launch: order }],
  }
}

function sourceOf(node: NodeState): Source {
  const { taskId, output, json } = currentTask(node)!
  return { nodeId: node.id, taskId, output, json }
}

function effectivePrompt({ spec }: RunState, { plan, skills }: NodeState, briefing: string | undefined): string {
  if (plan.prompt === undefined) return ""
  const goal = spec.plan.goal?.trim()
  const shape = plan.output ? `\n\nReply with JSON that satisfies this JSON Schema: ${JSON.stringify(plan.output)}` : ""
  const task = (goal ? `The goal of the whole plan: ${goal}\n\nYour task:\n${plan.prompt}` : plan.prompt) + shape
  if (skills.length === 0 && !briefing) return task
  return [...skills.map((hash) => spec.skillTexts[hash]), task, ...(briefing ? [briefing] : [])].join("\n\n")
}
