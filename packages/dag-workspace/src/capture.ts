import { join } from "node:path"
import { messageOf, type Operations, type RunId, type Work, type WorktreeName } from "@omo-dag/core"
import { findTrespass } from "./bounds.ts"
import { refOfWork } from "./branch.ts"
import { together } from "./git.ts"
import { readCommits } from "./history.ts"
import { identify } from "./identity.ts"
import type { Pool } from "./pool.ts"
import type { Courier } from "./remote.ts"
import { type Repository, resolveCommit, swapRef, treeOf } from "./repository.ts"
import { changedFiles, commit, filesWithMarkers, transplant } from "./trees.ts"

type Request = Operations["capture"]["request"]

const MOST_FILES = 200

interface Run {
  runId: RunId
  branch?: string
}

export async function captureShared(repository: Repository, { ground, bounds, earlier }: Request): Promise<Work> {
  const identity = await identify(repository)
  const [from, to] = [ground.identity.tree, identity.tree]
  const trespass = await findTrespass(repository, bounds, [from, to], earlier)
  return { identity, from, to, unresolved: [], ...(trespass && { trespass }) }
}

export async function captureWorktree(pool: Pool, run: Run, name: WorktreeName, request: Request): Promise<Work> {
  const { ground, taskId } = request
  const ref = refOfWork(run.runId, taskId)
  const { repository } = pool
  const { git } = repository
  const tip = ground.identity.head
  const checkout = await pool.find(name)
  if (!checkout) throw new Error(`Its worktree, ${join(pool.folder, name)}, is no longer there.`)
  const [identity, from, recorded] = await together(
    identify({ ...checkout, git: checkout.git.with({ readsAll: true }) }),
    treeOf(git, tip),
    resolveCommit(git, ref),
  )

  const start = ground.identity.tree
  const to = await (recorded
    ? treeOf(git, recorded)
    : transplant(git, start, identity.tree, ground.beforeSetup ?? start))
  const work = recorded ?? (await keep(repository, ref, to, request))
  // Nothing could land while the result branch stayed checked out here.
  if (identity.branch === `refs/heads/${run.branch}`) {
    // What the agent committed there is in its work, and lands only by way of the checks.
    const newest = (await readCommits(repository.root, request.tip ?? identity.head, identity.head)).at(-1)
    if (newest && newest.runId !== run.runId) await swapRef(repository, identity.branch, identity.head, request.tip!)
    await checkout.git.run(["update-ref", "--no-deref", "HEAD", tip])
  }

  return describe(repository, request, { identity, from, to, commit: work, ref })
}

/** For a run on Temporal: takes from the remote what the attempt's worker captured. */
export async function captureRemote(
  repository: Repository,
  courier: Courier,
  runId: RunId,
  request: Request,
): Promise<Work> {
  const { ground, taskId, fellShort } = request
  const { git } = repository
  const ref = refOfWork(runId, taskId)
  let work = await resolveCommit(git, ref)
  const unfetched = (error: unknown): never => {
    throw new Error(`${messageOf(error)}\nWhat the attempt left is on the remote, as ${ref}.`, { cause: error })
  }
  if (!work && (await courier.fetch(ref).catch(unfetched))) work = await resolveCommit(git, ref)
  if (!work && !fellShort) throw new Error(`The remote does not have ${ref}, which the attempt's worker pushed.`)
  work ??= await keep(repository, ref, ground.identity.tree, request)
  const [from, to] = await together(treeOf(git, ground.identity.head), treeOf(git, work))
  return describe(repository, request, { identity: { ...ground.identity, tree: to }, from, to, commit: work, ref })
}

async function keep(repository: Repository, ref: string, tree: string, { ground, taskId }: Request): Promise<string> {
  const work = await commit(repository.git, tree, ground.identity.head, `Keep the work of ${taskId}`)
  await swapRef(repository, ref, "", work)
  return work
}

async function describe(
  repository: Repository,
  { ground, bounds }: Request,
  kept: Pick<Work, "identity" | "from" | "to" | "commit" | "ref">,
): Promise<Work> {
  const { git } = repository
  const { identity, from, to } = kept
  const start = ground.identity.tree
  // The change includes all carried work, so an earlier trespass that still stands shows in it.
  const trespass = await findTrespass(repository, bounds, [from, to])
  const marked = new Set(ground.conflicts.length > 0 ? await filesWithMarkers(git, from, to) : [])
  const unresolved = ground.conflicts.filter((file) => marked.has(file))
  const files = await changedFiles(git, from, to)
  const decided = new Set(
    ground.conflicts.length > 0 ? [...files, ...(await changedFiles(git, start, identity.tree))] : [],
  )
  const dropped = ground.conflicts.filter((file) => !decided.has(file))
  return {
    ...kept,
    files: files.slice(0, MOST_FILES),
    unresolved,
    ...(dropped.length > 0 && { dropped }),
    ...(trespass && { trespass }),
  }
}
