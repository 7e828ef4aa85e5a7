import { expect, setDefaultTimeout, test } from "bun:test"
import { isAlive, scratchRuns, sh, until } from "./testing/harness.ts"

setDefaultTimeout(30_000)
const scratch = scratchRuns()
const agent = { driver: "function", name: "f" }
const withFunction = (fn) => scratch().local({ functions: new Map([["f", fn]]) })
const aborted = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve))

test("a function is told of its launch, and what it returns is the output", async () => {
  const calls = []
  const { run, cwd, runId } = withFunction((call) => (calls.push(call), "done"))
  const outcome = await run({ ...agent, model: "m" }, { prompt: "go", attempt: 2 })
  expect(outcome).toMatchObject({ kind: "succeeded", output: { text: "done", bytes: 4 }, runStats: { turns: 0 } })
  expect(calls).toMatchObject([{ runId, nodeId: "n", taskId: `${runId}.1`, attempt: 2, prompt: "go", model: "m", cwd }])
})

test.each([
  [undefined, ""],
  [null, "null"],
  [{ a: [1] }, '{"a":[1]}'],
])("a function that returns %j has the output %j", async (value, text) => {
  expect(await withFunction(() => value).run(agent)).toMatchObject({ kind: "succeeded", output: { text } })
})

test.each([
  [new Error("boom"), "boom"],
  ["words", "words"],
  [Object.assign(Object.create(null), { reason: "odd" }), "odd"],
])("whatever a function throws fails its attempt (%#)", async (thrown, message) => {
  const outcome = await withFunction(() => Promise.reject(thrown)).run(agent)
  expect(outcome).toMatchObject({ kind: "failed", code: "task_error", message: expect.stringContaining(message) })
})

test("a function that this process lacks fails to start", async () => {
  const outcome = await scratch().local().run(agent)
  expect(outcome).toMatchObject({ code: "start_failed", message: expect.stringContaining('"f"') })
})

test("a function that returns after a stop has not succeeded", async () => {
  let began = false
  const { start, runner, heard } = withFunction(({ signal }) => ((began = true), aborted(signal).then(() => "late")))
  const launch = start(agent)
  await until(() => began)
  runner.stop(launch.taskId)
  expect(await heard.outcome(launch)).toMatchObject({ kind: "stopped", output: { text: "late" } })
})

test("a function that ignores its timeout is given up", async () => {
  const outcome = await withFunction(() => new Promise(() => {})).run(agent, { timeoutMs: 10 })
  expect(outcome).toMatchObject({ kind: "failed", code: "task_error", message: "timed out after 10ms" })
})

test.each(["timeoutMs", "idleTimeoutMs"])(
  "time in which an attempt is frozen does not count toward %s",
  async (limit) => {
    let nowMs = 0
    const functions = new Map([["f", ({ signal }) => aborted(signal)]])
    const { start, heard } = scratch().local({ functions, nowMs: () => nowMs })
    const frozen = start(agent, { [limit]: 5 })
    // By the end of a later launch on the real clock, the first one's timer has been due.
    await withFunction(({ signal }) => aborted(signal)).run(agent, { [limit]: 50 })
    nowMs = 60_000
    expect(await heard.outcome(frozen)).toMatchObject({ kind: "failed", runStats: { runtime_ms: 60_000 } })
  },
)

test("activity holds off the idle timeout", async () => {
  const { run } = withFunction(async ({ activity }) => {
    // Each wait is shorter than the limit, so its timer is due first however late both are.
    for (let step = 0; step < 8; step++) await new Promise((resolve) => setTimeout(() => resolve(activity("x")), 50))
  })
  expect((await run(agent, { idleTimeoutMs: 300 })).kind).toBe("succeeded")
})

test("an agent that delivers and then goes silent is ended, and its files survive", async () => {
  const { run, read } = scratch().local()
  const outcome = await run(sh("echo work > file; echo done; sleep 60"), { idleTimeoutMs: 1000 })
  expect(outcome).toMatchObject({ code: "task_error", message: "no activity for 1s", output: { text: "done\n" } })
  expect(read("file")).toBe("work\n")
})

test("a burst of activity is coalesced, touches once, and keeps its last word", async () => {
  const run = scratch()
  let touches = 0
  const results = { ...run.results, open: (id) => Object.assign(run.results.open(id), { touch: () => touches++ }) }
  const burst = ({ activity }) => ["first", "second", "\x1b[31mlast\n\x00line"].forEach(activity)
  const local = run.local({ results, functions: new Map([["f", burst]]) })
  await local.run(agent)
  expect(local.heard.activities.map(({ activity }) => activity)).toEqual(["first", "last line"])
  expect(touches).toBe(1)
})

test("a launch runs once however often it is started, and can be attached at any time", async () => {
  let calls = 0
  const gate = Promise.withResolvers()
  const { start, runner, heard } = withFunction(() => (calls++, gate.promise))
  const launch = start(agent)
  runner.start(launch)
  runner.attach(launch.taskId)
  runner.attach("unknown")
  await heard.final({ taskId: "unknown" })
  gate.resolve()
  await heard.outcome(launch)
  runner.start(launch)
  await until(() => heard.findings.length === 4)
  expect(heard.findings.map(({ kind }) => kind)).toEqual(["running", "gone", "ended", "ended"])
  expect(calls).toBe(1)
})

test("a slow launch does not hold up the next", async () => {
  const { start, run, heard } = withFunction(({ signal }) => aborted(signal))
  start(agent)
  expect((await run(sh("true"))).kind).toBe("succeeded")
  expect(heard.findings).toHaveLength(1)
})

test.each([
  ["output", "echo $$ > pid; echo x; sleep 60"],
  ["transcript", "echo $$ > pid; echo x >&2; sleep 60"],
  ["seal", "echo $$ > pid"],
])("a full disk at %s ends the attempt and names the cause", async (method, script) => {
  const run = scratch()
  const full = () => {
    throw new Error("ENOSPC")
  }
  const results = { ...run.results, open: (id) => Object.assign(run.results.open(id), { [method]: full }) }
  const outcome = await run.local({ results }).run(sh(script))
  expect(outcome).toMatchObject({ kind: "failed", message: "cannot save the output: ENOSPC" })
  expect(isAlive(await run.pidIn("pid"))).toBe(false)
})
