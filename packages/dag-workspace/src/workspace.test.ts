import { join } from "node:path"
import { expect, test } from "bun:test"
import { claimLock, StateFolder } from "@omo-dag/store"
import { scratchRepositories } from "./testing/repo.ts"

const repository = scratchRepositories()

/** Runs an owner to its end, with a `git` that first runs `script`. */
async function ownWith(repo, { runId, cwd, branch }, script) {
  const { home, head } = repo
  repo.sh(`mkdir ../bin || exit 0
    printf '#!/bin/sh\\neval "$BEFORE_GIT"; exec ${Bun.which("git")} "$@"' > ../bin/git; chmod +x ../bin/git`)
  const main = join(import.meta.dir, "testing", "owner-main.ts")
  const env = { ...process.env, PATH: `${home}/bin:${process.env.PATH}`, BEFORE_GIT: script }
  return Bun.spawn([process.execPath, main, JSON.stringify({ home, runId, cwd, branch, head })], { env }).exited
}

test("a node lands exactly once, though its owner is killed as each git command starts", async () => {
  const repo = repository()
  const run = await repo.start()
  // Each kind of command kills one owner in each order, and then goes on without it.
  const script = `verb=$(echo "$*" | sed 's/-c [^ ]* //g' | cut -d' ' -f1)
    if mkdir ${repo.home}/killed-$(ls ${repo.home} | grep -c 'result-.$')-$verb 2>/dev/null; then kill -9 $PPID; fi`
  let kills = 0
  for (let code; (code = await ownWith(repo, run, script)) !== 0; kills++) expect(code).toBe(137)
  expect(kills).toBeGreaterThan(8)
  expect(repo.sh("git log --format=%s main..dag/k; git show dag/k:new")).toBe("node\nwork")
  expect(repo.sh("git status --short; git fsck --no-dangling; ls .git/worktrees")).toBe("agent-0")
})

test("a git that outlives its owner keeps the next owner waiting, who then clears the locks that it left", async () => {
  const repo = repository()
  const run = await repo.start()
  const script = `case "$*" in *update-ref*refs/heads/*)
    touch .git/refs/heads/dag/k.lock .git/refs/heads/main.lock; kill -9 $PPID
    while [ -d ${repo.home} -a ! -e ${repo.home}/go ]; do sleep 0.01; done; exit
  esac`
  expect(await ownWith(repo, run, script)).toBe(137)
  expect(await claimLock(new StateFolder(join(repo.home, "state")).lock(run.runId, "git"))).toBeUndefined()
  repo.sh("touch ../go")
  expect(await ownWith(repo, run, "")).toBe(0)
  expect(repo.sh("git show dag/k:new; find .git -name '*.lock'")).toBe("work.git/refs/heads/main.lock")
})
