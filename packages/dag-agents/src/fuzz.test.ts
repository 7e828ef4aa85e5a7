import { expect, onTestFinished, spyOn, test } from "bun:test"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { damaged, samples, textsOf } from "@omo-dag/core/testing/fuzz"
import * as fc from "fast-check"
import { usageLimitOf } from "./limits/usage-limit.ts"
import { scratchRuns } from "./testing/harness.ts"

const scratch = scratchRuns()

test("any complaint gives no limit, or one that ends within five weeks", async () => {
  const cues = ["resets ", "try again in ", "try again at ", "retry-after: ", "until ", "|", "tomorrow ", "Mon "]
  const parts = ["Feb ", "31", "3", "0", "99999999999", "2027-13-45", "2027-01-03T", ":", ":61", "pm", "h", "d", " "]
  const zones = ["(Europe/Paris)", "(No/Where)", "UTC", "+99", "Z", "\n", "\x1b[31m"]
  const nowMs = Date.parse("2027-01-02T12:00Z")
  const complaints = fc.tuple(fc.constantFrom(...cues), textsOf([...cues, ...parts, ...zones], 6), fc.boolean())
  let resets = 0
  for (const [cue, rest, isCommand] of await samples(complaints, 3000)) {
    const message = `You've hit your usage limit. ${cue}${rest}`
    const { resetAt } =
      usageLimitOf({ message, lastWords: isCommand ? [message] : undefined }, nowMs, "Asia/Tokyo") ?? {}
    if (resetAt && ++resets) expect(Date.parse(resetAt) - nowMs).toBeWithin(0, 35 * 86_400_000)
  }
  expect(resets).toBeGreaterThan(20)
})

const text = { type: "text", text: "Done." }
const usage = { input: 1, output: 2, cacheRead: 0, cacheWrite: 0, cost: { total: 0.5 } }
const reply = { type: "message_end", message: { role: "assistant", content: [text], usage, stopReason: "stop" } }
const PI_EVENTS = [
  reply,
  { type: "message_end", message: { role: "assistant", usage, stopReason: "error", errorMessage: "No." } },
  { type: "message_end", message: { role: "user", content: "Go." } },
  { type: "message_update", usage, assistantMessageEvent: { type: "text_delta", delta: "Do" } },
  { type: "tool_execution_start", toolName: "bash", args: { command: "ls" } },
  { type: "tool_execution_end", result: { content: [text] }, isError: false },
  { type: "compaction_end", result: { usage } },
  { type: "entry_appended", entry: { type: "usage", usage } },
  { type: "auto_retry_start", attempt: 1, maxAttempts: 3 },
  { type: "extension_error", error: "No." },
  { type: "extension_ui_request", id: "dialog" },
]

const toolCall = {
  toolCallId: "c",
  title: "Edit",
  kind: "edit",
  locations: [{ path: "a" }],
  rawInput: { command: "ls" },
}
const update = (fields) => ({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update: fields } })
const chunk = update({ sessionUpdate: "agent_message_chunk", content: text, _meta: { reset: true } })
const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }]
const ACP_MESSAGES = [
  chunk,
  update({ sessionUpdate: "tool_call", ...toolCall }),
  update({
    sessionUpdate: "tool_call_update",
    toolCallId: "c",
    status: "failed",
    content: [{ type: "content", content: text }],
  }),
  update({ sessionUpdate: "usage_update", used: 1, size: 2, cost: { amount: 0.5, currency: "USD" } }),
  update({ sessionUpdate: "notice", severity: "info", title: "Hello" }),
  { jsonrpc: "2.0", id: "ask", method: "session/request_permission", params: { sessionId: "s", toolCall, options } },
]

/** Each answers a request with the lines that `script.json` has for it. `$ID` stands for the request's id. */
const AGENT = `
const script = require("./script.json")
for await (const line of console) {
  const { id, type, method } = JSON.parse(line || "{}")
  for (const record of script[type ?? method] ?? []) console.log(JSON.stringify(record).replace('"$ID"', JSON.stringify(id)))
}`

const orDamaged = (value) => fc.oneof({ arbitrary: fc.constant(value), weight: 3 }, damaged([value]))
const noise = (messages) => fc.array(damaged(messages), { minLength: 20, maxLength: 40 })

const SCRIPTS = {
  pi: fc
    .tuple(
      noise(PI_EVENTS),
      damaged(PI_EVENTS.slice(0, 2)),
      orDamaged({ success: true, data: { disposition: "started" }, error: "No." }),
    )
    .map(([events, last, response]) => ({
      prompt: [{ type: "response", id: "$ID", ...response }, ...events, last, { type: "agent_settled" }],
      get_state: [{ type: "response", id: "$ID", success: true, data: { isStreaming: false } }],
    })),
  acp: fc
    .tuple(
      orDamaged({ result: { protocolVersion: 1, agentCapabilities: { loadSession: true } } }),
      orDamaged({ result: { sessionId: "s", modes: { currentModeId: "m", availableModes: [] } } }),
      noise(ACP_MESSAGES),
      damaged([{ stopReason: "end_turn", usage: { inputTokens: 1, totalTokens: 1 } }]),
    )
    .map(([greeting, session, messages, result]) => {
      const answer = (fields) => ({ jsonrpc: "2.0", id: "$ID", result: null, ...JSON.parse(JSON.stringify(fields)) })
      return {
        initialize: [answer(greeting)],
        "session/new": [answer(session)],
        "session/prompt": [...messages, chunk, answer({ result })],
      }
    }),
}

test.each(Object.keys(SCRIPTS))("whatever a %s agent says, its attempt ends with a sound outcome", async (driver) => {
  // The ACP SDK logs each message that it drops.
  const logs = spyOn(console, "error").mockImplementation(() => {})
  onTestFinished(() => logs.mockRestore())
  const { cwd, local } = scratch()
  const { run } = local()
  writeFileSync(join(cwd, "agent.js"), AGENT)
  const kinds = new Set()
  for (const script of await samples(SCRIPTS[driver], 30)) {
    writeFileSync(join(cwd, "script.json"), JSON.stringify(script))
    const outcome = await run({ driver, name: "odd", command: process.execPath, args: ["agent.js"] }, { prompt: "Go." })
    kinds.add(outcome.kind)
    if (outcome.kind === "failed") expect(outcome.message).toMatch(/^(?![^]*(is not an? (object|function)|\n +at ))/)
    expect(outcome.output.text).toBeString()
    // A figure that is no number would switch a budget off.
    for (const figure of Object.values(outcome.runStats)) expect(figure).toBeWithin(0, Infinity)
  }
  expect([...kinds].toSorted()).toEqual(["failed", "succeeded"])
})
