import type { TaskId } from "../ids.ts"
import type { Agent } from "../launch.ts"
import { allJobs } from "./job.ts"
import { agentAt } from "./spec.ts"
import type { RunState } from "./state.ts"

/** An agent or a reviewer at work. */
export interface AgentLaunch {
  taskId: TaskId
  agent: string
  startedAt: string
}

export function agentLaunches(run: RunState): AgentLaunch[] {
  const tasks = [...run.running.values()].map((node) => node.tasks.at(-1)!)
  const orders = allJobs(run).flatMap(({ order }) => (order ? { ...order, taskId: order.id } : []))
  return [...tasks, ...orders].flatMap(({ taskId, agent, startedAt }) =>
    agent === undefined ? [] : { taskId, agent, startedAt },
  )
}

/** How many more launches an agent may have now, by its `concurrency` and its usage limit. */
export function roomFor(run: RunState, agent: Agent | undefined): number {
  if (!agent) return Infinity
  const phase = run.limits.get(agent.name)?.phase
  if (phase === "waiting") return 0
  const most = phase === "probing" ? 1 : agent.concurrency
  return most ? Math.max(0, most - agentLaunches(run).filter((launch) => launch.agent === agent.name).length) : Infinity
}

/** How many more of an agent's nodes may take a slot. A job that is on its way to a launch has a place already. */
export function roomInSlots(run: RunState, agent: Agent | undefined): number {
  const room = roomFor(run, agent)
  if (room === 0 || room === Infinity) return room
  const coming = [...run.jobs].filter(
    ([{ plan }, { launched }]) => !launched && agentAt(run.spec, plan.route)?.name === agent!.name,
  )
  return Math.max(0, room - coming.length)
}
