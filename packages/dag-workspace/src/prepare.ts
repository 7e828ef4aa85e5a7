import { rm } from "node:fs/promises"
import { join } from "node:path"
import {
  type Ground,
  type Identity,
  isSameIdentity,
  joinWords,
  type Operations,
  type TaskId,
  wordsOf,
} from "@omo-dag/core"
import { pathIn, readNote, writeNote } from "./files.ts"
import { type Git, records } from "./git.ts"
import { identify } from "./identity.ts"
import { Halt, type Job } from "./job.ts"
import type { Pool } from "./pool.ts"
import { type Checkout, treeOf } from "./repository.ts"
import { filesWithMarkers, type Merge, merge } from "./trees.ts"

const SETUP_TAIL_CHARS = 2000

/** What was last done to a worktree. It is on disk before any command of its order starts. */
interface Note {
  orderId: TaskId
  /** The tree that `setup` ran on, and its commands. */
  tree: string
  setup: string
  /** Set once `setup` has finished. */
  ready?: Identity
  /** In a worktree for checks: the ignored files and folders that `setup` left. */
  installed?: string[]
}

type Request = Operations["prepare"]["request"]

/** Moves a worktree and sets it up. A repeat of the order carries on from where it was, and gives the same ground. */
export async function prepare(pool: Pool, job: Job, request: Request): Promise<{ ground: Ground; checkout: Checkout }> {
  const { worktree, tip, carry } = request
  const cwd = pool.cwdOf(worktree)
  const { tipTree, tree, conflicts } = await startingTree(pool.repository.git, request)
  // Markers in a manifest would fail `setup` before the agent could resolve them, so it then runs on the tip.
  const setupTree = conflicts.length > 0 ? tipTree : tree

  const notePath = join(pool.folder, `${worktree}.json`)
  const last = await readNote<Note>(notePath)
  job.isRepeat = last?.orderId === job.order.id
  const isForChecks = job.order.operation.kind === "check"
  const next = {
    installed: last?.installed,
    orderId: job.order.id,
    tree: setupTree,
    setup: JSON.stringify(job.order.setup),
  }
  let checkout = await pool.find(worktree)
  let ready = job.isRepeat ? last?.ready : undefined

  if (!job.isRepeat) {
    const isSame = last?.tree === next.tree && last.setup === next.setup
    const was = isSame ? last.ready : undefined
    const now = was && checkout && (await identify(checkout).catch(() => undefined))
    // An agent always gets a reset: an identity shows neither a merge under way nor a missing `.git` file.
    const isSeated = job.order.operation.kind !== "prepare" && now?.head === tip && now.index === tree
    if (was && now && isSeated && isSameIdentity(was, now)) ready = was
    else {
      // A reset undoes what `setup` did to files that are not ignored.
      let isSetUp = job.order.setup.length === 0 || (now?.tree === setupTree && was?.tree === setupTree)
      checkout = await pool.move(worktree, tip, setupTree, () => {
        isSetUp = job.order.setup.length === 0
        return rm(notePath, { force: true })
      })
      if (isForChecks) await removeLeftovers(checkout, last?.installed ?? [])
      if (isSetUp) ready = await finish(checkout, setupTree, tree)
    }
    await writeNote(notePath, { ...next, ready } satisfies Note)
  }
  if (!checkout) throw new Halt({ mishap: "lost" })
  if (!ready) {
    await runSetup(job, cwd).catch((error: unknown) => {
      // The carried work may be what broke it, and then only the agent can put that right.
      if (!carry || !(error instanceof Halt && error.result.mishap === "setup_failed")) throw error
    })
    if (isForChecks) {
      // A pass is for the tree that would land, and not for one that `setup` has put right.
      await checkout.git.run(["read-tree", "--reset", "-u", tree])
      next.installed = await ignoredIn(checkout)
    }
    ready = await finish(checkout, setupTree, tree)
    await writeNote(notePath, { ...next, ready } satisfies Note)
  }
  return { checkout, ground: { cwd, identity: ready, conflicts, ...(ready.tree !== tree && { beforeSetup: tree }) } }
}

/** For a run on Temporal: the ground that a worker will find, once one has taken the attempt and made its worktree. */
export async function foresee(git: Git, cwd: string, request: Request): Promise<Ground> {
  const { tree, conflicts } = await startingTree(git, request)
  return { cwd, identity: { branch: "", head: request.tip, index: tree, tree }, conflicts, carry: request.carry }
}

async function startingTree(
  git: Git,
  { tip, carry }: Request,
): Promise<Merge & { tipTree: string; conflicts: string[] }> {
  const tipTree = await treeOf(git, tip)
  const { tree, conflicts: fresh = [] } = carry ? await merge(git, tip, carry) : { tree: tipTree }
  // The carried work may still hold the markers of an earlier conflict.
  return { tipTree, tree, conflicts: [...new Set([...fresh, ...(await filesWithMarkers(git, tipTree, tree))])] }
}

/** Brings in what was held back from `setup`. */
async function finish(checkout: Checkout, setupTree: string, tree: string): Promise<Identity> {
  if (setupTree !== tree) {
    await rm(join(checkout.gitDir, "index.lock"), { force: true })
    await checkout.git.run(["read-tree", "--reset", "-u", setupTree, tree])
  }
  return identify(checkout)
}

/** What earlier checks built on other trees could make a check pass on this one. */
async function removeLeftovers(checkout: Checkout, installed: string[]): Promise<void> {
  if (installed.length === 0) return void (await checkout.git.run(["clean", "-ffdxq"]))
  const kept = new Set(installed)
  for (const path of await ignoredIn(checkout)) {
    const holdsInstalled = kept.has(path) || (path.endsWith("/") && installed.some((each) => each.startsWith(path)))
    if (!holdsInstalled) await rm(pathIn(checkout.root, path), { recursive: true, force: true })
  }
}

async function ignoredIn({ git }: Checkout): Promise<string[]> {
  return records(await git.run(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]))
}

async function runSetup(job: Job, cwd: string): Promise<void> {
  for (const [index, command] of job.order.setup.entries()) {
    const outcome = await job.runCommand(command, cwd, `.setup${index}`)
    if (outcome.kind !== "failed") continue
    const tails = [outcome.exit?.stdout, outcome.exit?.stderr].map((text) => text?.trim().slice(-SETUP_TAIL_CHARS))
    const headline = `The setup command \`${joinWords(wordsOf(command))}\` failed: ${outcome.message}`
    throw new Halt({ mishap: "setup_failed", message: [headline, ...tails].filter(Boolean).join("\n") })
  }
}
