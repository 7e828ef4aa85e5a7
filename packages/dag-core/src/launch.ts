import type { NodeId, RunId, TaskId } from "./ids.ts"

export interface Command {
  command: string
  args: string[]
}

/** An agent as resolved when the run started. A `run` node is a command agent with an empty prompt. */
export type Agent = FunctionAgent | CommandAgent | PiAgent | AcpAgent | GatherAgent

interface AgentBase {
  name: string
  model?: string
  instructions?: string
  /** How many of its launches, reviews included, one run may have at a time. */
  concurrency?: number
}

export interface FunctionAgent extends AgentBase {
  driver: "function"
}

export interface CommandAgent extends AgentBase, Command {
  driver: "command"
  env?: Record<string, string>
}

export interface PiAgent extends AgentBase, Command {
  driver: "pi"
  env?: Record<string, string>
  tools?: string[]
  /** It runs in the host, through Pi's SDK, and so has no use for its command. */
  inProcess?: true
}

export interface AcpAgent extends AgentBase, Command {
  driver: "acp"
  env?: Record<string, string>
  /** Which of its requests are granted. Default: `directory`. */
  permissions?: "directory" | "all"
  /** What its preset is known not to report in full. */
  unreported?: (keyof Spending)[]
}

/** A finished launch, as far as it passes data on. `json` is its reply's, if that was held to a schema. */
export interface Source {
  nodeId: NodeId
  taskId: TaskId
  output?: Output
  json?: string
}

/** Stands for a fan-out's parent, whose only work is to join its children's outputs. */
export interface GatherAgent extends AgentBase {
  driver: "gather"
  parts: Source[]
}

export type Driver = Agent["driver"]

/** Whether the driver keeps a conversation, which can be steered, revived and continued. */
export function converses(driver: Driver): boolean {
  return driver === "pi" || driver === "acp"
}

/** Whether an agent, or a launch of one, runs in the owner's process and dies with it. */
export function isInProcess({ driver, inProcess }: { driver: Driver; inProcess?: true }): boolean {
  return driver === "function" || driver === "gather" || inProcess === true
}

/** Whether an agent says how much it has used of what a budget counts. */
export function reports(agent: Agent, unit: keyof Spending): boolean {
  switch (agent.driver) {
    case "acp":
      // One that turns out to report nothing pauses its run.
      return !agent.unreported?.includes(unit)
    case "gather":
    case "pi":
      return true
    case "command":
    case "function":
      return false
  }
}

/** A `run` node, a check and `setup` have no prompt. */
export function isAgentLaunch({ prompt }: Launch): boolean {
  return prompt !== ""
}

/** Text that a person sent to an agent. Its id makes delivery idempotent. */
export interface Message {
  id: number
  text: string
}

/** All that a runner needs to start one attempt. */
export interface Launch {
  taskId: TaskId
  runId: RunId
  nodeId: NodeId
  /** From 1; it counts only launches that use an attempt or a retry. */
  attempt: number
  cwd: string
  agent: Agent
  prompt: string
  /** The launch that began this conversation: `taskId` itself, unless an earlier one is continued. */
  conversation: TaskId
  messages: Message[]
  /** Its direct dependencies, for `DAG_INPUTS`. */
  inputs?: Source[]
  /** `DAG_ITEM`, in a fan-out. */
  item?: string
  timeoutMs?: number
  idleTimeoutMs?: number
  /** What was left of the run's time. After that the agent is stopped, even if the run has no owner. */
  budgetMs?: number
  /** Set if it is not a node's attempt; its outcome then has `exit`. A check or setup command is told of no node. */
  role?: "check" | "review"
}

export interface RunStats {
  runtime_ms: number
  turns: number
  tool_calls: number
  input_tokens?: number
  output_tokens?: number
  cache_read_tokens?: number
  cache_write_tokens?: number
  total_tokens?: number
  cost_usd?: number
}

export function addStats(a: RunStats | undefined, b: RunStats | undefined): RunStats | undefined {
  if (!a || !b) return a ?? b
  const sum = { ...a }
  for (const name of Object.keys(b) as (keyof RunStats)[]) sum[name] = (a[name] ?? 0) + (b[name] ?? 0)
  return sum
}

export interface Spending {
  tokens: number
  usd: number
}

/** A provider's word that an agent has to wait. */
export interface UsageLimit {
  message: string
  /** Absent if it named no time that can be read. */
  resetAt?: string
}

export interface Output {
  /** The whole output or, if `inFile`, its start. */
  text: string
  bytes: number
  inFile?: true
}

export type FailureCode = "start_failed" | "task_error" | "task_lost" | "setup_failed" | "git_failed"

/** How a check or a reviewer left off. The streams are their head and tail. */
export interface ExitReport {
  /** Null if it did not exit by itself. */
  code: number | null
  stdout: string
  stderr: string
}

/** How an attempt ended. It exists only once the attempt's processes are gone and its output is on disk. */
export type Outcome = { output?: Output; runStats?: RunStats; exit?: ExitReport } & (
  | { kind: "succeeded"; /** Ids of the messages that the agent took. */ heard?: number[] }
  | { kind: "failed"; code: FailureCode; message: string; limit?: UsageLimit }
  | { kind: "stopped" }
)

/** What an agent is doing now. It is never sequenced or stored. */
export interface Activity {
  schemaVersion: 1
  runId: RunId
  nodeId: NodeId
  taskId: TaskId
  at: string
  activity: string
  currentTool?: string
  lastAssistantLine?: string
  turns: number
  toolCalls?: number
}
