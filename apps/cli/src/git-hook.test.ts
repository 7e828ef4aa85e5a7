import { join } from "node:path"
import { expect, test } from "bun:test"
import { agent, check, nodeOf, repository } from "./testing/repository.ts"

/** Runs `dag` with what git gives a hook. */
async function fromHook(repo, ...args) {
  const env = { ...repo.env, GIT_DIR: join(repo.cwd, ".git"), GIT_INDEX_FILE: join(repo.cwd, ".git/index") }
  return JSON.parse((await repo.launch([...repo.command, "--json", ...args], { env }).ended).stdout)
}

test("from a hook, git in a worktree works on that worktree, and never on the user's checkout", async () => {
  const repo = repository()
  repo.write("staged", "The user's.\n")
  repo.git("add", "staged")
  const before = repo.checkout()
  const reset = check("git reset -q --hard")
  const plan = repo.plan([agent("a", "echo a > a; git add -A")], { workspace: "worktree", finalChecks: [reset] })
  expect(await fromHook(repo, "run", plan, "--dry-run")).toMatchObject({ ok: true })
  expect(repo.checkout()).toEqual(before)
  expect(await fromHook(repo, "run", plan)).toMatchObject({ snapshot: { accepted: true } })
  expect(repo.checkout()).toEqual(before)
})

test("from a hook, a command in the shared directory sees the hook's index", async () => {
  const repo = repository()
  const result = await fromHook(repo, "run", repo.plan([{ id: "a", run: "printenv GIT_INDEX_FILE" }]))
  expect(nodeOf(result, "a").output).toEndWith(".git/index\n")
})
