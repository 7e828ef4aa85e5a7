import { format } from "node:util"
import { gist, type FunctionAgent, type NodeId, preview, type RunId, type TaskId } from "@omo-dag/core"
import { type Attempt, type Ending, failure, type Work } from "./driver.ts"

export interface AgentCall {
  runId: RunId
  nodeId: NodeId
  taskId: TaskId
  attempt: number
  prompt: string
  model?: string
  cwd: string
  /** In a fan-out: its item, as text. */
  item?: string
  /** A folder that holds `ID.txt` for each direct dependency, until the call ends. */
  inputs: string
  /** Aborts when the attempt is stopped or times out. */
  signal: AbortSignal
  /** Says what the agent is doing, and holds off its idle timeout. */
  activity: (text: string) => void
}

/** An agent that runs in the engine's process. What it returns is its output; anything but text becomes JSON. */
export type AgentFunction = (call: AgentCall) => string | void | Promise<string | void>

/** How long a function has to heed its signal before it is given up. */
const ABORT_GRACE_MS = 1000

export function driveFunction(agent: FunctionAgent, attempt: Attempt, run: AgentFunction | undefined): Work {
  if (!run) throw new Error(`the in-process agent "${agent.name}" does not exist in this process`)
  const { runId, nodeId, taskId, prompt, cwd } = attempt.launch
  // Made on demand: it costs more than all the rest of an attempt.
  let controller: AbortController | undefined
  let grace: NodeJS.Timeout | undefined
  const call: AgentCall = {
    runId,
    nodeId,
    taskId,
    attempt: attempt.launch.attempt,
    prompt,
    model: agent.model,
    cwd,
    item: attempt.launch.item,
    get inputs() {
      return attempt.inputs.path
    },
    get signal() {
      return (controller ??= new AbortController()).signal
    },
    activity: (text) => attempt.active(() => ({ activity: gist(text), turns: 0 })),
  }

  async function invoke(agentFunction: AgentFunction): Promise<Ending> {
    // The function may call the engine, so it does not run inside the call that starts it.
    await Promise.resolve()
    try {
      controller?.signal.throwIfAborted()
      const reply: unknown = await agentFunction(call)
      attempt.output(typeof reply === "string" ? reply : (JSON.stringify(reply) ?? ""))
      return { kind: "succeeded" }
    } catch (error) {
      const message = preview(format("%s", error instanceof Error ? error.message || error.name : error))
      return { ...failure("task_error", message), lastWords: [message] }
    } finally {
      clearTimeout(grace)
    }
  }

  let end: (ending: Ending) => void
  return {
    ended: new Promise((resolve, reject) => {
      end = resolve
      invoke(run).then(resolve, reject)
    }),
    stop() {
      grace = setTimeout(end, ABORT_GRACE_MS, failure("task_error", "ignored its abort signal"))
      controller ??= new AbortController()
      controller.abort()
    },
  }
}
