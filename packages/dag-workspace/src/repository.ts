import { readdir } from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { messageOf, quoteAll, Refusal } from "@omo-dag/core"
import { ifPresent, readLine, syncFolder } from "./files.ts"
import { decode, Git, GitError, type GitOptions, records, together } from "./git.ts"

/** `merge-tree --write-tree` came with 2.38. */
const WORKTREES_NEED = { major: 2, minor: 38 }

/** A folder of files and the git folder that holds its HEAD and index. Its `git` runs at the top. */
export interface Checkout {
  git: Git
  root: string
  gitDir: string
}

/** The checkout in which a run started. */
export interface Repository extends Checkout {
  /** Holds the objects and refs of all worktrees. */
  commonDir: string
  /** The way from the top to where the run started: "", or "a/b/". */
  prefix: string
}

export async function openRepository(options: GitOptions): Promise<Repository> {
  const git = new Git(options)
  const flags = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix"]
  const ask = async (...some: string[]): Promise<string> =>
    decode(await git.run(["rev-parse", "--path-format=absolute", ...some]))
  let answers = (await ask(...flags)).split("\n")
  // A folder's name may hold a newline.
  if (answers.length !== flags.length) answers = await together(...flags.map((flag) => ask(flag)))
  const [root, gitDir, commonDir, prefix] = answers as [string, string, string, string]
  return { git: git.with({ cwd: root }), root, gitDir, commonDir, prefix }
}

/** Finds out, without writing anything, whether a run can work here. `edits` are uncommitted, and named from `root`. */
export async function inspectRepository(
  cwd: string,
  { worktrees }: { worktrees: boolean },
): Promise<{ root: string; head: string; edits: string[] }> {
  try {
    if (worktrees) await requireMergeTree(new Git({ cwd }))
    const { git, root, prefix } = await openRepository({ cwd })
    const head = await resolveCommit(git, "HEAD")
    if (!head) throw new Error(`The repository at ${root} has no commits. Make one with \`git commit\`.`)
    await refuseSubmodules(git, root)
    if (worktrees && prefix && !(await git.ask(["rev-parse", "-q", "--verify", `${head}:${prefix}`]))) {
      throw new Error(
        `No commit holds the folder ${cwd}, so no worktree would. Commit a file in it, or start in ${root}.`,
      )
    }
    const changes = await git.run(["status", "--porcelain", "-z", "--untracked-files=normal", "--no-renames"])
    return { root, head, edits: records(decode(changes)).map((record) => record.slice("XY ".length)) }
  } catch (error) {
    throw new Refusal("invalid_workspace", explain(cwd, error))
  }
}

async function requireMergeTree(git: Git): Promise<void> {
  const version = await git.run(["version"])
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? []
  if ((major - WORKTREES_NEED.major || minor - WORKTREES_NEED.minor) >= 0) return
  const needed = `${WORKTREES_NEED.major}.${WORKTREES_NEED.minor}`
  throw new Error(
    `Worktrees need git ${needed} or later, and this is ${version}. Upgrade, or use \`workspace: shared\`.`,
  )
}

async function refuseSubmodules(git: Git, root: string): Promise<void> {
  const listings = await together(git.run(["ls-files", "-sz"]), git.run(["ls-tree", "-rdz", "HEAD"]))
  const links = records(listings.join("")).filter((entry) => entry.startsWith("160000 "))
  if (links.length === 0) return
  const names = quoteAll([...new Set(links.map((entry) => decode(entry.slice(entry.indexOf("\t") + 1))))])
  throw new Error(
    `The repository at ${root} has submodules (${names}), whose files cannot be checked or merged. Start inside one of them, or use a shared plan with no checks, judgments, writes or protect.`,
  )
}

function explain(cwd: string, error: unknown): string {
  const stderr = error instanceof GitError ? error.stderr : ""
  if (stderr.includes("not a git repository")) {
    return `${cwd} is not in a git repository, which checks and worktrees need. Run \`git init\` and make a commit.`
  }
  if (stderr.includes("must be run in a work tree")) {
    return `${cwd} is in a bare repository or a git folder. Start in a checkout; \`git worktree add\` makes one.`
  }
  return messageOf(error)
}

export function resolveCommit(git: Git, revision: string): Promise<string | undefined> {
  return git.ask(["rev-parse", "-q", "--verify", `${revision}^{commit}`])
}

export function treeOf(git: Git, revision: string): Promise<string> {
  return git.run(["rev-parse", "--verify", `${revision}^{tree}`])
}

/** Sets a ref, if it is now at `from`; with "", if it does not exist. */
export async function swapRef({ git, commonDir }: Repository, ref: string, from: string, to: string): Promise<void> {
  await git.run(["update-ref", "--no-deref", "-m", "dag", ref, to, from])
  // Git syncs the ref's file, but not the rename that puts it in place.
  await ifPresent(syncFolder(dirname(join(commonDir, ref))))
}

/** The git folder of each linked worktree, with the place of its files. */
export async function linkedWorktrees({ commonDir }: Repository): Promise<{ gitDir: string; root: string }[]> {
  const names = (await ifPresent(readdir(join(commonDir, "worktrees")))) ?? []
  const found = await Promise.all(
    names.map(async (name) => {
      const gitDir = join(commonDir, "worktrees", name)
      const link = await readLine(join(gitDir, "gitdir"))
      return link ? [{ gitDir, root: dirname(resolve(gitDir, link)) }] : []
    }),
  )
  return found.flat()
}

/** A git that reads the list of worktrees fails if another is halfway through registering one. */
export async function runAmidWorktreeChanges(git: Git, args: string[]): Promise<string> {
  for (let delayMs = 10; ; delayMs *= 2) {
    try {
      return await git.run(args)
    } catch (error) {
      if (delayMs > 1000 || !(error instanceof GitError && error.stderr.includes("worktrees/"))) throw error
      await sleep(delayMs)
    }
  }
}
