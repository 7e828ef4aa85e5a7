import { open, utimes, writeFile } from "node:fs/promises"
import { join } from "node:path"
import type { Identity } from "@omo-dag/core"
import { ifPresent } from "./files.ts"
import { decode, type Git, joinRecords, records, together } from "./git.ts"
import { type Checkout, openRepository, resolveCommit } from "./repository.ts"
import { setEntries } from "./trees.ts"

/** In `ls-files -svz`, every record but those of plain tracked files and symlinks. */
const UNUSUAL = /\0(?!H 1[02])([^\0]+)/g

/** Changes neither the real index nor any file. It only adds objects. */
export async function identityOf(dir: string): Promise<Identity> {
  return identify(await openRepository({ cwd: dir }))
}

/** Works on copies of the real index, whose record of sizes and times spares git from reading unchanged files. */
export async function identify({ git, gitDir }: Checkout): Promise<Identity> {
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
      return treeOfFiles(copy)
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
    ...stages.map((entry) => ({ ...entry, mode: "0" })),
    ...stages.map((entry) => ({ ...entry, path: `${entry.path}~stage${entry.stage}` })),
  ])
  return git.run(["write-tree"])
}

async function treeOfFiles(git: Git): Promise<string> {
  const isSparse = (await git.ask(["config", "--type=bool", "core.sparseCheckout"])) === "true"
  const updateTracked = (): Promise<string> => git.run(["add", "--update", ...(isSparse ? ["--sparse"] : [])])
  await updateTracked()
  let survey = await surveyIndex(git, isSparse)
  if (survey.repairs.length > 0) {
    do {
      await setEntries(git, survey.repairs)
      survey = await surveyIndex(git, isSparse)
    } while (survey.repairs.length > 0)
    await updateTracked()
  }
  if (survey.untracked.length > 0) {
    await git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], joinRecords(survey.untracked))
  }
  return git.run(["write-tree"])
}

type IndexEntry = ReturnType<typeof parseEntry>

/** Lists the untracked files, and the entries to set so that git looks at what it would pass over. */
async function surveyIndex(git: Git, isSparse: boolean): Promise<{ untracked: string[]; repairs: IndexEntry[] }> {
  const listing = await git.run(["ls-files", "-svz", "--cached", "--others", "--exclude-standard"])
  const untracked: string[] = []
  const repairs: IndexEntry[] = []
  const nestedRepositories: string[] = []
  for (const [, record] of `\0${listing}`.matchAll(UNUSUAL)) {
    const [tag, rest] = [record![0]!, record!.slice(2)]
    if (tag === "?") {
      ;(rest.endsWith("/") ? nestedRepositories : untracked).push(rest)
      continue
    }
    const entry = parseEntry(rest)
    // In a sparse checkout git has already taken this mark off the files that are present.
    if (isSparse && tag.toUpperCase() === "S") continue
    if (entry.mode === "160000") nestedRepositories.push(`${entry.path}/`)
    // Setting an entry afresh drops its assume-unchanged or skip-worktree mark, and its times.
    else repairs.push(entry)
  }
  if (nestedRepositories.length > 0) {
    // Git walks a nested repository like any folder once an entry lies in it. The next update drops that entry.
    const id = await git.run(["hash-object", "-w", "--stdin"], "")
    repairs.push(
      ...nestedRepositories.map((folder) => ({ mode: "100644", id, stage: "0", path: `${folder}.dag-absent` })),
    )
  }
  return { untracked, repairs }
}

function parseEntry(record: string): { mode: string; id: string; stage: string; path: string } {
  const tab = record.indexOf("\t")
  const [mode, id, stage] = record.slice(0, tab).split(" ") as [string, string, string]
  return { mode, id, stage, path: record.slice(tab + 1) }
}
