import {
  isSameJson,
  isTerminal,
  type Origin,
  passKey,
  quote,
  type RefusalJson,
  type RunState,
  type Snapshot,
  type Subject,
} from "@omo-dag/core"
import { identityOf, readCommits, resolveBranch } from "@omo-dag/workspace"

/** What checks would run on now: the result branch's commit, or the identity of the shared directory. */
export function subjectNow({ cwd, branch }: Origin): Promise<Subject | undefined> {
  return branch === undefined ? identityOf(cwd) : resolveBranch(cwd, branch)
}

/** What the workspace should hold, if that is known. While work is in flight it changes by design. */
export function expectedSubject({ status, counts, acceptance, tip, verified }: RunState): Subject | undefined {
  const isStill = isTerminal(status) || (status !== "running" && counts.running === 0 && !acceptance)
  return isStill ? (tip ?? verified) : undefined
}

export async function driftFrom(origin: Origin, expected: Subject): Promise<Snapshot["drift"]> {
  // A repository that has gone is drift too.
  const actual = (await subjectNow(origin).catch(() => undefined)) ?? null
  return isSameJson(expected, actual) ? undefined : { expected, actual }
}

/** Matches the result branch, as git has it, to the journal: each of the run's commits needs its passing evidence. */
export async function auditLandings(run: RunState): Promise<{ violations: RefusalJson[]; foreignCommits: string[] }> {
  const { runId, origin, landings, tip, passes } = run
  const { cwd, base, branch } = origin
  if (branch === undefined) return { violations: [], foreignCommits: [] }
  const faults: string[] = []
  // The branch may well have been merged and deleted, and its commits are then found from the last that landed.
  const head = (await resolveBranch(cwd, branch)) ?? tip!
  const commits = new Map((await readCommits(cwd, base!, head)).map((each) => [each.commit, each]))

  for (const { nodeId, commit, checks } of landings) {
    const found = commits.get(commit)
    const name = `The commit ${commit.slice(0, 12)} of node ${quote(nodeId)}`
    if (!found) faults.push(`${name} is not on ${branch}.`)
    else if (found.runId !== runId || found.nodeId !== nodeId) faults.push(`${name} names another run or node.`)
    if (checks.some((check) => !passes.has(passKey(check, commit)))) faults.push(`${name} has no passing evidence.`)
    commits.delete(commit)
  }
  const underWay = [...run.jobs.values()].flatMap(({ order }) =>
    order?.operation.kind === "land" ? order.operation.to : [],
  )
  for (const { commit } of commits.values()) {
    const isAccepted = run.accepted && (await readCommits(cwd, commit, tip!)).length + Number(commit === tip) > 0
    if (!underWay.includes(commit) && !isAccepted)
      faults.push(`The commit ${commit.slice(0, 12)} on ${branch} did not land through this run, and has no evidence.`)
  }
  const foreignCommits = [...commits.keys()].filter((commit) => !underWay.includes(commit))
  return { violations: faults.map((message) => ({ code: "invalid_workspace", message })), foreignCommits }
}
