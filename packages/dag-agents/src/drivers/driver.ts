import type { Activity, ExitReport, FailureCode, Launch, Message, Results, RunStats } from "@omo-dag/core"
import type { Group } from "../processes/tree.ts"
import type { Complaint } from "../limits/usage-limit.ts"
import type { PiHost } from "./pi-session.ts"

export type Environment = Record<string, string | undefined>

export type Progress = Pick<Activity, "activity" | "currentTool" | "lastAssistantLine" | "turns" | "toolCalls">

export type Usage = Omit<RunStats, "runtime_ms">

/** What the process that runs attempts gives them. */
export interface Host {
  results: Results
  env(): Environment
  piHost?: PiHost
  /** Told of each attempt's process group as soon as it exists. */
  spawned?(launch: Launch, group: Group): void
}

/** A driver's view of its attempt. No method throws. */
export interface Attempt {
  readonly launch: Launch
  readonly host: Host
  /** Asking for its path makes the folder, and throws if the disk fails. */
  readonly inputs: { readonly path: string }
  output(chunk: string | Uint8Array): void
  transcript(chunk: string | Uint8Array): void
  /** The agent showed life. `describe` is called only when a listener is due to hear of it. */
  active(describe: () => Progress): void
  /** All that the agent has used so far. Told once a model has answered and the agent goes on, since a budget may stop it. */
  used(usage: Usage): void
  /** The agent has done its work and is only leaving, so a stop no longer overrules it. */
  concluded(): void
}

/** The agent's own account of its end. A stop or a timeout overrules it. */
export type Ending = { usage?: Usage; exit?: ExitReport } & (
  | { kind: "succeeded"; heard?: number[] }
  | ({ kind: "failed"; code: FailureCode } & Complaint)
)

/** An agent at work. A driver is a function that returns one, or throws if the agent cannot start. */
export interface Work {
  /** Settles once nothing of the agent is left running. */
  ended: Promise<Ending>
  /** Called once at most. */
  stop(): void
  send?(message: Message): void
}

export function failure(code: FailureCode, message: string): Ending & { kind: "failed" } {
  return { kind: "failed", code, message }
}

/** An agent's process may send anything in place of a text. */
export function asText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined
}

/** Or in place of a count, where one such as NaN would switch a budget off. */
export function asAmount(value: unknown): number | undefined {
  return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : undefined
}

export const CONTINUE = "You were interrupted. Continue the task from where you left off."

/** What a launch says first. An agent that has its task already is told only what is new. */
export function openingOf({ prompt, messages }: Launch, hasTask: boolean): string {
  const texts = messages.map(({ text }) => text)
  return hasTask ? texts.join("\n\n") || CONTINUE : [prompt, ...texts].join("\n\n")
}
