import { lstatSync } from "node:fs"
import { open, utimes, writeFile } from "node:fs/promises"
import { join } from "node:path"
import type { Identity } from "@omo-dag/core"
import { ifPresent, pathIn } from "./files.ts"
import { decode, type Git, joinRecords, records, together } from "./git.ts"
import { type Checkout, openRepository, resolveCommit } from "./repository.ts"
import { type Entry, parseChanges, setEntries } from "./trees.ts"

/** In `ls-files -svz`, every record but those of plain tracked files and symlinks. */
const UNUSUAL = /\0(?!H 1[02])[^\0]+/g
const GITLINK = "160000"
const ABSENT = "000000"

/** Changes neither the real index nor any file. It only adds objects. */
export async function identityOf(dir: string): Promise<Identity> {
  return identify(await openRepository({ cwd: dir }))
}

/** Works on copies of the real index, whose record of sizes and times spares git from reading unchanged files. */
export async function identify({ git, root, gitDir }: Checkout): Promise<Identity> {
  const real = await readIndex(join(gitDir, "index"))
  const onCopy = (use: (copy: Git) => Promise<string>): Promise<string> =>
    git.withIndex(async (copy, file) => {
      if (real) {
        await writeFile(file, real.bytes)
        // Git distrusts the entries that are no older than their index. A newer copy would hide edits to those.
        await utimes(file, real.modifiedSeconds, real.modifiedSeconds)
      }
      return use(copy)
    })
  const head = resolveCommit(git, "HEAD")
  const [tree, index, branch = "", commit = ""] = await together(
    onCopy(async (copy) => {
      if (!real && (await head)) await copy.run(["read-tree", "HEAD"])
      return treeOfFiles(copy, root)
    }),
    onCopy(treeOfIndex),
    git.ask(["symbolic-ref", "-q", "HEAD"]),
    head,
  )
  return { branch: decode(branch), head: commit, index, tree }
}

async function readIndex(path: string): Promise<{ bytes: Buffer; modifiedSeconds: number } | undefined> {
  await using file = await ifPresent(open(path, "r"))
  return file && { modifiedSeconds: Math.floor((await file.stat()).mtimeMs / 1000), bytes: await file.readFile() }
}

async function treeOfIndex(git: Git): Promise<string> {
  const written = await git.exit(["write-tree"])
  if (written.code === 0) return written.stdout.trim()
  // No tree can hold a conflict, so each of its stages gets a name of its own.
  const stages = records(await git.run(["ls-files", "-uz"])).map(parseEntry)
  await setEntries(git, [
    ...stages.map((entry) => ({ ...entry, mode: ABSENT })),
    ...stages.map((entry) => ({ ...entry, path: `${entry.path}~stage${entry.stage}` })),
  ])
  return git.run(["write-tree"])
}

/** Does what `add --all` would, but also sees the files that it passes over, and writes the index less often. */
async function treeOfFiles(git: Git, root: string): Promise<string> {
  for (;;) {
    const surveys = await together(surveyEntries(git), surveyChanges(git, root))
    const repairs = surveys.flatMap((survey) => survey.repairs)
    if (repairs.length === 0) {
      const paths = joinRecords(surveys.flatMap((survey) => survey.paths))
      if (paths) await git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], paths)
      return git.run(["write-tree"])
    }
    await setEntries(git, repairs)
  }
}

interface Survey {
  /** To be read from disk. */
  paths: string[]
  /** Entries to set before the survey can be trusted. */
  repairs: Entry[]
}

/** Finds the untracked files, and the entries that hide files from git. */
async function surveyEntries(git: Git): Promise<Survey> {
  const [listing, sparse] = await together(
    git.run(["ls-files", "-svz", "--cached", "--others", "--exclude-standard"]),
    git.ask(["config", "--type=bool", "core.sparseCheckout"]),
  )
  const survey: Survey = { paths: [], repairs: [] }
  const nestedRepositories: string[] = []
  for (const [record] of `\0${listing}`.matchAll(UNUSUAL)) {
    const [tag, rest] = [record[1]!, record.slice(3)]
    if (tag === "?") {
      if (rest.endsWith("/")) nestedRepositories.push(rest)
      else survey.paths.push(rest)
      continue
    }
    // In a sparse checkout git has already taken this mark off the files that are present.
    if (sparse === "true" && tag.toUpperCase() === "S") continue
    const entry = parseEntry(rest)
    if (entry.mode === GITLINK) nestedRepositories.push(`${entry.path}/`)
    // Setting an entry afresh drops its assume-unchanged or skip-worktree mark, its conflict and its times.
    else survey.repairs.push(entry)
  }
  if (nestedRepositories.length > 0) {
    // Git walks a nested repository like any folder once an entry lies in it. That entry then reads as deleted.
    const id = await git.run(["hash-object", "-w", "--stdin"], "")
    for (const folder of nestedRepositories) survey.repairs.push({ mode: "100644", id, path: `${folder}.dag-absent` })
  }
  return survey
}

/** Finds the tracked files that may have changed. */
async function surveyChanges(git: Git, root: string): Promise<Survey> {
  const survey: Survey = { paths: [], repairs: [] }
  for (const entry of parseChanges(await git.run(["diff-files", "-z", "--ignore-submodules=dirty"]))) {
    const isDisplaced = entry.mode === GITLINK || (entry.mode === ABSENT && !isSimplyGone(root, entry.path))
    if (isDisplaced) survey.repairs.push({ ...entry, mode: ABSENT })
    else survey.paths.push(entry.path)
  }
  return survey
}

/** False if a folder has taken the file's place, or something else has taken that of one of its folders. */
function isSimplyGone(root: string, path: string): boolean {
  const names = path.split("/")
  for (let depth = 1; depth <= names.length; depth++) {
    const stats = lstatSync(pathIn(root, names.slice(0, depth).join("/")), { throwIfNoEntry: false })
    if (!stats?.isDirectory()) return !stats
  }
  return false
}

function parseEntry(record: string): Entry & { stage: string } {
  const tab = record.indexOf("\t")
  const [mode, id, stage] = record.slice(0, tab).split(" ") as [string, string, string]
  return { mode, id, stage, path: record.slice(tab + 1) }
}
