import { agentOf, converses, currentTask, type Launch, type NodeState, type RunState, taskIdOf } from "@omo-dag/core"
import { type Decision, transition } from "./decision.ts"

const AGENT_TIMEOUT_MS = 2 * 60 * 60_000
const AGENT_IDLE_TIMEOUT_MS = 30 * 60_000

export function launch(run: RunState, node: NodeState): Decision {
  const { id: nodeId, plan } = node
  const taskId = taskIdOf(run.runId, run.launchCount + 1)
  const agent = agentOf(run.spec, plan)
  const order: Launch = {
    taskId,
    runId: run.runId,
    nodeId,
    attempt: node.execAttempt + 1,
    cwd: run.origin.cwd,
    agent,
    prompt: effectivePrompt(run, node),
    conversation: currentTask(node)?.conversation ?? taskId,
    messages: [...node.inbox],
    timeoutMs: plan.timeoutMs ?? (plan.run ? undefined : AGENT_TIMEOUT_MS),
    // Silence means trouble only where the driver streams activity.
    idleTimeoutMs: plan.idleTimeoutMs ?? (converses(agent.driver) ? AGENT_IDLE_TIMEOUT_MS : undefined),
  }
  return {
    events: [
      { type: "dag.node.task-attached", nodeId, taskId, attempt: node.tasks.length + 1, driver: agent.driver },
      transition(node, "running", { kind: "started" }),
    ],
    effects: [{ type: "start", launch: order }],
  }
}

function effectivePrompt({ spec }: RunState, { plan, skills }: NodeState): string {
  if (plan.prompt === undefined) return ""
  const goal = spec.plan.goal?.trim()
  const task = goal ? `The goal of the whole plan: ${goal}\n\nYour task:\n${plan.prompt}` : plan.prompt
  return skills.length === 0 ? task : [...skills.map((hash) => spec.skillTexts[hash]), task].join("\n\n")
}
