import type { PiAgent } from "@omo-dag/core"
import type { Ending, Environment } from "./driver.ts"
import type { PiEvent } from "./pi-events.ts"

/** One open conversation of Pi's, in a process of its own or in the host's. */
export interface PiSession {
  /** Starts a run, or steers the one under way. Resolves once Pi has taken the text, or with its reason not to. */
  prompt(text: string): Promise<string | undefined>
  state(): Promise<{ isStreaming?: boolean; pendingMessageCount?: number }>
  /** Whether the saved conversation holds a message of the user's. */
  hasBegun(): Promise<boolean>
  /** Stops whatever is under way. Resolves once nothing of it is left running. */
  stop(): Promise<void>
}

/** A session, with the ways in which it can end. */
export interface PiLink extends PiSession {
  /** Resolves if Pi goes, or is stopped, before it has settled. */
  lost: Promise<Ending>
  /** Lets a Pi that has done its work leave by itself. */
  finish(): Promise<void>
}

export interface PiSessionRequest extends Pick<PiAgent, "model" | "tools" | "instructions"> {
  cwd: string
  /** What its shell commands get on top of the host's environment. A variable that is undefined is taken out. */
  env: Environment
  /** Continued if it exists. */
  sessionFile: string
  onEvent: (event: PiEvent) => void
}

/** How a host lends the engine its own Pi. It rejects if the session cannot be opened. */
export type PiHost = (request: PiSessionRequest) => Promise<PiSession>
