import type { TaskId } from "../ids.ts"
import type { Outcome, RunStats } from "../launch.ts"
import { onceFor } from "../plan/graph.ts"
import type { Plan, PlanNode } from "../plan/plan.ts"
import type { Check, Ground, Identity, Mishap, Operation, Work, WorktreeName } from "../workspace.ts"
import { allNodes } from "./fan-out.ts"
import type { NodeState, RunState } from "./state.ts"
import type { NodeError } from "./vocabulary.ts"

/** What a check or a reviewer found on one exact identity. A check has `command`, and a review `criterion`. */
export interface Evidence {
  command?: string
  args?: string[]
  item?: string
  criterion?: string
  workspace: Identity
  code: number | null
  stdout: string
  stderr: string
  passed: boolean
  at: string
  runStats?: RunStats
  /** Why it did not pass. */
  fault?: Fault
}

/** What stands between work and its acceptance. */
export interface Fault {
  code: NodeError["code"]
  message: string
  /** Whether the fault lies in the work, so that its author can put it right. */
  correctable: boolean
}

/** What checks run on: a commit in `worktree` mode, and in `shared` mode the identity of the directory. */
export type Subject = string | Identity

/**
 * Work on its way through the workspace: one attempt of a node, or one lane of final acceptance. It holds only facts;
 * the scheduler works out the next step from them.
 */
export interface Job {
  node?: NodeState
  /** In final acceptance: which of `finalLists` it checks. The lane that leads has none. */
  lane?: number
  startedAt: string
  /** The operation in flight. A review has the name of its `agent`. */
  order?: { id: TaskId; operation: Operation; stopping?: true; agent?: string; startedAt: string }
  worktrees: { agent?: WorktreeName; check?: WorktreeName }
  ground?: Ground
  launched?: true
  outcome?: Outcome
  /** How the reply fails its node's schema. */
  misfit?: string
  work?: Work
  /** The commit under `subject` in the landing queue. */
  onto?: string
  conflicts?: string[]
  /** In a round of conflict: the files of the work that is being merged by hand. */
  contested?: string[]
  /** Set if its run was without an owner between its launch and its capture. */
  unwatched?: true
  subject?: Subject
  /** In the landing queue, it counts only once all that is ahead has landed. */
  fault?: Fault
  reviewed?: true
  landed?: true
  /** Operations that were lost with their keeper. */
  lost: number
}

/** The checks on the final tree, while they run. */
export interface Acceptance {
  lead: Job
  lanes: Map<number, Job>
  /** No list before this one is still to be opened. */
  nextLane: number
  /** Set once the run has changed under it. */
  stale?: true
}

/** What a rejected attempt hands to the agent that corrects it. */
export interface Correction {
  feedback: string
  /** The rejected work: in `worktree` mode its commit, and in either mode the tree from before it. */
  commit?: string
  from?: string
}

export function isMishap(result: object): result is Mishap {
  return "mishap" in result
}

/** Whether a node's work is held to anything. In a shared directory it then has to work alone. */
export function isGated(plan: Plan, node: PlanNode): boolean {
  return Boolean(node.checks ?? node.judgment ?? node.writes ?? (node.prompt && plan.protect))
}

/** Whether a node runs as a job. Any other node needs no git. */
export function needsJob(plan: Plan, node: PlanNode): boolean {
  return plan.workspace === "worktree" || plan.commitsAllowed === false || isGated(plan, node)
}

/** Work that only awaits its checks goes on as a job, even if an amendment has since left it nothing to be held to. */
export function startsAsJob({ spec }: RunState, node: NodeState): boolean {
  if (node.children) return false
  return node.verifying !== undefined || needsJob(spec.plan, node.plan)
}

export function needsGit(plan: Plan): boolean {
  return needsAcceptance(plan) || plan.nodes.some((node) => needsJob(plan, node))
}

export const needsAcceptance: (plan: Plan) => boolean = onceFor(
  (plan: Plan) =>
    Boolean(plan.finalChecks ?? plan.finalJudgment) || plan.nodes.some((node) => node.checks ?? node.judgment),
)

type CheckLists = { owner?: PlanNode; checks: Check[] }[]

const knownLists = new WeakMap<Acceptance, CheckLists>()

/** The checks of final acceptance: each node's as a list, in which order matters, and `finalChecks` last. */
export function finalLists(run: RunState): CheckLists {
  const { acceptance, spec } = run
  const lists = (acceptance && knownLists.get(acceptance)) ?? [
    ...allNodes(run).flatMap(({ plan: owner }) =>
      owner.checks ? { owner, checks: owner.checks.filter(({ once }) => !once) } : [],
    ),
    { checks: spec.plan.finalChecks ?? [] },
  ]
  if (acceptance) knownLists.set(acceptance, lists)
  return lists
}

export function passKey(
  { command, args, item }: Pick<Evidence, "command" | "args" | "item">,
  subject: Subject,
): string {
  const where = typeof subject === "string" ? subject : [subject.branch, subject.head, subject.index, subject.tree]
  return JSON.stringify([command, args, item, where])
}

/** The first of `checks` that has not passed on `subject` in this run. A pass is reused; a failure never is. */
export function firstUnpassed(run: RunState, checks: Check[] | undefined, subject: Subject): Check | undefined {
  return checks?.find((check) => !run.passes.has(passKey(check, subject)))
}

export function passesFinalChecks(run: RunState, subject: Subject): boolean {
  return finalLists(run).every(({ checks }) => !firstUnpassed(run, checks, subject))
}

export function acceptanceJobs({ acceptance }: RunState): Job[] {
  return acceptance ? [acceptance.lead, ...acceptance.lanes.values()] : []
}

export function allJobs(run: RunState): Job[] {
  return [...run.jobs.values(), ...acceptanceJobs(run)]
}
