import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import { removeWorktrees } from "./index.ts"
import { scratchRepositories, sh, shell, until } from "./testing/repo.ts"

const repository = scratchRepositories()
const DIVERGE =
  "git switch -qc one; echo 1 > a; git commit -am 1; git switch -qc two HEAD^; echo 2 > a; git commit -am 2"
const STATE =
  "LC_ALL=C git status; find . -path ./.git -prune -o -name ignored -o -print | sort; cat a b src/c; ls -ld src | cut -c1-4"

test.each([
  ["edited", "echo x > a; rm b; mkdir -p new/deep; touch new/deep/f; git add a", true],
  ["in a merge", `${DIVERGE}; git merge one || true`, true],
  ["in a rebase", `${DIVERGE}; git rebase one || true`, true],
  ["without its .git file", "rm .git", true],
  ["as a repository of its own", "rm .git; git init; git init src; git init nested", true],
  ["with stale locks", 'd=$(git rev-parse --git-dir); touch "$d/index.lock" "$d/HEAD.lock" "$d/locked"', true],
  [
    "with hidden edits",
    "git update-index --skip-worktree a; git update-index --assume-unchanged b; echo x | tee a b",
    true,
  ],
  ["sparse", "git sparse-checkout set nothing", true],
  ["with its own ignore file", "echo hidden > src/.gitignore; touch src/hidden", true],
  ["with read-only folders", "echo x > src/c; mkdir ro; touch ro/f; chmod a-w src ro .", false],
  ["with a broken index", 'echo x > "$(git rev-parse --git-dir)/index"', false],
  ["half registered", 'd=$(git rev-parse --git-dir); : > "$d/commondir"; rm "$d/HEAD"', false],
  ["unregistered", 'rm -r "$(git rev-parse --git-dir)"', false],
  ["deleted", 'rm -r "$PWD"', false],
])("a worktree that was left %s is made as new", async (_, script, keepsIgnored) => {
  const repo = repository()
  const run = await repo.start()
  const ground = await run.prepare()
  const fresh = sh(ground.cwd, STATE)
  sh(ground.cwd, `touch ignored; ${script}`)
  const branches = repo.sh("git for-each-ref")
  expect(await run.prepare()).toEqual(ground)
  expect(sh(ground.cwd, STATE)).toBe(fresh)
  if (keepsIgnored) expect(existsSync(join(ground.cwd, "ignored"))).toBe(true)
  expect(repo.sh("git for-each-ref")).toBe(branches)
  expect(repo.sh("git worktree list").split("\n")).toHaveLength(2)
})

test("many worktrees are made at once, whole even if the user's checkout is sparse", async () => {
  const repo = repository()
  repo.sh("git sparse-checkout set nothing")
  const run = await repo.start()
  const grounds = await Promise.all(
    Array.from({ length: 8 }, (_, index) => run.prepare({ worktree: `agent-${index}` })),
  )
  expect(grounds.map(({ cwd }) => sh(cwd, "cat src/c"))).toEqual(Array(8).fill("c"))
})

test("setup runs when a worktree is new, holds another tree, or was not set up to the end", async () => {
  const repo = repository()
  const run = await repo.start({
    setup: [shell("echo ran >> ../../log; touch ignored; test ! -e ../../fail || { echo why >&2; exit 3; }")],
  })
  const { cwd } = await run.prepare()
  await run.prepare()
  expect(run.lines("log")).toHaveLength(1)
  sh(cwd, "echo x > a; touch ../../fail")
  expect(await run.prepare()).toEqual({
    mishap: "setup_failed",
    message: expect.stringMatching(/`sh -ec 'echo ran.*code 3\nwhy$/),
  })
  repo.sh("rm ../fail")
  await run.prepare()
  sh(cwd, 'rm -r "$PWD"')
  await run.prepare()
  expect(run.lines("log")).toHaveLength(4)
})

test("removing the pool leaves other worktrees registered, even those whose folders are away", async () => {
  const repo = repository()
  const run = await repo.start()
  sh((await run.prepare()).cwd, "chmod a-w src")
  repo.sh("git worktree add -q ../away; rm -r ../away; mkdir ../pool.kept-1; ln -s . ../link")
  await removeWorktrees(repo.root, join(repo.home, "link", "pool"))
  expect(repo.sh("ls .git/worktrees")).toBe("away")
  await until(
    () =>
      readdirSync(repo.home)
        .filter((name) => name.startsWith("pool"))
        .join() === "pool.kept-1",
  )
})
