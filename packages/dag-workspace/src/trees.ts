// Comparing, merging and committing trees. Nothing here touches a checkout or a ref.
import { decode, encode, type Git, GitError, joinRecords, records } from "./git.ts"

/** Mode 0 removes the entry. The path is in bytes, as git gave it. */
export interface Entry {
  mode: string
  id: string
  path: string
}

const NEUTRAL_AUTHOR = {
  GIT_AUTHOR_NAME: "omo-dag",
  GIT_AUTHOR_EMAIL: "omo-dag@localhost",
  GIT_COMMITTER_NAME: "omo-dag",
  GIT_COMMITTER_EMAIL: "omo-dag@localhost",
}

/** The markers of our own merges are labelled with commit ids, unlike those in a manual or a fixture. */
const CONFLICT_MARKER = "^(<{7,}|>{7,}) [0-9a-f]{40}"

export async function setEntries(git: Git, entries: Entry[]): Promise<void> {
  const lines = entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`)
  await git.run(["update-index", "-z", "--index-info"], joinRecords(lines))
}

/** The entries that turn one tree into the other. A rename is a removal and an addition. */
async function changes(git: Git, from: string, to: string, ...filters: string[]): Promise<Entry[]> {
  if (from === to) return []
  return parseChanges(await git.run(["diff-tree", "-r", "-z", "--no-renames", ...filters, from, to, "--"]))
}

/** The new side of each change in a raw diff. */
export function parseChanges(output: string): Entry[] {
  const fields = records(output)
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [, mode, , id] = fields[2 * index]!.split(" ")
    return { mode: mode!, id: id!, path: fields[2 * index + 1]! }
  })
}

export async function changedFiles(git: Git, from: string, to: string, ...filters: string[]): Promise<string[]> {
  return (await changes(git, from, to, ...filters)).map(({ path }) => decode(path))
}

/** A file with the attribute `-diff`, such as a lock file, is merged as text but searched only with `--text`. */
export function filesWithMarkers(git: Git, from: string, to: string): Promise<string[]> {
  return changedFiles(git, from, to, "--text", `-G${CONFLICT_MARKER}`)
}

/** The tree `base`, with `files` as they are in `source`. */
export async function overlay(git: Git, base: string, source: string, files: string[]): Promise<string> {
  const wanted = new Set(files)
  const entries = (await changes(git, base, source)).filter(({ path }) => wanted.has(decode(path)))
  if (entries.length === 0) return base
  return git.withIndex(async (scratch) => {
    await scratch.run(["read-tree", base])
    await setEntries(scratch, entries)
    return scratch.run(["write-tree"])
  })
}

export interface Merge {
  /** With markers where text conflicts. */
  tree: string
  /** Absent if it is clean. A conflict over a folder's new name may list no file. */
  conflicts?: string[]
}

export async function merge(git: Git, ours: string, theirs: string): Promise<Merge> {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs]
  const exit = await git.exit(args)
  const [tree, ...files] = records(exit.stdout)
  if (!tree || (exit.code !== 0 && exit.code !== 1)) throw new GitError(args, exit)
  return exit.code === 0 ? { tree } : { tree, conflicts: files.map(decode) }
}

/** The tree `onto`, with the change between two other trees. Where they conflict, the file is as in `to`. */
export async function transplant(git: Git, from: string, to: string, onto: string): Promise<string> {
  if (from === onto) return to
  const base = await commit(git, from, undefined, "base")
  const [ours, theirs] = [await commit(git, onto, base, "ours"), await commit(git, to, base, "theirs")]
  const { tree, conflicts } = await merge(git.with({ settings: ["merge.renames=false"] }), ours, theirs)
  if (!conflicts) return tree
  // Where a file and a folder meet, git moves the file to a name that ends in its side's commit.
  const places = conflicts.map((file) => file.replace(new RegExp(`~(${ours}|${theirs})$`), ""))
  return overlay(git, tree, to, [...conflicts, ...places])
}

/** In the user's name, if git knows it. */
export async function commit(git: Git, tree: string, parent: string | undefined, message: string): Promise<string> {
  const args = ["commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), tree]
  const input = encode(`${message.replaceAll("\0", "").trimEnd()}\n`)
  try {
    return await git.run(args, input)
  } catch (error) {
    if (!(error instanceof GitError && /identity unknown|ident name|name consists only/.test(error.stderr))) throw error
    return git.with({ env: NEUTRAL_AUTHOR }).run(args, input)
  }
}
