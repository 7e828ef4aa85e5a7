import { spawn } from "node:child_process"
import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, setDefaultTimeout, test } from "bun:test"
import { Refusal } from "@omo-dag/core"
import { connect } from "@omo-dag/store"
import { command, isAlive, recorder, scratchRuns, sh, until } from "../testing/harness.ts"
import { scriptedPi } from "../testing/scripted-pi.ts"
import { keeperRunner } from "./keeper-runner.ts"

setDefaultTimeout(60_000)
const scratch = scratchRuns()
const gated = sh("echo ran >> runs; echo $$ > pid; until [ -e go ]; do sleep 0.01; done; echo result")

/** A run whose keepers are real processes, one at a time. */
function keptRun() {
  const run = scratch()
  const state = join(run.cwd, "state")
  mkdirSync(state)
  let keeper
  const isGone = () => !keeper || keeper.exitCode !== null || keeper.signalCode !== null
  const dial = () =>
    until(() => {
      const args = [join(import.meta.dir, "../testing/keeper-main.ts"), run.runId, state]
      if (isGone()) keeper = spawn(process.execPath, args, { stdio: "inherit", detached: true })
      return connect(join(state, "socket"))
    })
  run.defer(async () => {
    rmSync(state, { recursive: true, force: true })
    await until(isGone)
  })
  return {
    ...run,
    state,
    dial,
    touch: (name) => writeFileSync(join(run.cwd, name), ""),
    keeperPid: () => keeper.pid,
    keeperExit: async () => (await until(isGone), keeper.exitCode),
    killKeeper: () => (keeper.kill("SIGKILL"), until(isGone)),
    owner(connectTo = dial) {
      const heard = recorder()
      const runner = keeperRunner(connectTo, heard)
      run.defer(() => runner.close())
      const start = (agent, fields) => {
        const launch = run.launch(agent, fields)
        runner.start(launch)
        return launch
      }
      const attach = (launch) => (runner.attach(launch.taskId), heard.final(launch))
      return { runner, heard, start, attach }
    },
  }
}

test("an outcome is on disk when it is told, and the keeper leaves with its owner, after a last sweep", async () => {
  const { owner, read, pidIn, keeperExit } = keptRun()
  const { runner, heard, start } = owner()
  const launch = start(
    sh(`perl -MPOSIX -e 'setsid; print $$; close STDOUT; sleep 60' > pid & until [ -s pid ]; do :; done; echo hello`),
  )
  expect(await heard.outcome(launch)).toMatchObject({ kind: "succeeded", output: { text: "hello\n" } })
  expect(read("state/ledger")).toMatch(/stamped.*spawned.*hello/s)
  const daemon = await pidIn("pid")
  expect(isAlive(daemon)).toBe(true)
  await runner.close()
  expect(isAlive(daemon)).toBe(false)
  expect(await keeperExit()).toBe(0)
})

test("an agent whose time is spent is stopped by the keeper, but only while the run has no owner", async () => {
  const { owner, pidIn } = keptRun()
  const first = owner()
  const launch = first.start(gated, { budgetMs: 1 })
  const pid = await pidIn("pid")
  expect(isAlive(pid)).toBe(true)
  await first.runner.close()
  await until(() => !isAlive(pid))
  expect(await owner().attach(launch)).toMatchObject({ outcome: { kind: "stopped" } })
})

test("an attempt outlives its owner, is adopted at once, and runs once", async () => {
  const { owner, pidIn, touch, read } = keptRun()
  const first = owner()
  const launch = first.start(gated)
  await pidIn("pid")
  await first.runner.close()

  const { runner, heard, start } = owner()
  runner.start(launch)
  expect((await heard.outcome(start(command("true")))).kind).toBe("succeeded")
  touch("go")
  expect((await heard.outcome(launch)).output.text).toBe("result\n")
  expect(heard.findings.filter(({ taskId }) => taskId === launch.taskId).map(({ kind }) => kind)).toEqual([
    "running",
    "ended",
  ])
  expect(read("runs")).toBe("ran\n")
})

test("a later keeper knows what ended with no owner there, and what never launched", async () => {
  const { owner, pidIn, touch, keeperExit, launch: make } = keptRun()
  const first = owner()
  const launch = first.start(gated)
  await pidIn("pid")
  await first.runner.close()
  touch("go")
  expect(await keeperExit()).toBe(0)

  const { attach } = owner()
  expect(await attach(launch)).toMatchObject({ kind: "ended", outcome: { output: { text: "result\n" } } })
  expect((await attach(make(gated))).kind).toBe("unlaunched")
})

test("when the keeper is killed its attempts are gone, processes first, and no earlier result stands in", async () => {
  const { owner, pidIn, read, killKeeper } = keptRun()
  const { heard, start } = owner()
  await heard.outcome(start(sh("echo earlier")))
  const stubborn = start(sh("trap '' TERM; echo $$ > marked; sleep 60"))
  const unmarked = start(command("env", "-i", "/bin/sh", "-c", "echo $$ > unmarked; sleep 60"))
  const pids = await Promise.all(["marked", "unmarked"].map(pidIn))
  await until(() => read("state/ledger").match(/spawned/g).length === 3)
  await killKeeper()
  expect([(await heard.final(stubborn)).kind, (await heard.final(unmarked)).kind]).toEqual(["gone", "gone"])
  expect(pids.map(isAlive)).toEqual([false, false])
  expect((await heard.outcome(start(command("true")))).kind).toBe("succeeded")
})

test("Pi is steered through the keeper, and its shell command does not survive the loss of both", async () => {
  const { owner, pidIn, killKeeper, defer } = keptRun()
  const { env, stop } = await scriptedPi(({ user }) =>
    user.at(-1) === "hang"
      ? { tool: "bash", args: { command: "echo $PPID > pi; echo $$ > shell; sleep 60" } }
      : user.at(-1),
  )
  defer(stop)
  const pi = { driver: "pi", name: "pi", command: "pi", args: [], env }
  const { runner, heard, start } = owner()
  const steered = start(pi, { prompt: "task" })
  runner.send(steered.taskId, { id: 1, text: "steer" })
  expect(await heard.outcome(steered)).toMatchObject({ heard: [1], output: { text: "steer" } })
  expect(heard.activities.at(-1).lastAssistantLine).toBe("steer")

  const lost = start(pi, { prompt: "hang" })
  const shell = await pidIn("shell")
  process.kill(await pidIn("pi"), "SIGSTOP")
  await killKeeper()
  expect((await heard.final(lost)).kind).toBe("gone")
  expect([shell, await pidIn("pi")].map(isAlive)).toEqual([false, false])
})

test("a stop that was lost with the connection is repeated", async () => {
  const { owner, dial, pidIn } = keptRun()
  let channel
  const { runner, heard, start } = owner(async () => (channel = await dial()))
  const launch = start(gated)
  await pidIn("pid")
  channel.close()
  runner.stop(launch.taskId)
  expect((await heard.outcome(launch)).kind).toBe("stopped")
})

test("a launch that is stopped while its stamp is written never runs", async () => {
  const { owner, read, keeperPid } = keptRun()
  const { runner, heard, start } = owner()
  await runner.ready()
  process.kill(keeperPid(), "SIGSTOP")
  const launch = start(gated)
  runner.stop(launch.taskId)
  await new Promise(setImmediate)
  process.kill(keeperPid(), "SIGCONT")
  expect((await heard.outcome(launch)).kind).toBe("stopped")
  expect(read("state/ledger")).not.toContain("spawned")
})

test("an owner that has been replaced is told so and can start nothing", async () => {
  const { owner, dial, launch: make, read } = keptRun()
  let channel
  const old = owner(async () => (channel = await dial()))
  await old.runner.ready()
  const launch = make(gated)
  const { attach, heard, start } = owner()
  expect((await attach(launch)).kind).toBe("unlaunched")
  channel.send({ type: "start", launch })
  expect((await old.runner.failed).code).toBe("run_not_owned")
  await heard.outcome(start(command("true")))
  expect(read("state/ledger")).not.toContain(launch.taskId)
})

test("children inherit the current owner's environment, which is never written down", async () => {
  const { owner, read, defer } = keptRun()
  await owner().runner.ready()
  process.env.OWNER_SECRET = "sesame"
  defer(() => delete process.env.OWNER_SECRET)
  const { heard, start } = owner()
  expect((await heard.outcome(start(sh("echo ${#OWNER_SECRET}")))).output.text).toBe("6\n")
  expect(read("state/ledger")).not.toContain("sesame")
})

test("a launch whose stamp cannot be written does not happen, and the next one does", async () => {
  const { owner, touch, read, state } = keptRun()
  touch("state/full")
  const { heard, start } = owner()
  expect(await heard.outcome(start(gated))).toMatchObject({
    code: "start_failed",
    message: "cannot record the launch: no space left on device",
  })
  rmSync(join(state, "full"))
  expect((await heard.outcome(start(command("true")))).kind).toBe("succeeded")
  expect(read("runs")).toBe("")
})

test("an outcome that cannot be written is told, and kept until it can be", async () => {
  const { owner, touch, pidIn, state, keeperExit, keeperPid, read } = keptRun()
  const first = owner()
  const launch = first.start(gated)
  await pidIn("pid")
  touch("state/full")
  touch("go")
  expect((await first.heard.outcome(launch)).kind).toBe("succeeded")
  await first.runner.close()
  expect([isAlive(keeperPid()), read("state/ledger").includes("ended")]).toEqual([true, false])
  rmSync(join(state, "full"))
  expect(await keeperExit()).toBe(0)
  expect((await owner().attach(launch)).outcome.output.text).toBe("result\n")
})

test("when the state folder vanishes the keeper stops its children, says why and exits", async () => {
  const { owner, pidIn, state, keeperExit } = keptRun()
  const { runner, start } = owner()
  start(gated)
  const pid = await pidIn("pid")
  rmSync(state, { recursive: true })
  expect((await runner.failed).code).toBe("state_vanished")
  expect(await keeperExit()).toBe(0)
  expect(isAlive(pid)).toBe(false)
})

test("a keeper that cannot open its ledger tells the owner why", async () => {
  const { owner, state, keeperExit } = keptRun()
  mkdirSync(join(state, "ledger"))
  expect(
    await owner()
      .runner.ready()
      .catch((refusal) => refusal.code),
  ).toBe("store_failed")
  expect(await keeperExit()).toBe(0)
})

test("the runner fails with the cause if it cannot connect, or if keepers keep dying", async () => {
  const { owner } = keptRun()
  const refusal = new Refusal("store_failed", "read-only")
  const unreachable = owner(() => Promise.reject(refusal))
  unreachable.start(gated)
  expect(await unreachable.runner.failed).toBe(refusal)

  const dying = owner(async () => ({ send() {}, receive() {}, close() {}, closed: Promise.resolve() }))
  dying.start(gated)
  expect((await dying.runner.failed).message).toContain("keeps dying")
})
