import type { Agent, Command } from "@omo-dag/core"
import { type Child, type ChildOptions, type Exit, spawnChild } from "../processes/child.ts"
import { type Attempt, type Ending, failure } from "./driver.ts"

type Streams = Pick<ChildOptions, "input" | "onStdout" | "onStderr">

export function spawnAgent(agent: Extract<Agent, Command>, { launch, host, inputs }: Attempt, streams: Streams): Child {
  const isAgent = launch.role !== "check"
  return spawnChild({
    ...streams,
    command: agent.command,
    args: agent.args,
    cwd: launch.cwd,
    env: {
      ...host.env(),
      // One that was inherited is an outer run's.
      DAG_MODEL: undefined,
      ...agent.env,
      DAG_RUN_ID: launch.runId,
      DAG_ITEM: launch.item,
      DAG_INPUTS: isAgent ? inputs.path : undefined,
      DAG_NODE_ID: isAgent ? launch.nodeId : undefined,
      DAG_ATTEMPT: isAgent ? String(launch.attempt) : undefined,
      ...(isAgent && agent.model !== undefined && { DAG_MODEL: agent.model }),
    },
    marker: launch.taskId,
    onSpawn: host.spawned && ((group) => host.spawned?.(launch, group)),
  })
}

export function exitFailure({ started, description }: Exit, lastWords: string): Ending & { kind: "failed" } {
  return failure(started ? "task_error" : "start_failed", lastWords ? `${description}: ${lastWords}` : description)
}
