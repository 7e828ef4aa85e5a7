import type { NodeId, TaskId } from "./ids.ts"
import type { Agent, Command, RunStats, UsageLimit } from "./launch.ts"

/** Exactly what a checkout holds. Staging changes `index` and not `tree`; undoing an edit restores it. */
export interface Identity {
  /** The symbolic ref, or "" for a detached HEAD. */
  branch: string
  head: string
  /** The tree of the real index. */
  index: string
  /** The tree of all tracked content, and all untracked content that is not ignored. */
  tree: string
}

export function isSameIdentity(a: Identity, b: Identity): boolean {
  return a.branch === b.branch && a.head === b.head && a.index === b.index && a.tree === b.tree
}

export interface Check extends Command {
  timeoutMs?: number
  /** Not run again on the final tree. */
  once?: boolean
  /** `DAG_ITEM`, for a check of a fan-out's child. */
  item?: string
}

/** A worktree of the run's pools. Agents and reviewers work in the one, and only `setup` and checks in the other. */
export type WorktreeName = `${"agent" | "check"}-${number}`

/** The commit on which a check or a reviewer runs in `worktree` mode, and the worktree that is moved to it. */
export interface Seat {
  worktree: WorktreeName
  commit: string
}

/** Files that a node changed, though it may not, and the tree from before it did. */
export interface Trespass {
  tree: string
  files: string[]
}

/** What a node may change. Globs are relative to the folder where the run started. */
export interface Bounds {
  writes?: string[]
  protect?: string[]
}

/** How an attempt's launch found its directory. */
export interface Ground {
  /** Where the agent is to run. */
  cwd: string
  identity: Identity
  /** Files with conflicts between the carried work and the tip. Those of text hold markers. */
  conflicts: string[]
  /** The tree without what `setup` added or changed, if it did. `capture` needs it. */
  beforeSetup?: string
  /** On Temporal, where the worktree is made only once a worker takes the attempt: the work to merge in then. */
  carry?: string
}

/** What an attempt left. */
export interface Work {
  /** The directory as the agent left it. */
  identity: Identity
  /** The trees between which its change lies. In `worktree` mode that includes the work that it carried on. */
  from: string
  to: string
  /** In `worktree` mode: one commit of `to` on the tip that it started from, and the ref that keeps it. */
  commit?: string
  ref?: string
  trespass?: Trespass
  /** Those of the conflicts that it was given which still hold markers. */
  unresolved: string[]
  /** Those that had none, and which it left as the tip has them: its own side of them would be lost. */
  dropped?: string[]
  /** In `worktree` mode: the first of the files that it changes. */
  files?: string[]
}

/** What one check or reviewer did. The streams are their head and tail. */
export interface Observation {
  before: Identity
  after: Identity
  /** The first few files that differ between the two. */
  changed: string[]
  /** Null if it did not exit by itself. A reviewer that replied has 0, and its reply is `stdout`. */
  code: number | null
  stdout: string
  stderr: string
  /** Why it did not succeed: "exited with code 1", "timed out after 30m". */
  failure?: string
  /** Set if it could not start at all. */
  unstarted?: true
  runStats?: RunStats
}

/**
 * The steps of checking and landing. Each is journalled before it is performed and may be performed again, under the
 * same id, by the next owner. With neither `seat` nor `worktree`, a step is in the directory where the run started.
 */
export interface Operations {
  /** Where the result branch is now. Commits that the user has put on top of `tip` are taken up. */
  locate: { request: { tip: string }; result: { tip: string } }
  identify: { request: object; result: Ground }
  /** Moves a worktree to `tip`, with the commit `carry` merged in and left uncommitted, and runs `setup` there. */
  prepare: { request: { worktree: WorktreeName; tip: string; carry?: string }; result: Ground }
  /** Records what an attempt left. `earlier` is a trespass of the same node that has to be undone too. */
  capture: {
    request: {
      taskId: TaskId
      ground: Ground
      bounds: Bounds
      worktree?: WorktreeName
      tip?: string
      earlier?: Trespass
      /** On Temporal: the attempt did not succeed, so its worker may have pushed nothing. */
      fellShort?: true
    }
    result: Work
  }
  /** Merges the work under `ref` onto a commit, as one new commit; or as `onto` itself, if that changes nothing. */
  stack: {
    request: { ref: string; onto: string; message: string }
    result: { commit: string } | { conflicts: string[] }
  }
  check: { request: { check: Check; seat?: Seat }; result: Observation }
  /** The diff between the two revisions of `change` is added to the prompt. */
  review: {
    request: { route: string; prompt: string; change: [from: string, to: string]; seat?: Seat }
    result: Observation
  }
  /** Moves the result branch by compare-and-swap. */
  land: { request: { from: string; to: string }; result: object }
}

export type OperationKind = keyof Operations

export type Operation<Kind extends OperationKind = OperationKind> = {
  [Each in Kind]: { kind: Each } & Operations[Each]["request"]
}[Kind]

/** Why an operation gave no result. One that was `lost`, `stopped` or `limited` says nothing about the work. */
export type Mishap =
  | { mishap: "lost" | "stopped"; runStats?: RunStats }
  | { mishap: "limited"; limit: UsageLimit; runStats?: RunStats }
  | { mishap: "setup_failed"; message: string }
  | { mishap: "git_failed"; message: string }

export type OperationResult<Kind extends OperationKind = OperationKind> = Operations[Kind]["result"] | Mishap

/** An operation, with what the plan says at the time that it is performed. */
export interface Order {
  /** Its commands are launched under ids that begin with this one, so that a repeat adopts them. */
  id: TaskId
  operation: Operation
  /** Absent in final acceptance. */
  nodeId?: NodeId
  setup: Command[]
  /** For a review. */
  reviewer?: Agent
  /** For a review: what was left of the run's time. */
  budgetMs?: number
}

/** Performs the operations of one run. No method blocks or throws; each order leads to one result for the listener. */
export interface Workspace {
  perform(order: Order): void
  /** Stops the commands of an order, and starts no more of them. A step of git's is let finish. */
  stop(id: TaskId): void
}

/** How a run holds the directory that all `shared` runs work in. */
export type Hold = "shared" | "alone"

/** One run's part in the lock on a shared workspace. It is granted first come, first served, across processes. */
export interface WorkspaceLock {
  /**
   * Says how the run's work in flight holds the lock, and how its next piece of work would. Returns whether that may
   * start now; if not, the run is told when to ask again.
   */
  update(inUse: Hold | undefined, wanted: Hold | undefined): boolean
}
