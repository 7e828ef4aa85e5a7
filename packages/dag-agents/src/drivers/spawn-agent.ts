import type { Agent, Command } from "@omo-dag/core"
import { type Child, type ChildOptions, type Exit, spawnChild } from "../processes/child.ts"
import { type Attempt, type Ending, type Environment, failure } from "./driver.ts"

type Streams = Pick<ChildOptions, "input" | "onStdout" | "onStderr">

export function spawnAgent(agent: Extract<Agent, Command>, attempt: Attempt, streams: Streams): Child {
  const { launch, host } = attempt
  return spawnChild({
    ...streams,
    command: agent.command,
    args: agent.args,
    cwd: launch.cwd,
    env: { ...host.env(), ...variablesOf(agent, attempt) },
    marker: launch.taskId,
    onSpawn: host.spawned && ((group) => host.spawned?.(launch, group)),
  })
}

/** What an attempt adds to the environment. Those that are undefined are taken out, since they are an outer run's. */
export function variablesOf(agent: Extract<Agent, Command>, { launch, inputs }: Attempt): Environment {
  const isAgent = launch.role !== "check"
  return {
    DAG_MODEL: undefined,
    ...agent.env,
    DAG_RUN_ID: launch.runId,
    DAG_ITEM: launch.item,
    DAG_INPUTS: isAgent ? inputs.path : undefined,
    DAG_NODE_ID: isAgent ? launch.nodeId : undefined,
    DAG_ATTEMPT: isAgent ? String(launch.attempt) : undefined,
    ...(isAgent && agent.model !== undefined && { DAG_MODEL: agent.model }),
  }
}

export function exitFailure({ started, description }: Exit, lastWords: string): Ending & { kind: "failed" } {
  return failure(started ? "task_error" : "start_failed", lastWords ? `${description}: ${lastWords}` : description)
}
