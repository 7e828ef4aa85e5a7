import { expect, test } from "bun:test"
import { join } from "node:path"
import { isAlive, scratchRuns, until } from "../testing/harness.ts"

const scratch = scratchRuns()

const acp = (traits = {}, fields = {}) => ({
  driver: "acp",
  name: "test",
  command: process.execPath,
  args: [join(import.meta.dirname, "../testing/scripted-acp.ts")],
  env: { TRAITS: JSON.stringify(traits) },
  ...fields,
})
const steps = (...list) => ({ prompt: JSON.stringify(list) })
const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } })
const chunk = (text, fields) => update("agent_message_chunk", { content: { type: "text", text }, ...fields })
const cost = (amount, currency = "USD") => update("usage_update", { used: 1, size: 9, cost: { amount, currency } })
const edit = (path) => ({ ask: { kind: "edit", locations: [{ path }] } })

test("the reply is the last message, and the transcript, activity and usage hold the rest", async () => {
  const run = scratch().local()
  const content = [{ type: "content", content: { type: "text", text: "3 files" } }]
  const launch = run.start(
    acp({ lingers: true }),
    steps(
      { print: "Loaded credentials.\n" },
      { say: "Let me look." },
      update("tool_call", { toolCallId: "1", title: "ls", kind: "execute" }),
      update("tool_call_update", { toolCallId: "1", status: "completed", content }),
      cost(0.25),
      { say: "A false st" },
      chunk("All ", { _meta: { reset: true } }),
      update("notice", { severity: "warning", title: "Update me" }),
      { say: "dône." },
      cost(0.75),
      cost(9, "EUR"),
    ),
  )
  expect(await run.heard.outcome(launch)).toMatchObject({
    kind: "succeeded",
    output: { text: "All dône." },
    runStats: { turns: 2, tool_calls: 1, input_tokens: 100, cache_read_tokens: 5, total_tokens: 125, cost_usd: 0.75 },
  })
  expect(run.transcript(launch)).toContain("[assistant] Let me look.\n[tool] ls\n[result] 3 files\n")
  expect(run.transcript(launch)).toContain("[stdout] Loaded credentials.\n")
  expect(run.transcript(launch)).toContain("[warning] Update me\n")
  expect(run.heard.activities.at(-1)).toMatchObject({ lastAssistantLine: "All dône.", turns: 2, toolCalls: 1 })
})

test("instructions go ahead of the task, and a leading slash is no command", async () => {
  const { output } = await scratch()
    .local()
    .run(acp({}, { instructions: "/be brief" }), { prompt: "Go." })
  expect(output.text).toBe("0 before; Message:\n/be brief\n\nGo.")
})

test("a preset's mode and the model are set, and a model that is not offered is refused", async () => {
  const run = scratch().local()
  const { output } = await run.run(acp({}, { name: "claude", model: "other" }), steps({ settings: true }))
  expect(JSON.parse(output.text)).toEqual({ model: "other", mode: "default" })
  expect(await run.run(acp({}, { model: "typo" }), { prompt: "Go." })).toMatchObject({
    code: "start_failed",
    message: expect.stringMatching(/"typo".*no such model.*"usual", "other"/),
  })
})

test("an agent with no modes has its mode set as an option", async () => {
  const { output } = await scratch()
    .local()
    .run(acp({ lean: true }, { name: "claude" }), steps({ settings: true }))
  expect(JSON.parse(output.text).mode).toBe("default")
})

test("an agent that can resume a session, but not load one, goes on with its conversation", async () => {
  const run = scratch().local()
  const first = run.start(acp({ lean: true }), { prompt: "Go." })
  await run.heard.outcome(first)
  const { output } = await run.run(acp({ lean: true }), { conversation: first.taskId })
  expect(output.text).toStartWith("1 before;")
})

test("an older agent takes its model, reports no usage, and is not silently started again", async () => {
  const run = scratch().local()
  const first = run.start(acp({ old: true }, { model: "other" }), steps({ settings: true }))
  const { output, runStats } = await run.heard.outcome(first)
  expect([JSON.parse(output.text).model, runStats.total_tokens, runStats.cost_usd]).toEqual([
    "other",
    undefined,
    undefined,
  ])
  expect(await run.run(acp({ old: true }), { conversation: first.taskId })).toMatchObject({
    code: "start_failed",
    message: expect.stringContaining("cannot load a saved conversation"),
  })
})

const LIMIT = { status: "rejected", resetsAt: 1800000000 }

test.each([
  [
    "an error, with its code and data",
    [{ say: "Half" }, { error: { code: -32003, message: "Usage limit", data: { resetsAt: "3pm" } } }],
    'Usage limit {"code":-32003,"data":{"resetsAt":"3pm"}}',
  ],
  [
    "Claude's limit, with its reset",
    [
      update("usage_update", { used: 1, size: 9, _meta: { "_claude/rateLimit": LIMIT } }),
      { error: { code: -32603, message: "Limit hit" } },
    ],
    `Limit hit {"code":-32603} ${JSON.stringify(LIMIT)}`,
  ],
  [
    "Codex's error in the form of a reply",
    [
      chunk("Working on it.", { messageId: "1" }),
      update("session_info_update", { _meta: { codex: { threadStatus: { type: "systemError" } } } }),
      { say: "Bad gateway\n\n" },
    ],
    "Bad gateway",
  ],
  ["a reply that was cut off", [{ say: "Half" }, { stop: "max_tokens" }], expect.stringContaining("cut off")],
  ["an empty turn", [], "the agent ended without a reply"],
  ["a crash", [{ say: "Half" }, { exit: 7 }], "test exited with code 7 before it finished: out of memory"],
])("%s is a failure", async (_, list, message) => {
  expect(
    await scratch()
      .local()
      .run(acp(), steps(...list)),
  ).toMatchObject({ kind: "failed", code: "task_error", message })
})

test.each([
  [acp({ loggedOut: true }, { name: "codex" }), "Log in with: codex-acp cli login"],
  [acp({ version: 2 }), "version 2 of ACP"],
  [acp({}, { command: "./absent" }), "not found"],
])("an agent that cannot start says why (%#)", async (agent, cause) => {
  const outcome = await scratch().local().run(agent, { prompt: "Go." })
  expect(outcome).toMatchObject({ code: "start_failed", message: expect.stringContaining(cause) })
})

test.each([
  ["by default", {}, {}, "allow_once reject_once allow_once"],
  ["with all permissions", { permissions: "all" }, {}, "allow_once allow_once allow_once"],
  ["in a sandbox", { name: "codex" }, {}, "allow_once reject_once reject_once"],
  ["in a review", {}, { role: "review" }, "reject_once reject_once allow_once"],
])("requests are answered for one call at a time, %s", async (_, agent, launch, answers) => {
  const run = scratch().local()
  const announced = update("tool_call", { toolCallId: "1", title: "npm test", kind: "execute" })
  const list = steps(edit(join(run.cwd, "a")), edit("../a"), announced, { ask: { toolCallId: "1" } }, { say: "Done." })
  expect((await run.run(acp({}, agent), { ...list, ...launch })).kind).toBe("succeeded")
  expect(run.read("answers").trim().split("\n").join(" ")).toBe(answers)
})

test("an agent that gives up at a refusal is told to go on, and fails if it keeps giving up", async () => {
  const run = scratch().local()
  const { output } = await run.run(acp(), steps({ say: "Now." }, edit("../x"), { stop: "cancelled" }))
  expect(output.text).toStartWith("1 before; You were refused A call: ../x is outside")
  expect(await run.run(acp({ stubborn: true }), steps(edit("../x")))).toMatchObject({
    kind: "failed",
    message: expect.stringMatching(/x is outside.*permissions: all/),
    runStats: { tool_calls: 3 },
  })
})

test.each([
  ["steers the turn where that is supported", "takes", "steered: Also this.", 125],
  ["waits for the turn's end where it is not", undefined, "1 before; Also this.", 250],
  ["opens the next turn if it came too late to steer", "declines", "1 before; Also this.", 250],
])("a message %s", async (_, steering, text, total_tokens) => {
  const run = scratch().local()
  const launch = run.start(
    acp({ steering }),
    steps({ wait: true }, ...(steering === "takes" ? [] : [{ say: "First." }])),
  )
  await run.pidIn("waiting")
  run.runner.send(launch.taskId, { id: 4, text: "Also this." })
  if (steering) await until(() => run.read("offered"))
  await Bun.write(join(run.cwd, "go"), "")
  expect(await run.heard.outcome(launch)).toMatchObject({ heard: [4], output: { text }, runStats: { total_tokens } })
  expect(Boolean(run.read("offered"))).toBe(Boolean(steering))
})

test("a stop cancels the turn, and later launches go on with the conversation and count only their own cost", async () => {
  const run = scratch().local()
  const first = run.start(acp(), steps({ say: "Begun." }, cost(1), { wait: true }))
  const tool = await run.pidIn("waiting")
  run.runner.stop(first.taskId)
  expect(await run.heard.outcome(first)).toMatchObject({ kind: "stopped", runStats: { cost_usd: 1 } })
  expect(run.read("cancelled")).toBe("yes")
  expect(isAlive(tool)).toBe(false)

  const conversation = first.taskId
  const second = run.start(acp({}, { instructions: "Be brief." }), { prompt: "The task.", conversation })
  expect((await run.heard.outcome(second)).output.text).toStartWith("1 before; You were interrupted.")
  expect(run.transcript(second)).not.toContain("replayed")
  const messages = [{ id: 9, text: steps({ say: "Revived." }, cost(1.5)).prompt }]
  expect(await run.run(acp(), { conversation, messages })).toMatchObject({ heard: [9], runStats: { cost_usd: 0.5 } })
})

test("a conversation in which the model never spoke starts again with its task", async () => {
  const run = scratch().local()
  const first = run.start(acp(), steps({ error: { code: 429, message: "Later." } }))
  await run.heard.outcome(first)
  const { output } = await run.run(acp(), {
    prompt: "Go.",
    conversation: first.taskId,
    messages: [{ id: 1, text: "Now." }],
  })
  expect(output.text).toBe("0 before; Go.\n\nNow.")
})

test("an agent that would forget a cancelled turn gets no cancel", async () => {
  const run = scratch().local()
  const launch = run.start(acp({}, { name: "gemini" }), steps({ wait: true }))
  await run.pidIn("waiting")
  run.runner.stop(launch.taskId)
  expect([(await run.heard.outcome(launch)).kind, run.read("cancelled")]).toEqual(["stopped", ""])
})

test("an agent is stopped even if it ignores the cancel, or has yet to answer", async () => {
  const run = scratch().local()
  const deaf = run.start(acp({ deaf: true }), steps({ wait: true }))
  const mute = run.start(acp({}, { command: "sleep", args: ["600"] }))
  const tool = await run.pidIn("waiting")
  for (const { taskId } of [deaf, mute]) run.runner.stop(taskId)
  for (const launch of [deaf, mute]) expect((await run.heard.outcome(launch)).kind).toBe("stopped")
  expect(isAlive(tool)).toBe(false)
})
