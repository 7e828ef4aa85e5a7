// Identities and pooled worktrees in a repository of 50,000 files, against plain git.
import { $ } from "bun"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { type OperationResult, type RunId, taskIdOf } from "../packages/dag-core/src/index.ts"
import { awaitGitLock, StateFolder } from "../packages/dag-store/src/index.ts"
import { identityOf, openWorkspace } from "../packages/dag-workspace/src/index.ts"
import { elapsedMs, medians, type Options, type Row } from "./measure.ts"

const FOLDERS = 500
const FILES_PER_FOLDER = 100
const TARGET = 1 / 4

export async function* workspace({ rounds = 5 }: Options): AsyncIterable<Row> {
  const home = mkdtempSync(join(tmpdir(), "dag-bench-"))
  try {
    const commits = await makeRepository(join(home, "repo"))
    yield { name: "identity / read-tree, add -A", target: TARGET, ...(await measureIdentity(home, rounds)) }
    yield { name: "pooled worktree / worktree add", target: TARGET, ...(await measurePool(home, commits, rounds)) }
  } finally {
    rmSync(home, { recursive: true, force: true })
  }
}

/** Gives two commits that differ in a few files, and leaves an edit and a new file uncommitted. */
async function makeRepository(root: string): Promise<string[]> {
  for (let folder = 0; folder < FOLDERS; folder++) {
    mkdirSync(join(root, `d${folder}`), { recursive: true })
    for (let file = 0; file < FILES_PER_FOLDER; file++) {
      writeFileSync(join(root, `d${folder}`, `f${file}.ts`), `export const value = "${folder}.${file}"\n`.repeat(20))
    }
  }
  const git = ["git", "-C", root, "-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"]
  const commit = [...git, "commit", "-qam", "files", "--no-gpg-sign", "--no-verify"]
  await $`${git} init -q && ${git} add -A && ${commit} && ${git} repack -adq`
  for (let folder = 0; folder < 10; folder++) writeFileSync(join(root, `d${folder}`, "f0.ts"), "changed\n")
  await $`${commit}`
  for (const name of ["d0/f1.ts", "new.ts"]) writeFileSync(join(root, name), "uncommitted\n")
  return (await $`${git} rev-list HEAD`.text()).trim().split("\n")
}

function measureIdentity(home: string, rounds: number): Promise<Record<"measured" | "baseline", number>> {
  const root = join(home, "repo")
  const env = { ...process.env, GIT_INDEX_FILE: join(home, "index") }
  return medians(rounds, {
    measured: () => elapsedMs(() => identityOf(root)),
    baseline() {
      rmSync(env.GIT_INDEX_FILE, { force: true })
      return elapsedMs(() => $`git read-tree HEAD && git add -A && git write-tree`.cwd(root).env(env).quiet())
    },
  })
}

async function measurePool(
  home: string,
  commits: string[],
  rounds: number,
): Promise<Record<"measured" | "baseline", number>> {
  const [cwd, runId, folder] = [join(home, "repo"), "bench" as RunId, new StateFolder(join(home, "state"))]
  await folder.create()
  using lock = await awaitGitLock(folder, runId)
  let answer: (result: OperationResult) => void
  const pool = openWorkspace(
    {
      runId,
      cwd,
      poolFolder: join(home, "pool"),
      gitLock: async () => lock,
      launch: async () => ({ kind: "gone" }),
      stopLaunch() {},
    },
    (_, result) => answer(result),
  )
  let orders = 0
  async function prepare(): Promise<void> {
    const operation = { kind: "prepare", worktree: "agent-0", tip: commits[orders % 2]! } as const
    const result = await new Promise<OperationResult>((resolve) => {
      answer = resolve
      pool.perform({ id: taskIdOf(runId, ++orders), operation, setup: [] })
    })
    if ("mishap" in result) throw new Error(JSON.stringify(result))
  }
  await prepare()
  return await medians(rounds, {
    baseline: (round) => elapsedMs(() => $`git worktree add -q --detach ${join(home, `added-${round}`)}`.cwd(cwd)),
    measured: () => elapsedMs(prepare),
  })
}
