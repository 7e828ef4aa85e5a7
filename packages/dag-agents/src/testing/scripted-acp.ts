// An ACP agent with no model. The last line of a prompt is a JSON list of steps; any other prompt is echoed.
// $TRAITS, in JSON, says what kind of agent it is. It keeps each session's prompts in the working folder.
import { spawn } from "node:child_process"
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs"
import { Readable, Writable } from "node:stream"
import { setTimeout as sleep } from "node:timers/promises"
import { agent, ndJsonStream, RequestError } from "@agentclientprotocol/sdk"

const traits = JSON.parse(process.env.TRAITS ?? "{}")
const settings = { model: "usual", mode: "anything-goes" }
const OPTIONS = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind }))
const USAGE = { inputTokens: 100, outputTokens: 20, cachedReadTokens: 5, totalTokens: 125 }
const text = (words) => ({ type: "text", text: words })
const historyOf = (sessionId) => readFileSync(`${sessionId}.session`, "utf8").split("\0").slice(0, -1)
let turn

function describeSession() {
  const options = ["usual", "other"].map((value) => ({ value, name: value }))
  const model = { id: "llm", name: "Model", category: "model", type: "select", currentValue: settings.model, options }
  const mode = { ...model, id: "how", category: "mode", currentValue: settings.mode, options: [] }
  if (traits.lean) return { configOptions: [model, mode] }
  return { modes: { currentModeId: settings.mode, availableModes: [] }, configOptions: traits.old ? [] : [model] }
}

function setModel(model) {
  if (model !== "other") throw RequestError.invalidParams(undefined, "no such model")
  settings.model = model
  return describeSession()
}

async function prompt({ params: { sessionId, prompt }, client }) {
  if (turn) throw new Error("a second prompt in one turn")
  const history = historyOf(sessionId)
  appendFileSync(`${sessionId}.session`, `${prompt[0].text}\0`)
  const update = (fields) => client.notify("session/update", { sessionId, update: fields })
  const say = (words) => update({ sessionUpdate: "agent_message_chunk", content: text(words) })
  const script = ((traits.stubborn && history[0]) || prompt[0].text).split("\n").at(-1)
  const steps = script.startsWith("[") ? JSON.parse(script) : [{ say: `${history.length} before; ${prompt[0].text}` }]
  turn = { steers: [] }
  try {
    for (const step of steps) {
      if (step.say) await say(step.say)
      if (step.settings) await say(JSON.stringify(settings))
      if (step.update) await update(step.update)
      if (step.ask) {
        const toolCall = { toolCallId: crypto.randomUUID(), title: "A call", ...step.ask }
        const { outcome } = await client.request("session/request_permission", {
          sessionId,
          toolCall,
          options: OPTIONS,
        })
        appendFileSync("answers", `${outcome.optionId}\n`)
      }
      if (step.wait) {
        writeFileSync("waiting", String(spawn("sleep", ["600"], { stdio: "ignore" }).pid))
        while (!existsSync("go") && !turn.isCancelled && turn.steers.length === 0) await sleep(10)
        if (turn.isCancelled) return { stopReason: "cancelled", usage: USAGE }
        for (const steer of turn.steers) await say(`steered: ${steer}`)
      }
      if (step.print) process.stdout.write(step.print)
      if (step.exit) process.stderr.write("out of memory", () => process.exit(step.exit))
      if (step.exit) await new Promise(() => {})
      if (step.error) throw new RequestError(step.error.code, step.error.message, step.error.data)
      if (step.stop) return { stopReason: step.stop }
    }
    return { stopReason: "end_turn", usage: traits.old ? undefined : USAGE }
  } finally {
    turn = undefined
  }
}

const asIs = (params) => params

await agent()
  .onRequest("initialize", () => ({
    protocolVersion: traits.version ?? 1,
    agentCapabilities: traits.lean ? { sessionCapabilities: { resume: {} } } : { loadSession: !traits.old },
    _meta: { steering: { supported: Boolean(traits.steering) } },
  }))
  .onRequest("session/new", () => {
    if (traits.loggedOut) throw RequestError.authRequired()
    const sessionId = crypto.randomUUID()
    writeFileSync(`${sessionId}.session`, "")
    return { sessionId, ...describeSession() }
  })
  .onRequest("session/load", async ({ params: { sessionId }, client }) => {
    const update = { sessionUpdate: "agent_message_chunk", content: text("a replayed reply") }
    await client.notify("session/update", { sessionId, update })
    return describeSession()
  })
  .onRequest("session/resume", describeSession)
  .onRequest("session/set_mode", ({ params }) => void (settings.mode = params.modeId))
  .onRequest("session/set_config_option", ({ params: { configId, value } }) => {
    if (configId !== "how") return setModel(configId === "llm" && value)
    settings.mode = value
    return describeSession()
  })
  .onRequest("session/set_model", asIs, ({ params }) => setModel(traits.old && params.modelId))
  .onRequest("_session/steering", asIs, ({ params }) => {
    writeFileSync("offered", "yes")
    if (!turn || traits.steering !== "takes") return { outcome: "promptRequired" }
    turn.steers.push(params.prompt[0].text)
    return { outcome: "injected" }
  })
  .onRequest("session/prompt", prompt)
  .onNotification("session/cancel", () => {
    writeFileSync("cancelled", "yes")
    if (turn && !traits.deaf) turn.isCancelled = true
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin))).closed

if (traits.lingers) setInterval(() => {}, 1000)
else process.exit(0)
