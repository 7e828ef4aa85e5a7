import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, setDefaultTimeout, test } from "bun:test"
import { isAlive, scratchRuns, until } from "../testing/harness.ts"
import { scriptedPi } from "../testing/scripted-pi.ts"

setDefaultTimeout(60_000)
const scratch = scratchRuns()
const pi = { driver: "pi", name: "pi", command: "pi", args: [] }
const bash = (command) => ({ tool: "bash", args: { command } })

async function withModel(script) {
  const run = scratch()
  const { env, requests, stop } = await scriptedPi(script)
  run.defer(stop)
  const extension = (body) => {
    writeFileSync(join(run.cwd, "extension.js"), `export default (pi) => { ${body} }`)
    return { ...pi, args: ["-e", join(run.cwd, "extension.js")] }
  }
  return { ...run.local({ env: () => env }), env, requests, extension }
}

test("Pi edits files, and its reply, usage, activity and transcript are kept", async () => {
  const { start, heard, read, transcript } = await withModel(({ toolResults }) =>
    toolResults.length > 0 ? "All\u2028 döne." : bash("echo $DAG_NODE_ID | tee made"),
  )
  const launch = start(pi, { prompt: "Make it." })
  const outcome = await heard.outcome(launch)
  expect(outcome).toMatchObject({ kind: "succeeded", heard: [], output: { text: "All\u2028 döne." } })
  expect(outcome.runStats).toMatchObject({
    turns: 2,
    tool_calls: 1,
    input_tokens: 200,
    output_tokens: 40,
    total_tokens: 240,
  })
  expect(outcome.runStats.cost_usd).toBeCloseTo(0.0012, 8)
  expect(read("made")).toBe("n\n")
  expect(transcript(launch)).toBe(
    "[user] Make it.\n[tool] bash echo $DAG_NODE_ID | tee made\n[result] n\n[assistant] All\u2028 döne.\n",
  )
  expect(heard.activities.at(-1)).toMatchObject({ lastAssistantLine: "All döne.", turns: 2, toolCalls: 1 })
})

test("the model, the tools and instructions of any size or spelling reach Pi", async () => {
  const { run, requests, cwd } = await withModel(() => "ok")
  writeFileSync(join(cwd, "notes"), "the file's text")
  await run({ ...pi, model: "mock/other", tools: ["read", "ls"], instructions: "notes" }, { prompt: "a" })
  await run({ ...pi, tools: [], instructions: `${"x ".repeat(100_000)}END` }, { prompt: "b" })
  expect(requests).toMatchObject([
    { model: "other", tools: ["read", "ls"] },
    { model: "m", tools: [] },
  ])
  expect(requests[0].system).not.toContain("the file's text")
  expect(requests[1].system).toContain("x END")
})

test("a provider error after a good turn is a failure that keeps its usage", async () => {
  const { run } = await withModel(({ toolResults }) =>
    toolResults.length > 0 ? { error: { message: "credit is too low" }, status: 400 } : bash("true"),
  )
  expect(await run(pi, { prompt: "go" })).toMatchObject({
    code: "task_error",
    message: expect.stringContaining("credit is too low"),
    runStats: { input_tokens: 100 },
  })
})

test("Pi's own retries are let run", async () => {
  let calls = 0
  const { run } = await withModel(() => (++calls < 3 ? { error: { message: "overloaded" }, status: 503 } : "at last"))
  expect(await run(pi, { prompt: "go" })).toMatchObject({ kind: "succeeded", output: { text: "at last" } })
})

test("a reply that is cut off is a failure", async () => {
  const { run } = await withModel(() => ({ content: "half", finishReason: "length" }))
  expect(await run(pi, { prompt: "go" })).toMatchObject({
    code: "task_error",
    message: expect.stringContaining("cut off"),
  })
})

test("an unknown model, a missing login and a missing Pi fail with the cause", async () => {
  const { run, cwd, requests } = await withModel(() => "never")
  const messageOf = async (agent) => (await run({ ...pi, ...agent }, { prompt: "go" })).message
  expect(await messageOf({ model: "nope" })).toMatch(
    /^Pi exited with code 1 before it finished: .*Model "nope" not found/,
  )
  expect(await messageOf({ env: { PI_CODING_AGENT_DIR: cwd } })).toMatch(/\/login/)
  expect(await messageOf({ command: "no-such-pi" })).toBe('cannot start "no-such-pi": not found on PATH')
  expect(requests).toEqual([])
})

test("a Pi that is killed has failed, and its shell command is stopped", async () => {
  const { start, heard, pidIn } = await withModel(() => bash("echo $PPID > pi; echo $$ > shell; sleep 60"))
  const launch = start(pi, { prompt: "go" })
  const shell = await pidIn("shell")
  process.kill(await pidIn("pi"), "SIGKILL")
  expect(await heard.outcome(launch)).toMatchObject({
    message: "Pi was killed by SIGKILL before it finished",
    runStats: { turns: 1 },
  })
  expect(isAlive(shell)).toBe(false)
})

test("a leading slash stays text, and an extension's dialog is dismissed", async () => {
  const { run, requests, extension, read } = await withModel(() => "ok")
  const agent = extension(`
    pi.registerCommand("wipe", { handler() {} })
    pi.on("agent_start", async (_, { ui }) => require("node:fs").writeFileSync("answer", String(await ui.confirm("?", "?"))))`)
  expect((await run(agent, { prompt: "/wipe all" })).kind).toBe("succeeded")
  expect(requests[0].user[0].trim()).toBe("/wipe all")
  expect(read("answer")).toBe("false")
})

test("a prompt that an extension swallows, and a run that one aborts, are failures", async () => {
  const { run, extension } = await withModel(() => bash("true"))
  const swallowed = await run(extension(`pi.on("input", () => ({ action: "handled" }))`), { prompt: "go" })
  expect(swallowed.message).toContain("extensions took the prompt")
  const aborted = await run(extension(`pi.on("tool_execution_end", (_, context) => context.abort())`), { prompt: "go" })
  expect(aborted.message).toMatch(/aborted/i)
})

test("a message steers a busy agent, once", async () => {
  const { start, runner, heard, requests, cwd } = await withModel(({ user }) =>
    user.length > 1 ? "steered" : bash("until [ -e go ]; do sleep 0.01; done"),
  )
  const launch = start(pi, { prompt: "task", messages: [{ id: 1, text: "hint" }] })
  await until(() => heard.activities.at(-1)?.currentTool === "bash")
  for (const id of [1, 2, 2]) runner.send(launch.taskId, { id, text: "turn left" })
  writeFileSync(join(cwd, "go"), "")
  expect(await heard.outcome(launch)).toMatchObject({ heard: [1, 2], output: { text: "steered" } })
  expect(requests.at(-1).user).toEqual(["task\n\nhint", "turn left"])
})

test("a message that races with the end of the turn is either answered or not heard", async () => {
  let onRequest
  const { start, runner, heard } = await withModel(({ user }) => (onRequest(), user.at(-1)))
  for (const delayMs of [0, 5, 10, 15, 20, 30, 45]) {
    const launch = start(pi, { prompt: "task" })
    onRequest = () => setTimeout(() => runner.send(launch.taskId, { id: 1, text: "late" }), delayMs)
    const outcome = await heard.outcome(launch)
    expect([outcome.kind, outcome.output.text]).toEqual(["succeeded", outcome.heard.length > 0 ? "late" : "task"])
  }
})

test("a message that arrives while Pi settles starts another run, which is waited for", async () => {
  const { start, runner, heard, extension, read, cwd } = await withModel(({ user }) => user.at(-1))
  const agent = extension(`const fs = require("node:fs")
    pi.on("agent_settled", async () => {
      fs.writeFileSync("settling", "yes")
      while (!fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 5))
    })`)
  const launch = start(agent, { prompt: "task" })
  await until(() => read("settling"))
  runner.send(launch.taskId, { id: 7, text: "late" })
  writeFileSync(join(cwd, "go"), "")
  expect(await heard.outcome(launch)).toMatchObject({ heard: [7], output: { text: "late" } })
})

test("a command that was moved to the background, as senpi does, is waited for", async () => {
  const { run, extension } = await withModel(({ user, toolResults }) =>
    user.length > 1 ? "It passed." : toolResults.length > 0 ? "I am waiting." : { tool: "slow", args: {} },
  )
  const agent = extension(`
    const details = { bash_id: "bash_1", auto_detached: true }
    const parameters = { type: "object", properties: {} }
    pi.registerTool({ name: "slow", description: "Slow.", parameters, execute: async () => ({ content: [], details }) })
    const ends = ["bash_10", "bash_1"]
    pi.on("agent_settled", () => {
      const content = "Background terminal session " + ends.shift() + " finished: completed."
      const notice = { customType: "senpi-terminal:notification", content }
      if (!content.includes("undefined")) setTimeout(() => pi.sendMessage(notice, { triggerTurn: true }), 300)
    })`)
  const outcome = await run(agent, { prompt: "Test it." })
  expect(outcome).toMatchObject({ kind: "succeeded", output: { text: "It passed." }, runStats: { turns: 4 } })
})

test("a stopped conversation is continued, then revived, and each launch pays only for itself", async () => {
  const { start, run, runner, heard, requests, pidIn } = await withModel(({ user }) =>
    user.length > 1 ? "done" : bash("echo $$ > shell; sleep 60"),
  )
  const first = start(pi, { prompt: "task" })
  const shell = await pidIn("shell")
  runner.stop(first.taskId)
  expect(await heard.outcome(first)).toMatchObject({ kind: "stopped", runStats: { input_tokens: 100 } })
  expect(isAlive(shell)).toBe(false)

  const again = { prompt: "task", conversation: first.taskId }
  expect(await run(pi, again)).toMatchObject({ kind: "succeeded", runStats: { input_tokens: 100, turns: 1 } })
  expect(await run(pi, { ...again, messages: [{ id: 4, text: "more" }] })).toMatchObject({ heard: [4] })
  expect(requests.at(-1).user).toEqual(["task", expect.stringContaining("interrupted"), "more"])
})

test("a conversation that was stopped before it saved the task is given the task", async () => {
  const { start, run, runner, heard, requests } = await withModel(() => "ok")
  const first = start({ ...pi, command: "sh", args: ["-c", "sleep 60"] }, { prompt: "task" })
  runner.stop(first.taskId)
  await heard.outcome(first)
  await run(pi, { prompt: "task", conversation: first.taskId, messages: [{ id: 1, text: "hint" }] })
  expect(requests.map(({ user }) => user)).toEqual([["task\n\nhint"]])
})

test("a fork that prints notices and reports neither `aborted` nor a disposition works", async () => {
  const { run } = await withModel(() => "ok")
  const filter = `perl -pe '$| = 1; s/,"aborted":false//; s/,"data":\\{"disposition":"\\w+"\\}//'`
  const fork = { ...pi, command: "sh", args: ["-c", `echo a notice; echo null; pi "$@" | ${filter}`, "sh"] }
  expect(await run(fork, { prompt: "go" })).toMatchObject({ kind: "succeeded", output: { text: "ok" } })
})
