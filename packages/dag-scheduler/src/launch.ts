import {
  agentOf,
  converses,
  currentTask,
  type Ground,
  type Launch,
  type NodeState,
  type RunState,
  taskIdOf,
} from "@omo-dag/core"
import type { Decision } from "./decision.ts"
import { briefingOf, conflictNote } from "./jobs/prompts.ts"

const AGENT_TIMEOUT_MS = 2 * 60 * 60_000
const AGENT_IDLE_TIMEOUT_MS = 30 * 60_000

/** `ground` is how a job found the directory that the agent is to run in. */
export function launch(run: RunState, node: NodeState, ground?: Ground): Decision {
  const { id: nodeId, plan } = node
  const taskId = taskIdOf(run.runId, run.launchCount + 1)
  const agent = agentOf(run.spec, plan)
  const earlier = currentTask(node)
  const briefing = ground && briefingOf(node, ground)
  // An agent that goes on with its conversation is not given its task again, only what is new.
  const isContinued = earlier !== undefined && converses(agent.driver)
  const news = isContinued && ground?.conflicts.length ? [{ id: 0, text: conflictNote(node.correction, ground) }] : []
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
    timeoutMs: plan.timeoutMs ?? (plan.run ? undefined : AGENT_TIMEOUT_MS),
    // Silence means trouble only where the driver streams activity.
    idleTimeoutMs: plan.idleTimeoutMs ?? (converses(agent.driver) ? AGENT_IDLE_TIMEOUT_MS : undefined),
  }
  return {
    events: [{ type: "dag.node.task-attached", nodeId, taskId, attempt: node.tasks.length + 1, driver: agent.driver }],
    effects: [{ type: "start", launch: order }],
  }
}

function effectivePrompt({ spec }: RunState, { plan, skills }: NodeState, briefing: string | undefined): string {
  if (plan.prompt === undefined) return ""
  const goal = spec.plan.goal?.trim()
  const task = goal ? `The goal of the whole plan: ${goal}\n\nYour task:\n${plan.prompt}` : plan.prompt
  if (skills.length === 0 && !briefing) return task
  return [...skills.map((hash) => spec.skillTexts[hash]), task, ...(briefing ? [briefing] : [])].join("\n\n")
}
