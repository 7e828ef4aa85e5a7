import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { fileURLToPath } from "node:url"
import { type ChatCompletionRequest, type ChatMessage, type FixtureResponse, LLMock } from "@copilotkit/aimock"

/** One call of the model. */
export interface ModelRequest {
  model: string
  system: string
  /** The text of every user message so far, oldest first. */
  user: string[]
  /** The results of the tool calls made since the last user message. */
  toolResults: string[]
  tools: string[]
}

/** Text, one tool call, or anything that aimock can answer, such as `{ error: { message }, status: 400 }`. */
export type ModelReply = string | { tool: string; args: object } | FixtureResponse

export type Script = (request: ModelRequest) => ModelReply | Promise<ModelReply>

export interface ScriptedPi {
  /** A whole environment, in which `pi` is the real Pi and its default model, `mock/m`, follows the script. */
  env: Record<string, string> & { PATH: string; HOME: string; PI_CODING_AGENT_DIR: string }
  /** Where the model listens, for other agents to use it too. */
  url: string
  requests: ModelRequest[]
  stop(): Promise<void>
}

/** What each model call uses, unless the script says otherwise. It costs $0.0006. */
const USAGE = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 }
const USD_PER_MILLION_TOKENS = { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 }

/** Starts a scripted model on loopback. It must be called on Bun. `settings` go into Pi's settings.json. */
export async function scriptedPi(script: Script, settings: object = {}): Promise<ScriptedPi> {
  const requests: ModelRequest[] = []
  const mock = new LLMock({ port: 0, host: "127.0.0.1" })
  mock.on({ predicate: () => true }, async (body) => {
    const request = requestOf(body)
    requests.push(request)
    return responseOf(await script(request))
  })
  const url = await mock.start()

  const home = mkdtempSync(join(tmpdir(), "scripted-pi-"))
  const [agentDir, bin] = [join(home, "agent"), join(home, "bin")]
  mkdirSync(agentDir)
  mkdirSync(bin)
  const models = ["m", "other"].map((id) => ({ id, cost: USD_PER_MILLION_TOKENS }))
  const providers = { mock: { api: "openai-completions", baseUrl: `${url}/v1`, apiKey: "dummy", models } }
  writeFileSync(join(agentDir, "models.json"), JSON.stringify({ providers }))
  writeFileSync(
    join(agentDir, "settings.json"),
    JSON.stringify({ defaultProvider: "mock", defaultModel: "m", retry: { baseDelayMs: 10 }, ...settings }),
  )
  const cli = fileURLToPath(new URL("bundle/cli.js", import.meta.resolve("@earendil-works/pi-coding-agent")))
  const shim = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(cli)} --offline "$@"\n`
  writeFileSync(join(bin, "pi"), shim, { mode: 0o755 })

  return {
    env: { PATH: bin + delimiter + process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: agentDir, PI_TELEMETRY: "0" },
    url,
    requests,
    async stop() {
      await mock.stop()
      rmSync(home, { recursive: true, force: true })
    },
  }
}

function requestOf({ model, messages, tools = [] }: ChatCompletionRequest): ModelRequest {
  const texts = (role: string, from = 0): string[] =>
    messages.slice(from).flatMap((message) => (message.role === role ? [textOf(message)] : []))
  const lastUser = messages.findLastIndex(({ role }) => role === "user")
  return {
    model,
    system: texts("system").join("\n"),
    user: texts("user"),
    toolResults: texts("tool", lastUser),
    tools: tools.map((tool) => tool.function.name),
  }
}

function textOf({ content }: ChatMessage): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "")
}

function responseOf(reply: ModelReply): FixtureResponse {
  if (typeof reply === "string") return { content: reply, usage: USAGE }
  if ("tool" in reply) return { toolCalls: [{ name: reply.tool, arguments: JSON.stringify(reply.args) }], usage: USAGE }
  return "error" in reply ? reply : { usage: USAGE, ...reply }
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`
}
