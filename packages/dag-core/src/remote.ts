import type { RunId } from "./ids.ts"
import type { Command, Launch, Message } from "./launch.ts"
import type { Allowance, Finding, RunnerListener } from "./ports.ts"
import type { Check, OperationResult, Order } from "./workspace.ts"

/** The queue of a worker, and of a node, that names none. */
export const DEFAULT_QUEUE = "default"

/** Where a run's attempts go. It is journalled, so it holds no credential. */
export interface TemporalOrigin {
  address: string
  namespace: string
  /** For the nodes that name none. */
  queue: string
  /** How long a worker may be silent before its attempts are lost. */
  heartbeatTimeoutMs: number
  /** In `worktree` mode. */
  remote?: GitRemote
}

/** The repository through which code travels between the owner and its workers. */
export interface GitRemote {
  /** What the owner's git calls it: the name of a remote, or else `url`. */
  name: string
  /** For workers, which have their own logins. */
  url: string
  /** The way from the top of the repository to where the run started: "", or "a/b/". */
  prefix: string
}

/** Where a launch or a check is, while it is in flight on Temporal. */
export interface Whereabouts {
  queue: string
  /** Absent until one has taken it. */
  worker?: string
  /** Set while it waits on a queue that has no worker. */
  unserved?: true
}

/** What the owner of a run on Temporal last knew. It lies in a file, for other processes and for the next owner. */
export interface Roster {
  /** Why the server cannot be reached. */
  unreachable?: string
  /** By task or order id. `lease` counts the times that its worker has had to take it up again. */
  errands: Record<string, Whereabouts & { lease: number }>
}

export const ROSTER_FILE = "roster.json"

/** What a worker needs to give an attempt a worktree. The remote has both commits. */
export interface Site {
  remote: GitRemote
  tip: string
  carry?: string
  setup: Command[]
}

/** What a worker is asked to do, and what it answers. */
export interface Assignments {
  /** In `worktree` mode, the attempt's work is on the remote by the time it is answered. */
  attempt: { request: { launch: Launch; site?: Site }; result: Exclude<Finding, { kind: "running" }> }
  /**
   * A review, or a check with the rest of its list, since one may need what another has built in the worktree. Those
   * `after` it run while all pass, and their results come `ahead` of their orders.
   */
  examination: {
    request: { remote: GitRemote; order: Order; before: Check[]; after: Check[] }
    result: { result: OperationResult; ahead: { check: Check; result: OperationResult }[] }
  }
}

export type AssignmentKind = keyof Assignments

export type Assignment<Kind extends AssignmentKind = AssignmentKind> = {
  [Each in Kind]: { kind: Each; runId: RunId } & Assignments[Each]["request"]
}[Kind]

export type AssignmentResult<Kind extends AssignmentKind = AssignmentKind> = Assignments[Kind]["result"]

/** What is left of a run's budget. Workers hold their agents to it once the run has no owner. */
export interface Budget extends Allowance {
  leftMs?: number
}

/** A worker's hold on one assignment. */
export interface Duty extends Omit<RunnerListener, "found"> {
  /** Holds the files that came with the assignment. Those of its launches and its conversation go back. */
  folder: string
  /** Aborted once the work has to stop. */
  stopped: AbortSignal
  /** Has the server record that the agent may be at work. If it resolves with false, no agent may start. */
  begin(): Promise<boolean>
  /** Delivers the messages that are sent to the agent. */
  listen(listener: (message: Message) => void): void
}
