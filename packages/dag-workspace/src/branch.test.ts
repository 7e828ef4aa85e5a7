import { join } from "node:path"
import { expect, test } from "bun:test"
import { scratchRepositories, sh, withEnv } from "./testing/repo.ts"

const repository = scratchRepositories()
const fixIn = ({ message }) => /`(.*)`/.exec(message)[1]

test("odd files land as they were written, whatever the user's hooks, signing and environment", async () => {
  const repo = repository()
  repo.sh(`git worktree add -q ../linked; echo dirty > a; git stash -q; echo staged > b; git add b
    for hook in reference-transaction post-checkout post-index-change pre-commit; do
      printf '#!/bin/sh\\necho $0 >> ${repo.home}/hooks; exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook
      git config hook.my-$hook.event $hook; git config hook.my-$hook.command "'$PWD/.git/hooks/$hook'"
    done
    git config commit.gpgSign true; git config gpg.program false`)
  const USERS = "cksum .git/index .git/worktrees/linked/index a b; git rev-parse main linked stash"
  const before = repo.sh(USERS)
  const LISTING =
    "find . -name .git -prune -o -type f -exec cksum {} + | sort; find . -type l; find . -type f -perm -100"
  const env = { GIT_DIR: "/nowhere", GIT_WORK_TREE: "/", GIT_INDEX_FILE: "/nowhere", GIT_CONFIG_GLOBAL: "/dev/null" }
  await withEnv(env, async () => {
    const run = await repo.start({ cwd: join(repo.home, "linked", "src") })
    const work = await run.attempt(`mv c 'é *[x]'; rm ../a; chmod +x ../b; ln -s nowhere link; printf '\\0\\1' > ./-rf
      echo x > "$(printf 'n\\nl\\377')"; echo x > ':(top)q"'`)
    const { commit } = await run.do("stack", { ref: work.ref, onto: repo.head, message: "Été\n\nDag-Run: r" })
    expect(await run.do("land", { from: repo.head, to: commit })).toEqual({})
    const seat = await run.prepare({ worktree: "check-0", tip: commit })
    expect(sh(join(seat.cwd, ".."), LISTING)).toBe(sh(join(work.ground.cwd, ".."), LISTING))
    expect(run.lines("hooks")).toEqual([])
  })
  expect(repo.sh("git log -1 --format='%an %s' dag/k")).toBe("omo-dag Été")
  expect(repo.sh(USERS)).toBe(before)
})

test("work is stacked in the user's name, and adds no commit if it changes nothing", async () => {
  const repo = repository()
  repo.sh("git config user.name Configured; git config user.email configured@localhost")
  const run = await repo.start()
  const [one, two] = [await run.attempt("git mv a moved"), await run.attempt("echo more >> a")]
  const { commit } = await run.do("stack", { ref: two.ref, onto: one.commit, message: "two" })
  expect(repo.sh(`git log -1 --format='%an %P' ${commit}; git show ${commit}:moved`)).toBe(
    `Configured ${one.commit}\na\nmore`,
  )
  expect(await run.do("stack", { ref: one.ref, onto: commit, message: "again" })).toEqual({ commit })
  expect(await run.do("stack", { ref: "refs/none", onto: commit, message: "" })).toMatchObject({ mishap: "git_failed" })
})

test.each([
  ["deleted", "git branch -D dag/k"],
  ["moved", "git branch -f dag/k $(git commit-tree -m other HEAD^{tree})"],
  ["checked out", "git switch dag/k"],
  ["checked out", `git worktree add "../it's" dag/k`],
  ["checked out", "git switch dag/k; git rebase --root --exec false || true; test -d .git/rebase-merge"],
])("a landing on a branch that is %s fails, with a command that puts it right", async (cause, script) => {
  const repo = repository()
  const run = await repo.start()
  const landing = { from: repo.head, to: (await run.attempt("echo x > a")).commit }
  repo.sh(script)
  const failed = await run.do("land", landing)
  expect(failed).toEqual({ mishap: "git_failed", message: expect.stringContaining(cause) })
  repo.sh(fixIn(failed).replace("--abort", "--abort; git switch --detach"))
  expect(await run.do("land", landing)).toEqual({})
  expect(repo.sh("git rev-parse dag/k")).toBe(landing.to)
})

test("the branch is found again after the user has deleted it, built on it or rewound it", async () => {
  const repo = repository()
  const run = await repo.start()
  const { commit: tip } = await run.attempt("echo x > a")
  repo.sh("git branch -D dag/k")
  expect(await run.do("locate", { tip })).toEqual({ tip })
  const theirs = repo.sh("git switch -q dag/k; git commit -q --allow-empty -m theirs; git rev-parse HEAD")
  expect(await run.do("locate", { tip })).toEqual({ tip: theirs })
  expect(await run.do("land", { from: repo.head, to: tip })).toEqual({})
  repo.sh("git switch main; git branch -f dag/k main")
  repo.sh(fixIn(await run.do("locate", { tip })))
  expect(await run.do("locate", { tip })).toEqual({ tip })
})
