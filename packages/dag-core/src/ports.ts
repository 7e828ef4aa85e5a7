import type { TaskId } from "./ids.ts"
import type { Activity, Launch, Message, Outcome, Output, Spending } from "./launch.ts"

/** What a runner knows of a launch. */
export type Finding =
  | { kind: "running" }
  | { kind: "ended"; outcome: Outcome }
  /** There is no stamp, so it never began and never will. `withdrawn` if that is because it was called back in time. */
  | { kind: "unlaunched"; withdrawn?: true }
  /** It began, left no outcome, and none of its processes remain; or else it was on a `worker` that fell silent. */
  | { kind: "gone"; worker?: string }

export interface RunnerListener {
  found(taskId: TaskId, finding: Finding): void
  activity(activity: Activity): void
  /** All that a launch has used so far, told when it is about to use more. */
  spent?(taskId: TaskId, spending: Spending): void
}

/** What is left of a run's tokens and dollars, once `counted` is taken off for each launch in flight. */
export interface Allowance {
  left: Partial<Spending>
  counted: [TaskId, Spending][]
}

/**
 * Carries the attempts of one run. No method blocks or throws: every answer goes to the runner's listener.
 * `start` and `attach` each lead, sooner or later, to one finding other than `running`.
 */
export interface Runner {
  /** Idempotent by task id. */
  start(launch: Launch): void
  /** Asks after a launch that an earlier owner made, and follows it if it is still running. */
  attach(taskId: TaskId): void
  /** Idempotent by message id. A message that comes too late is left out of the outcome's `heard`. */
  send(taskId: TaskId, message: Message): void
  stop(taskId: TaskId): void
  /** For a runner whose agents outlive the owner. It holds them to the last allowance that it was given. */
  allow?(allowance: Allowance): void
}

/** An append-only log. Appends made during a sync share the next one. After one failure, all appends fail. */
export interface Journal<Entry> {
  /** Resolves once the entries are on disk. They survive a crash all together or not at all. */
  append(entries: Entry[]): Promise<void>
  close(): Promise<void>
}

/** The files of one run's attempts. */
export interface Results {
  open(taskId: TaskId): ResultWriter
  /** Where a driver keeps a file of its own, such as a conversation. The folder exists. */
  pathOf(taskId: TaskId, extension: string): string
}

/** Streams one attempt to disk. No file is made until it is needed. Writes throw if the disk fails. */
export interface ResultWriter {
  output(chunk: string | Uint8Array): void
  transcript(chunk: string | Uint8Array): void
  /** Shows other processes that the attempt is active, though it has nothing to write. */
  touch(): void
  /** Makes the output durable and closes the files. */
  seal(): Promise<Output>
}

/** One end of a private connection between two of our processes. */
export interface Channel<Incoming, Outgoing> {
  /** Does nothing once the channel has closed. */
  send(message: Outgoing): void
  /** Starts delivery. */
  receive(listener: (message: Incoming) => void): void
  /** Delivers nothing more, flushes what was sent, and closes. */
  close(): void
  /** Resolves when either end has closed or died. */
  closed: Promise<void>
}

export interface Clock {
  nowMs(): number
  /** Returns a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void
  /** Resolves once the callbacks that are due now have run. */
  turn(): Promise<void>
}
