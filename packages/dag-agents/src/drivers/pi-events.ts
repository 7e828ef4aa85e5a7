import { gist } from "@omo-dag/core"
import { asAmount, asText, type Ending, failure, type Usage } from "./driver.ts"
import { Narrator } from "./narrator.ts"

// The parts of Pi's docs/json.md and docs/message-types.md that we rely on.

interface PiUsage {
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
  cost?: { total: number }
}

type Content = string | ({ type: string; text?: string } | null)[]

interface PiMessage {
  role: string
  customType?: string
  content?: Content
  usage?: PiUsage
  stopReason?: string
  errorMessage?: string
}

/** senpi moves a slow command to the background, tells the model to end its turn, and wakes it with a notice. */
interface Detachment {
  auto_detached?: boolean
  bash_id?: string
}

export type PiEvent =
  | { type: "agent_start" | "turn_start" | "compaction_start" }
  | { type: "agent_settled"; aborted?: boolean }
  | { type: "message_update"; usage?: PiUsage; assistantMessageEvent: { type: string; delta?: string } }
  | { type: "message_end"; message: PiMessage }
  | { type: "tool_execution_start"; toolName: string; args?: object }
  | { type: "tool_execution_end"; result?: { content?: Content; details?: Detachment }; isError: boolean }
  | { type: "compaction_end"; result?: { usage?: PiUsage } }
  | { type: "entry_appended"; entry: { type: string; usage?: PiUsage } }
  | { type: "auto_retry_start"; attempt: number; maxAttempts: number }
  | { type: "extension_error"; error: string }

/** Follows the events of one launch: it adds up usage, and judges how the agent ended. */
export class PiObserver extends Narrator {
  readonly #spent: PiUsage[] = []
  /** What the message that is still streaming has used so far. */
  #spending?: PiUsage
  #lastAssistant?: PiMessage
  readonly #detached = new Set<string | undefined>()
  #aborted = false
  #reportedCount = 0
  #streamed = false

  observe(event: PiEvent): void {
    switch (event.type) {
      case "turn_start":
        this.activity = "thinking"
        break
      case "message_update":
        this.#spending = event.usage
        if (event.assistantMessageEvent.type === "text_delta")
          this.#stream(asText(event.assistantMessageEvent.delta) ?? "")
        break
      case "message_end":
        this.#endMessage(event.message)
        break
      case "tool_execution_start":
        this.toolCalls++
        this.currentTool = asText(event.toolName)
        this.activity = gist(`${event.toolName} ${summaryOf(event.args)}`)
        this.note("tool", this.activity)
        break
      case "tool_execution_end":
        this.currentTool = undefined
        if (event.result?.details?.auto_detached) this.#detached.add(event.result.details.bash_id)
        this.note(event.isError ? "tool error" : "result", gist(textOf(event.result?.content)))
        break
      case "compaction_start":
        this.note("pi", (this.activity = "compacting the conversation"))
        break
      case "compaction_end":
        this.#spend(event.result?.usage)
        break
      case "entry_appended":
        this.#spend(event.entry.usage)
        break
      case "auto_retry_start":
        this.note("pi", (this.activity = `retrying (${event.attempt} of ${event.maxAttempts})`))
        break
      case "extension_error":
        this.note("extension error", event.error)
        break
      case "agent_settled":
        this.#aborted = event.aborted === true
        break
      case "agent_start":
        break
    }
    this.showLife()
    this.#reportUsage(event)
  }

  /** A last reply is left to the outcome: to stop an agent for it would save nothing, and lose the reply. */
  #reportUsage({ type }: PiEvent): void {
    const callsTools = this.#lastAssistant?.stopReason === "toolUse"
    const goesOn = type === "turn_start" || (callsTools && (type === "message_end" || type === "compaction_end"))
    if (!goesOn || this.#spent.length === this.#reportedCount) return
    this.#reportedCount = this.#spent.length
    const usage = this.usage()
    if (callsTools || usage.total_tokens) this.attempt.used(usage)
  }

  /** Whether the agent has only paused, until a command that was moved to the background ends. */
  get awaitsCommand(): boolean {
    return this.#detached.size > 0 && this.verdict().kind === "succeeded"
  }

  get reply(): string {
    return textOf(this.#lastAssistant?.content)
  }

  /** Pi settles in the same way after an error as after a reply. Only the last message tells them apart. */
  verdict(): Ending {
    const stopReason = asText(this.#lastAssistant?.stopReason)
    const errorMessage = asText(this.#lastAssistant?.errorMessage)
    if (this.#aborted || stopReason === "aborted") return failure("task_error", errorMessage ?? "Pi was aborted")
    if (stopReason === "stop" || stopReason === "toolUse") return { kind: "succeeded" }
    if (stopReason === "length") return failure("task_error", "the reply was cut off by the model's length limit")
    return failure("task_error", errorMessage ?? `Pi ended without a reply${stopReason ? ` (${stopReason})` : ""}`)
  }

  usage(): Usage {
    const all = this.#spending ? [...this.#spent, this.#spending] : this.#spent
    const sum = (part: (usage: PiUsage) => number | undefined): number =>
      all.reduce((total, usage) => total + (asAmount(part(usage)) ?? 0), 0)
    const tokens = {
      input_tokens: sum((usage) => usage.input),
      output_tokens: sum((usage) => usage.output),
      cache_read_tokens: sum((usage) => usage.cacheRead),
      cache_write_tokens: sum((usage) => usage.cacheWrite),
    }
    return {
      turns: this.turns,
      tool_calls: this.toolCalls,
      ...tokens,
      total_tokens: Object.values(tokens).reduce((a, b) => a + b),
      cost_usd: sum((usage) => usage.cost?.total),
    }
  }

  #stream(text: string): void {
    if (!text) return
    if (!this.#streamed) this.beginMessage()
    this.#streamed = true
    this.say(text)
  }

  #endMessage(message: PiMessage): void {
    this.#spend(message.usage)
    if (message.role === "user") this.note("user", textOf(message.content))
    if (message.customType === "senpi-terminal:notification")
      this.#detached.delete(/ session (\S+) finished/.exec(textOf(message.content))?.[1])
    if (message.role !== "assistant") return
    if (!this.#streamed) this.#stream(textOf(message.content))
    this.endLine()
    this.#streamed = false
    if (message.errorMessage) this.note("error", message.errorMessage)
    this.#spending = undefined
    this.#lastAssistant = message
    this.turns++
  }

  #spend(usage: PiUsage | undefined): void {
    if (usage) this.#spent.push(usage)
  }
}

function textOf(content: Content | undefined): string {
  if (!Array.isArray(content)) return asText(content) ?? ""
  return content.flatMap((block) => (block?.type === "text" && asText(block.text)) || []).join("\n")
}

function summaryOf(args: { command?: unknown; path?: unknown } | undefined): string {
  const subject = args?.command ?? args?.path
  return typeof subject === "string" ? subject : JSON.stringify(args ?? {})
}
