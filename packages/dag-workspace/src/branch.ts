// The result branch, and the refs that keep each attempt's work.
import { readdir, rm } from "node:fs/promises"
import { join } from "node:path"
import { joinWords, type Operations, type RunId, type TaskId } from "@omo-dag/core"
import { ifPresent, readLine } from "./files.ts"
import { decode, encode, Git, GitError, joinRecords, records, together } from "./git.ts"
import {
  linkedWorktrees,
  openRepository,
  runAmidWorktreeChanges,
  type Repository,
  resolveCommit,
  swapRef,
  treeOf,
} from "./repository.ts"
import { commit, merge } from "./trees.ts"

/** At four bytes each, with a suffix, this fits a file name. */
const MAX_KEY_CHARS = 60

/** Where a git folder names the branch that a rebase or a bisection will return to. */
const BUSY_WITH = {
  "rebase-merge/head-name": "rebase --abort",
  "rebase-apply/head-name": "rebase --abort",
  BISECT_START: "bisect reset",
}

/** Makes `dag/<key>`, or the first of `dag/<key>-2` and so on that is free, and returns its name. */
export async function createResultBranch(cwd: string, key: string, head: string): Promise<string> {
  const repository = await openRepository({ cwd })
  const { git } = repository
  // A branch named `dag` rules out every name beneath it.
  const stem = `dag${(await tipOf(git, "dag")) ? "-" : "/"}${refSafe(key)}`
  const taken = new Set(
    decode(await git.run(["for-each-ref", "--format=%(refname)", `refs/heads/${stem}*`])).split("\n"),
  )
  for (let number = 1; ; number++) {
    const branch = number === 1 ? stem : `${stem}-${number}`
    const ref = `refs/heads/${branch}`
    if (taken.has(ref)) continue
    try {
      await swapRef(repository, ref, "", head)
      return branch
    } catch (error) {
      const isTaken = error instanceof GitError && /already exists|File exists/.test(error.stderr)
      if (!isTaken && !(await git.run(["for-each-ref", "--count=1", ref]))) throw error
    }
  }
}

/** The result is also one plain word to a shell. */
function refSafe(key: string): string {
  const word = Array.from(key.replaceAll(/[^\p{L}\p{M}\p{N}_.-]+|\.{2,}/gu, "-"))
    .slice(0, MAX_KEY_CHARS)
    .join("")
  return word.replaceAll(/^[.-]+|[.-]+$/g, "").replace(/\.lock$/, "-lock") || "run"
}

export function resolveBranch(cwd: string, branch: string): Promise<string | undefined> {
  return tipOf(new Git({ cwd }), branch)
}

function tipOf(git: Git, branch: string): Promise<string | undefined> {
  return resolveCommit(git, `refs/heads/${branch}`)
}

export function refOfWork(runId: RunId, taskId: TaskId): string {
  return `refs/dag/${runId}/${launchNumberOf(taskId)}`
}

export function launchNumberOf(taskId: TaskId): string {
  return taskId.slice(taskId.indexOf(".") + 1)
}

/** Deletes refs by their full names. Those that do not exist are passed over. */
export async function dropRefs(cwd: string, refs: string[]): Promise<void> {
  if (refs.length === 0) return
  const input = joinRecords(refs.flatMap((ref) => [`delete ${encode(ref)}`, ""]))
  await new Git({ cwd }).run(["update-ref", "--no-deref", "-z", "--stdin"], input)
}

/** Only for when no git of this run can be alive. */
export async function removeStaleRefLocks({ commonDir }: Repository, runId: RunId, branch: string): Promise<void> {
  const folder = join(commonDir, "refs", "dag", runId)
  const locks = ((await ifPresent(readdir(folder))) ?? []).filter((name) => name.endsWith(".lock"))
  for (const name of locks) await rm(join(folder, name), { force: true })
  await ifPresent(rm(join(commonDir, "refs", "heads", `${branch}.lock`)))
}

export async function stack(
  git: Git,
  { ref, onto, message }: Operations["stack"]["request"],
): Promise<Operations["stack"]["result"]> {
  const [{ tree, conflicts }, before] = await together(merge(git, onto, ref), treeOf(git, onto))
  if (conflicts) return { conflicts }
  return { commit: tree === before ? onto : await commit(git, tree, onto, message) }
}

export async function locate(repository: Repository, branch: string, tip: string): Promise<string> {
  const now = await tipOf(repository.git, branch)
  if (!now) await swapRef(repository, `refs/heads/${branch}`, "", tip)
  else if (!(await contains(repository.git, now, tip))) throw moved(branch, now, tip)
  return now ?? tip
}

export async function land(repository: Repository, branch: string, from: string, to: string): Promise<void> {
  const { git } = repository
  const [now, user] = await together(tipOf(git, branch), findUser(repository, branch))
  if (!now) throw new Error(`The branch ${branch} was deleted. Restore it with \`git branch ${branch} ${from}\`.`)
  if (now === to || (now !== from && (await contains(git, now, to)))) return
  if (now !== from) throw moved(branch, now, from)
  if (user) {
    const fix = `git -C ${joinWords([user.root])} ${user.release}`
    throw new Error(
      `The branch ${branch} cannot move while it is checked out in ${user.root}. Free it with \`${fix}\`.`,
    )
  }
  await swapRef(repository, `refs/heads/${branch}`, from, to)
}

async function contains(git: Git, descendant: string, ancestor: string): Promise<boolean> {
  return descendant === ancestor || (await git.ask(["merge-base", "--is-ancestor", ancestor, descendant])) !== undefined
}

function moved(branch: string, now: string, expected: string): Error {
  const fix = `git branch ${branch}-${now.slice(0, 8)} ${now} && git branch -f ${branch} ${expected}`
  return new Error(
    `The branch ${branch} was moved to ${now.slice(0, 8)}. Keep that commit and restore the branch with \`${fix}\`.`,
  )
}

/** The worktree that has the branch checked out, and the git command that frees it there. */
async function findUser(
  repository: Repository,
  branch: string,
): Promise<{ root: string; release: string } | undefined> {
  const ref = `refs/heads/${branch}`
  const listing = records(
    decode(await runAmidWorktreeChanges(repository.git, ["worktree", "list", "--porcelain", "-z"])),
  )
  const rootAt = (index: number): string =>
    listing.findLast((line, at) => at <= index && line.startsWith("worktree "))!.slice("worktree ".length)
  if (listing.includes(`branch ${ref}`))
    return { root: rootAt(listing.indexOf(`branch ${ref}`)), release: "switch --detach" }

  const worktrees = [{ gitDir: repository.commonDir, root: rootAt(0) }, ...(await linkedWorktrees(repository))]
  const users = worktrees.flatMap(({ gitDir, root }) =>
    Object.entries(BUSY_WITH).map(async ([file, release]) => {
      const name = await readLine(join(gitDir, file))
      return name === ref || name === branch ? { root, release } : undefined
    }),
  )
  return (await Promise.all(users)).find(Boolean)
}
