import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, setDefaultTimeout, test } from "bun:test"
import * as fc from "fast-check"
import { command, isAlive, scratchRuns, sh, until } from "../testing/harness.ts"

setDefaultTimeout(30_000)
const scratch = scratchRuns()
/** A shell line that starts a process in a session of its own, which writes its pid to `file`. */
const daemon = (file, prefix = "") =>
  `${prefix} perl -MPOSIX -e 'setsid; open F, ">${file}"; print F $$; close F; sleep 60' & until [ -s ${file} ]; do sleep 0.01; done`

test("instructions and the prompt arrive on stdin, and arguments see no shell", async () => {
  const { run } = scratch().local()
  expect((await run({ ...command("cat"), instructions: "Be brief." }, { prompt: "Go." })).output.text).toBe(
    "Be brief.\n\nGo.",
  )
  expect((await run(command("echo", "$HOME; *"))).output.text).toBe("$HOME; *\n")
})

test("a command that neither reads its prompt nor writes succeeds", async () => {
  const outcome = await scratch()
    .local()
    .run(command("true"), { prompt: "x".repeat(1 << 20) })
  expect(outcome).toMatchObject({ kind: "succeeded", output: { text: "", bytes: 0 } })
})

test("the standard streams can be opened by name, and nothing is truncated", async () => {
  const { start, heard, transcript } = scratch().local()
  const launch = start(sh("set -e; echo one; echo two > /dev/stdout; echo err > /dev/stderr; cat /dev/stdin"), {
    prompt: "in\n",
  })
  expect(await heard.outcome(launch)).toMatchObject({ kind: "succeeded", output: { text: "one\ntwo\nin\n" } })
  expect(transcript(launch).split("\n").sort()).toEqual(["", "err", "in", "one", "two"])
})

test("stdout is kept byte for byte, whatever its size", async () => {
  const { start, heard, cwd, results } = scratch().local()
  const property = fc.asyncProperty(fc.uint8Array({ minLength: 1 }), fc.nat(300_000), async (pattern, size) => {
    const bytes = Buffer.alloc(size, pattern)
    writeFileSync(join(cwd, "data"), bytes)
    const launch = start(command("cat", "data"))
    const { output } = await heard.outcome(launch)
    const kept = output.inFile ? readFileSync(results.pathOf(launch.taskId, "out")) : Buffer.from(output.text)
    expect(kept.equals(bytes)).toBe(true)
  })
  await fc.assert(property, { seed: 1, numRuns: 30 })
})

test("the environment is the base, then the agent's, then the launch's", async () => {
  const base = { PATH: process.env.PATH, A: "base", B: "base", PWD: "/", DAG_MODEL: "outer" }
  const { run, cwd, runId } = scratch().local({ env: () => base })
  const envOf = async (agent) => {
    const { output } = await run({ ...command("env"), ...agent }, { attempt: 3 })
    return Object.fromEntries(
      output.text
        .trim()
        .split("\n")
        .map((line) => line.split("=")),
    )
  }
  expect(await envOf({ env: { B: "agent", DAG_TASK_ID: "forged" }, model: "m" })).toEqual({
    PATH: base.PATH,
    A: "base",
    B: "agent",
    PWD: cwd,
    DAG_RUN_ID: runId,
    DAG_NODE_ID: "n",
    DAG_ATTEMPT: "3",
    DAG_INPUTS: expect.any(String),
    DAG_TASK_ID: `${runId}.1`,
    DAG_MODEL: "m",
  })
  expect(await envOf({})).not.toHaveProperty("DAG_MODEL")
})

test.each([
  ["echo out; echo bad >&2; exit 3", "exited with code 3: bad"],
  ["echo out; exit 1", "exited with code 1: out"],
  ["kill -9 $$", "was killed by SIGKILL"],
])("`%s` fails with its last words", async (script, message) => {
  expect(await scratch().local().run(sh(script))).toMatchObject({ kind: "failed", code: "task_error", message })
})

test("a launch that cannot start says why", async () => {
  const { run, cwd } = scratch().local()
  writeFileSync(join(cwd, "script"), "#!/bin/sh\n")
  const because = (text) => ({ code: "start_failed", message: expect.stringContaining(text) })
  expect(await run(command("no-such-program"))).toMatchObject(because('"no-such-program": not found on PATH'))
  expect(await run(command("./script"))).toMatchObject(because('"./script": not executable'))
  writeFileSync(join(cwd, "foreign"), "#!/no/such/shell\n", { mode: 0o755 })
  expect(await run(command("./foreign"))).toMatchObject(because("its interpreter was not found"))
  expect(await run(command("true"), { cwd: join(cwd, "absent") })).toMatchObject(because("absent does not exist"))
  expect(await run(command("echo", "a\0b"))).toMatchObject(because("null bytes"))
})

test("attempts leave no descriptor open", async () => {
  const { run } = scratch().local()
  const before = readdirSync("/dev/fd").length
  for (let round = 0; round < 200; round++) await run(command(round % 2 ? "cat" : "no-such-program"), { prompt: "x" })
  // The difference is the stock of spare pipes.
  expect(readdirSync("/dev/fd").length).toBeLessThan(before + 150)
})

test("success ends what is left in the group, and a daemon that holds stdout neither dies nor hangs it", async () => {
  const { run, pidIn, defer } = scratch().local()
  const outcome = await run(sh(`sleep 60 & echo $! > member; ${daemon("daemon")}; echo last`))
  const pid = await pidIn("daemon")
  defer(() => process.kill(pid))
  expect(outcome).toMatchObject({ kind: "succeeded", output: { text: "last\n" } })
  expect([isAlive(await pidIn("member")), isAlive(pid)]).toEqual([false, true])
})

test("a failure ends processes that have left the group and the family", async () => {
  const { run, pidIn } = scratch().local()
  expect((await run(sh(`${daemon("daemon")}; exit 1`))).kind).toBe("failed")
  expect(isAlive(await pidIn("daemon"))).toBe(false)
})

test("a stop ends the group, unmarked descendants and marked orphans, and spares other attempts", async () => {
  const { start, runner, heard, pidIn, runId } = scratch().local()
  const launch = start(
    sh(`(env -i sleep 60 & echo $! > member); (${daemon("orphan")}); ${daemon("unmarked", "env -i")}; wait`),
  )
  start(sh("echo $$ > other; sleep 60"), { taskId: `${runId}.10` })
  const pids = await Promise.all(["member", "orphan", "unmarked", "other"].map(pidIn))
  runner.stop(launch.taskId)
  expect((await heard.outcome(launch)).kind).toBe("stopped")
  expect(pids.map(isAlive)).toEqual([false, false, false, true])
})

test("a command may clean up after SIGTERM, even if suspended, and its exit code 0 is no success", async () => {
  const { start, runner, heard, pidIn } = scratch().local()
  const launch = start(
    sh("trap 'sleep 0.05 && echo cleaned; exit 0' TERM; echo $$ > pid; while :; do sleep 0.05; done"),
  )
  process.kill(await pidIn("pid"), "SIGSTOP")
  runner.stop(launch.taskId)
  expect(await heard.outcome(launch)).toMatchObject({ kind: "stopped", output: { text: "cleaned\n" } })
})

test("a tree that ignores SIGTERM is killed before the outcome is told", async () => {
  const { start, runner, heard, pidIn } = scratch().local()
  const launch = start(sh(`trap '' TERM; echo $$ > leader; ${daemon("daemon")}; wait`))
  const pids = await Promise.all(["leader", "daemon"].map(pidIn))
  runner.stop(launch.taskId)
  await heard.outcome(launch)
  expect(pids.map(isAlive)).toEqual([false, false])
})

test("the latest line of output is the activity, and reaches the transcript while the command runs", async () => {
  const { start, heard, transcript } = scratch().local()
  const launch = start(sh("echo one; sleep 0.02; echo two; sleep 60"))
  await until(() => heard.activities.at(-1)?.activity === "two")
  expect(transcript(launch)).toBe("one\ntwo\n")
})

/** Results on a disk that is slower than any writer. */
function slowly(results) {
  return {
    ...results,
    open(taskId) {
      const writer = results.open(taskId)
      return Object.assign(writer, { transcript: () => Bun.sleepSync(30) })
    },
  }
}

test("a command that writes faster than the disk still times out", async () => {
  const run = scratch()
  const flood = sh("head -c 20000000 /dev/zero; echo yes > finished")
  const outcome = await run.local({ results: slowly(run.results) }).run(flood, { timeoutMs: 100 })
  expect([outcome.message, run.read("finished")]).toEqual(["timed out after 100ms", ""])
})

test("on a slow disk no output is lost, though a daemon keeps stdout open", async () => {
  const run = scratch()
  const outcome = await run
    .local({ results: slowly(run.results) })
    .run(sh(`${daemon("pid")}; head -c 1000000 /dev/zero`))
  process.kill(await run.pidIn("pid"))
  expect(outcome).toMatchObject({ kind: "succeeded", output: { bytes: 1_000_000 } })
})
