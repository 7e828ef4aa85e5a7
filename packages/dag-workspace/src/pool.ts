// The worktrees of one run: made once, then moved from tree to tree.
import { existsSync, rmSync } from "node:fs"
import { lstat, mkdir, readdir, realpath, rm, writeFile } from "node:fs/promises"
import { basename, dirname, join, resolve } from "node:path"
import type { WorktreeName } from "@omo-dag/core"
import { discard, ifPresent, makeWritable, pathIn } from "./files.ts"
import { records, together } from "./git.ts"
import {
  type Checkout,
  linkedWorktrees,
  openRepository,
  type Repository,
  runAmidWorktreeChanges,
} from "./repository.ts"
import { Turns } from "./turns.ts"

/** All else in a worktree's git folder is a lock, a setting of an agent's, or a merge or rebase left half done. */
const LASTING = /^(HEAD|commondir|gitdir|index|reftable|sharedindex\.\w+)$/

/** Registering is quick, and two at once trip over each other. */
const registrations = new Turns()

export class Pool {
  readonly repository: Repository
  /** A real path, as git records them. */
  readonly folder: string

  constructor(repository: Repository, folder: string) {
    this.repository = repository
    this.folder = folder
  }

  /** Where commands run: the counterpart of the folder in which the run started. */
  cwdOf(name: WorktreeName): string {
    return resolve(this.folder, name, this.repository.prefix)
  }

  /** The worktree, if it has both its files and its git folder. The `.git` file between them is not relied on. */
  async find(name: WorktreeName): Promise<Checkout | undefined> {
    const root = join(this.folder, name)
    const [gitDir] = await this.#gitDirsOf(root)
    if (!gitDir || !(await ifPresent(lstat(root)))?.isDirectory()) return undefined
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: root }
    return { root, gitDir, git: this.repository.git.with({ cwd: root, env }) }
  }

  /** Leaves a detached HEAD at `head`, and `tree` in the index and the files. Ignored files stay, unless it is made anew. */
  async move(name: WorktreeName, head: string, tree: string, beforeRenewal: () => Promise<void>): Promise<Checkout> {
    let checkout = await this.find(name)
    try {
      if (checkout) await reset(checkout, head, tree)
    } catch {
      // Whatever is wrong with it, a new one is the cure. If the fault lies elsewhere, that fails too and says so.
      checkout = undefined
    }
    if (!checkout) {
      await beforeRenewal()
      checkout = await this.#renew(name, head)
      await reset(checkout, head, tree)
    }
    await mkdir(this.cwdOf(name), { recursive: true })
    return checkout
  }

  async #renew(name: WorktreeName, head: string): Promise<Checkout> {
    const root = join(this.folder, name)
    if (await ifPresent(lstat(root))) await discard(root)
    await registrations.take(this.repository.commonDir, async () => {
      for (const gitDir of await this.#gitDirsOf(root)) await unregister(gitDir)
      await runAmidWorktreeChanges(this.repository.git, ["worktree", "add", "--detach", "--no-checkout", root, head])
    })
    return (await this.find(name))!
  }

  async #gitDirsOf(root: string): Promise<string[]> {
    return (await linkedWorktrees(this.repository)).filter((each) => each.root === root).map(({ gitDir }) => gitDir)
  }
}

async function reset(checkout: Checkout, head: string, tree: string): Promise<void> {
  const { root, gitDir } = checkout
  const git = checkout.git.with({ settings: ["core.sparseCheckout=false"] })
  makeWritable(root)
  for (const name of await readdir(gitDir)) {
    if (!LASTING.test(name)) await rm(join(gitDir, name), { recursive: true, force: true })
  }
  await rm(join(root, ".git"), { recursive: true, force: true })
  await writeFile(join(root, ".git"), `gitdir: ${gitDir}\n`)

  const [entries] = await together(
    git.run(["ls-files", "-vz"]),
    git.run(["ls-tree", "-rdz", "--name-only", tree]).then((folders) => tidyFolders(root, records(folders))),
    git.run(["update-ref", "--no-deref", "HEAD", head]),
  )
  // Marks such as skip-worktree would outlast the reset, and shield their files from it.
  if (/\0[^HM]/.test(`\0${entries}`)) await rm(join(gitDir, "index"))
  await git.run(["read-tree", "--reset", "-u", tree])
  // An untracked ignore file shields others until it has gone itself.
  while (/\.gitignore"?$/m.test(await git.run(["clean", "-ffd"])));
}

/** Undoes what git does not see in tracked folders: lost permissions, and nested repositories. Parents come first. */
function tidyFolders(root: string, folders: string[]): void {
  const present = new Set(["."])
  for (const folder of folders) {
    if (!present.has(dirname(folder)) || !makeWritable(pathIn(root, folder))) continue
    present.add(folder)
    const nested = pathIn(root, `${folder}/.git`)
    if (existsSync(nested)) rmSync(nested, { recursive: true })
  }
}

async function unregister(gitDir: string): Promise<void> {
  // Without this file other gits pass over the folder, and so never meet it half deleted.
  await rm(join(gitDir, "gitdir"), { force: true })
  await rm(gitDir, { recursive: true, force: true })
}

/** Unregisters and deletes a run's worktrees and notes. Folders that were moved aside lie next to the pool, and stay. */
export async function removeWorktrees(cwd: string, poolFolder: string): Promise<void> {
  const folder = await realPathOf(resolve(poolFolder))
  // A repository that has gone has nothing to unregister.
  const repository = await openRepository({ cwd }).catch(() => undefined)
  for (const { root, gitDir } of repository ? await linkedWorktrees(repository) : []) {
    if (dirname(root) === folder) await unregister(gitDir)
  }
  await discard(folder)
}

/** Also for a path whose end no longer exists. */
async function realPathOf(path: string): Promise<string> {
  return (await ifPresent(realpath(path))) ?? join(await realPathOf(dirname(path)), basename(path))
}
