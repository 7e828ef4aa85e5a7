import { join } from "node:path"
import { expect, test } from "bun:test"
import { scratchRepositories, sh, shell } from "./testing/repo.ts"

const repository = scratchRepositories()
const changes = (repo, { from, to }) => repo.sh(`git diff --name-status --no-renames ${from} ${to}`).split("\n")

test.each([
  ["left it uncommitted", "true"],
  ["committed on a branch", "git switch -qc mine; git add -A; git commit -m mine"],
  ["checked out the result branch", "git switch -q dag/k"],
  ["removed the .git file", "rm .git"],
  ["left a lock", 'touch "$(git rev-parse --git-dir)/index.lock"'],
])("work is one commit on the tip, though the agent %s", async (_, script) => {
  const repo = repository()
  const run = await repo.start()
  const ground = await run.prepare()
  sh(ground.cwd, `echo x > a; echo n > new; ${script}`)
  const work = await run.capture(ground, { taskId: `${run.runId}.7` })
  expect(changes(repo, work)).toEqual(["M\ta", "A\tnew"])
  expect(work.ref).toBe(`refs/dag/${run.runId}/7`)
  expect(repo.sh(`git log -1 --format='%H %T %P' ${work.ref}`)).toBe(`${work.commit} ${work.to} ${repo.head}`)
  expect(await run.capture(ground, { taskId: `${run.runId}.7` })).toEqual({ ...work, identity: expect.anything() })
  expect(await run.do("land", { from: repo.head, to: work.commit })).toEqual({})
})

test("what setup adds or changes is not the agent's work", async () => {
  const repo = repository("seq 9 > lock; echo a > a")
  const run = await repo.start({ setup: [shell("echo setup >> lock; echo g > generated; echo g > adopted")] })
  const idle = await run.attempt("true")
  expect(idle.to).toBe(idle.from)
  const work = await run.attempt(
    "cat generated; echo x > a; echo mine > adopted; (echo agent; cat lock) > t; mv t lock",
  )
  expect(changes(repo, work)).toEqual(["M\ta", "A\tadopted", "M\tlock"])
  expect(repo.sh(`git show ${work.to}:adopted ${work.to}:lock`)).toBe(`mine\nagent\n${repo.sh("seq 9")}`)
  expect((await run.attempt("true", { carry: work.commit })).to).toBe(work.to)
})

test("carried work comes with its conflicts, which setup does not see and which stand until they are resolved", async () => {
  const repo = repository()
  const run = await repo.start({ setup: [shell("! grep '<<<' a")] })
  const { commit: tip } = await run.attempt("echo theirs > a")
  const rejected = await run.attempt("echo mine > a; echo mine > b")
  expect(await run.do("stack", { ref: rejected.ref, onto: tip, message: "m" })).toEqual({ conflicts: ["a"] })
  const lazy = await run.attempt("grep '<<<' a; grep mine b", { tip, carry: rejected.commit })
  expect(lazy).toMatchObject({ ground: { conflicts: ["a"], identity: { head: tip } }, unresolved: ["a"] })
  const done = await run.attempt("echo both > a", { tip, carry: lazy.commit })
  expect(done).toMatchObject({ ground: { conflicts: ["a"] }, unresolved: [] })
  expect(changes(repo, done)).toEqual(["M\ta", "M\tb"])
})

test("markers are found in a file that the project keeps out of diffs", async () => {
  const run = await repository("echo a > a.lock; echo '*.lock -diff' > .gitattributes").start()
  const { commit: tip } = await run.attempt("echo theirs > a.lock")
  const { commit: carry } = await run.attempt("echo mine > a.lock")
  expect(await run.attempt("grep '<<<' a.lock", { tip, carry })).toMatchObject({ unresolved: ["a.lock"] })
})

test("work that git cannot record leaves the pool, and the message says where it is", async () => {
  const repo = repository()
  repo.sh("git config filter.broken.clean false; git config filter.broken.required true")
  const run = await repo.start()
  const ground = await run.prepare()
  sh(ground.cwd, "echo 'precious filter=broken' > .gitattributes; echo work > precious")
  const failed = await run.capture(ground, { taskId: `${run.runId}.7` })
  expect(failed).toEqual({ mishap: "git_failed", message: expect.stringMatching(/filter.*kept in \S+pool\.kept-7$/s) })
  expect((await run.capture(ground, { taskId: `${run.runId}.7` })).message).toEndWith("pool.kept-7")
  expect(await run.prepare()).toEqual(ground)
  expect(repo.sh("cat ../pool.kept-7/precious")).toBe("work")
})

test("a folder that cannot be read is never silently left out", async () => {
  const repo = repository()
  const { to, message } = await (await repo.start()).attempt("mkdir shut; echo work > shut/f; chmod 0 shut")
  // The superuser reads it all the same.
  const read = to ? `git show ${to}:shut/f` : `cd ${message.split(" ").at(-1)}; chmod 700 shut; cat shut/f`
  expect(repo.sh(read)).toBe("work")
})

test("bounds are relative to the start folder, and hold for both sides of a rename and for carried work", async () => {
  const repo = repository("mkdir -p app/test; echo t > app/test/t; echo a > a")
  const run = await repo.start({ cwd: join(repo.root, "app") })
  const bounds = { protect: ["test/**"] }
  const first = await run.attempt("git mv test/t moved; echo x > ../a", { bounds })
  expect(first.trespass).toEqual({ tree: first.from, files: ["app/test/t"] })
  expect((await run.attempt("true", { bounds, carry: first.commit })).trespass).toEqual(first.trespass)
  expect((await run.attempt("git checkout HEAD test", { bounds, carry: first.commit })).trespass).toBeUndefined()
})

test("in the shared directory a trespass stands until it is undone, and no ref is written", async () => {
  const repo = repository()
  const run = await repo.start()
  const refs = repo.sh("git for-each-ref")
  const attempt = async (script, earlier) => {
    const ground = await run.do("identify")
    repo.sh(script)
    return (await run.capture(ground, { worktree: undefined, bounds: { writes: ["src"] }, earlier })).trespass
  }
  const first = await attempt("echo x > a; echo x > src/c")
  expect(first.files).toEqual(["a"])
  repo.sh("echo by the user > b")
  const second = await attempt("echo x > b", first)
  expect(second.files).toEqual(["a", "b"])
  expect(await attempt("echo a > a; echo by the user > b", second)).toBeUndefined()
  expect(repo.sh("git for-each-ref")).toBe(refs)
})

test("work is kept aside even if the repository cannot be opened at all", async () => {
  const repo = repository()
  const run = await repo.start()
  const ground = await run.prepare()
  sh(ground.cwd, "echo work > precious")
  await run.changeOwner()
  repo.sh("mv .git ../away")
  const { message } = await run.capture(ground)
  repo.sh("mv ../away .git")
  await run.prepare()
  expect(repo.sh(`cat ${message.split(" ").at(-1)}/precious`)).toBe("work")
})
