import { expect, test } from "bun:test"
import { scratchRepositories, shell, until, withEnv } from "./testing/repo.ts"

const repository = scratchRepositories()
const gate = (home, name) => `echo ${name} >> ${home}/log; until [ -e ${home}/${name} ]; do sleep 0.01; done`

test("a check reports its code, both ends of both streams, and what it changed", async () => {
  const run = await repository().start()
  const seen = await run.do("check", { check: shell("seq 100000; echo err >&2; echo x > a; exit 3") })
  expect(seen).toMatchObject({ code: 3, failure: "exited with code 3", stderr: "err\n", changed: ["a"] })
  expect(seen.stdout).toMatch(/^1\n2\n.{4000,4200}bytes left out.{4000,4200}\n100000\n$/s)
  expect(await run.do("check", { check: shell("git add a") })).toMatchObject({ code: 0, changed: ["a"] })
  expect(await run.do("check", { check: { command: "./none", args: [] } })).toMatchObject({
    code: null,
    unstarted: true,
  })
})

test("a check is told of its run, and of no node", async () => {
  const run = await repository().start()
  const check = shell('echo "$DAG_RUN_ID ${DAG_NODE_ID-no} ${DAG_ATTEMPT-no} ${DAG_MODEL-no}"')
  const outer = { DAG_NODE_ID: "outer", DAG_ATTEMPT: "9", DAG_MODEL: "outer" }
  expect((await withEnv(outer, () => run.do("check", { check }, { nodeId: "n" }))).stdout).toBe(
    `${run.runId} no no no\n`,
  )
})

test("a check that times out has no code, even if it then exits with 0", async () => {
  const run = await repository().start()
  const check = { ...shell("trap 'exit 0' TERM; echo began; sleep 60 & wait"), timeoutMs: 1000 }
  expect(await run.do("check", { check })).toMatchObject({
    code: null,
    failure: "timed out after 1s",
    stdout: "began\n",
  })
})

test("checks on one seat share its setup and ignored output, but not a change to its files", async () => {
  const repo = repository()
  const run = await repo.start({ setup: [shell("echo ran >> ../../log; touch generated")] })
  const check = (script) => run.do("check", { check: shell(script), seat: { worktree: "check-0", commit: repo.head } })
  const { before } = await check("touch ignored")
  expect(await check("cat ignored generated; rm a")).toMatchObject({ code: 0, before, changed: ["a"] })
  expect(run.lines("log")).toHaveLength(1)
  expect(await check("cat a generated")).toMatchObject({ code: 0, before, after: before })
})

test("a reviewer gets the prompt and a bounded diff, and both ends of its reply come back", async () => {
  const run = await repository().start()
  const { from, to, commit } = await run.attempt("seq 200000 > big")
  const reviewer = { driver: "command", name: "reviewer", ...shell("tee ../../prompt; echo; echo PASS") }
  const seen = await run.do(
    "review",
    { prompt: "Judge.", change: [from, to], seat: { worktree: "agent-1", commit } },
    { reviewer },
  )
  expect(seen).toMatchObject({ code: 0, after: seen.before, runStats: { turns: 0 } })
  expect(seen.stdout).toMatch(/^Judge\.\n\nThe start of the change.*\+1\n.*\nPASS\n$/s)
  expect(run.lines("prompt").length).toBeLessThan(50_000)
})

test("the next owner adopts setup and a check, and moves nothing under them", async () => {
  const repo = repository()
  const run = await repo.start()
  const setup = [shell(`touch generated; ${gate(repo.home, "one")}`)]
  const operation = {
    kind: "check",
    check: shell(`rm a; ${gate(repo.home, "two")}`),
    seat: { worktree: "check-0", commit: repo.head },
  }
  for (const name of ["one", "two"]) {
    void run.owner.perform(1, operation, { setup })
    await until(() => run.lines("log").includes(name))
    await run.changeOwner()
    repo.sh(`touch ../${name}`)
  }
  const seen = await run.owner.perform(1, operation, { setup })
  expect(seen).toMatchObject({ code: 0, changed: ["a"] })
  expect(repo.sh(`git diff --name-only HEAD ${seen.before.tree}`)).toBe("generated")
  expect(run.lines("log")).toEqual(["one", "two"])
})

test("a repeated check in the shared directory is lost if the files changed meanwhile", async () => {
  const repo = repository()
  const run = await repo.start()
  const operation = { kind: "check", check: shell("true") }
  const seen = await run.owner.perform(1, operation)
  await run.changeOwner()
  expect(await run.owner.perform(1, operation)).toEqual(seen)
  repo.sh("echo x > a")
  expect(await run.owner.perform(1, operation)).toEqual({ mishap: "lost" })
})

test("a stop starts no command, and ends one that an earlier owner left", async () => {
  const repo = repository()
  const run = await repo.start()
  const operation = { kind: "check", check: shell(gate(repo.home, "never")) }
  const stopped = (number) => {
    const result = run.owner.perform(number, operation)
    run.owner.stop(number)
    return result
  }
  expect(await stopped(1)).toEqual({ mishap: "stopped" })
  expect(run.keeper.launches.size).toBe(0)
  void run.owner.perform(2, operation)
  await until(() => run.lines("log").length > 0)
  await run.changeOwner()
  expect(await stopped(2)).toEqual({ mishap: "stopped" })
  expect(await run.keeper.launches.get(`${run.runId}.2`).promise).toMatchObject({ outcome: { kind: "stopped" } })
})
