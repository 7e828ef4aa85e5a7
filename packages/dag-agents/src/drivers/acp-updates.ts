import type { ContentChunk, PromptResponse, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk"
import { gist } from "@omo-dag/core"
import { asAmount, asText, type Ending, failure, type Usage } from "./driver.ts"
import { Narrator } from "./narrator.ts"

/** What Claude's and Codex's adapters add to an update. */
interface Extensions {
  "_claude/rateLimit"?: { status?: string }
  codex?: { threadStatus?: { type: string } }
  /** Gemini starts its message again. */
  reset?: boolean
}

const CUT_SHORT: Record<string, string> = {
  max_tokens: "the reply was cut off by the model's length limit",
  max_turn_requests: "the agent reached its limit of model calls in one turn",
  refusal: "the model refused to go on",
  cancelled: "the agent cancelled its turn",
}

/** Follows the updates of one launch: it adds up usage, and judges how the agent ended. */
export class AcpObserver extends Narrator {
  /** The last message: what the agent says between its tool calls is no part of its reply. */
  reply = ""
  /** The session's cost as it was last reported. */
  sessionUsd?: number
  /** Claude's account of a limit that it has reached, with the time of its reset. */
  rateLimit?: object
  /** The refused request at which the last turn ended. OpenCode and Codex stop there, and tell their model nothing. */
  gaveUpAt?: string
  readonly #calls = new Map<string, ToolCallUpdate>()
  readonly #reported: Partial<Usage> = {}
  /** Set while a message goes on. */
  #message?: { id: ContentChunk["messageId"] }
  #isModelCallOpen = false
  /** Of the turn under way. */
  #turn: { hasWorked?: true; hasFailed?: boolean; lastRefusal?: string } = {}

  beginTurn(text: string): void {
    this.#turn = {}
    this.#message = this.gaveUpAt = undefined
    this.#isModelCallOpen = false
    this.activity = "thinking"
    this.note("user", text)
  }

  observe(update: SessionUpdate): void {
    const extensions = (update._meta ?? {}) as Extensions
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (extensions.reset) this.#message = undefined
        this.#stream(update)
        break
      case "agent_thought_chunk":
        this.activity = "thinking"
        break
      case "tool_call":
      case "tool_call_update":
        this.track(update)
        break
      case "usage_update":
        if (update.cost?.currency === "USD") {
          this.#spend(update.cost.amount)
          if (this.#reported.cost_usd) this.attempt.used(this.usage())
        }
        if (extensions["_claude/rateLimit"]?.status === "rejected") this.rateLimit = extensions["_claude/rateLimit"]
        break
      case "session_info_update":
        if (extensions.codex?.threadStatus?.type === "systemError") this.#turn.hasFailed = true
        break
      case "notice":
        this.note(update.severity, [update.title, update.description].filter(Boolean).join(": "))
        break
      default:
    }
    this.showLife()
  }

  /** All that is known of a tool call, since an update or a request for permission names only what has changed. */
  track(update: ToolCallUpdate): ToolCallUpdate {
    const known = this.#calls.get(update.toolCallId)
    const changes = Object.entries(update).filter(([, value]) => value !== undefined && value !== null)
    const call: ToolCallUpdate = { ...known, ...Object.fromEntries(changes), toolCallId: update.toolCallId }
    const title = gist(call.title ?? "tool")
    if (!known) {
      this.toolCalls++
      this.#message = undefined
      this.#modelSpoke()
    }
    if (call.status !== "completed" && call.status !== "failed") {
      this.#calls.set(call.toolCallId, call)
      this.currentTool = gist(call.name ?? call.kind ?? "tool")
      this.activity = title
      if (!known || known.title !== call.title) this.note("tool", title)
    } else if (known?.status !== call.status) {
      this.#calls.set(call.toolCallId, { toolCallId: call.toolCallId, status: call.status })
      this.currentTool = undefined
      this.#isModelCallOpen = false
      this.note(call.status === "failed" ? "tool error" : "result", gist(textOf(call)) || title)
    }
    return call
  }

  answered({ title }: ToolCallUpdate, objection: string | undefined): void {
    const request = gist(title ?? "tool")
    this.#turn.lastRefusal = objection && `${request}: ${objection}`
    this.note(objection ? "refused" : "granted", this.#turn.lastRefusal ?? request)
  }

  endTurn({ stopReason, usage }: PromptResponse & { usage?: TurnUsage | null }): Ending {
    this.endLine()
    if (usage) this.#count(usage)
    // Codex gives a provider's error as a message, and then ends its turn as usual.
    if (this.#turn.hasFailed) return failure("task_error", (this.#message && this.reply.trim()) || "the turn failed")
    if (stopReason === "end_turn" || stopReason === "cancelled") this.gaveUpAt = this.#turn.lastRefusal
    if (this.gaveUpAt) {
      const fix = 'To grant all that it asks, give the agent "permissions: all"'
      return failure("task_error", `the agent stopped when it was refused ${this.gaveUpAt}. ${fix}`)
    }
    if (stopReason !== "end_turn")
      return failure(
        "task_error",
        asText(CUT_SHORT[asText(stopReason) ?? ""]) ?? `the agent stopped: ${JSON.stringify(stopReason)}`,
      )
    // Gemini ends its turn in silence when its provider's answer is blocked or broken.
    return this.#turn.hasWorked ? { kind: "succeeded" } : failure("task_error", "the agent ended without a reply")
  }

  /** A count that the agent does not report is left out. */
  usage(): Usage {
    return { turns: this.turns, tool_calls: this.toolCalls, ...this.#reported }
  }

  #stream({ content, messageId }: ContentChunk): void {
    if (content.type !== "text") return
    if (!this.#message || this.#message.id !== messageId) {
      if (!content.text.trim()) return
      this.beginMessage()
      this.#message = { id: messageId }
      this.reply = ""
    }
    this.#modelSpoke()
    this.say(content.text)
    this.reply += content.text
  }

  /** The protocol does not mark model calls. One is counted whenever the model speaks after a prompt or a result. */
  #modelSpoke(): void {
    if (!this.#isModelCallOpen) this.turns++
    this.#isModelCallOpen = this.#turn.hasWorked = true
    this.#turn.lastRefusal = undefined
  }

  /** The figure is the session's total. If it has fallen, the agent has begun to count again. */
  #spend(sessionUsd: number): void {
    const before = this.sessionUsd ?? 0
    this.#add("cost_usd", sessionUsd >= before ? sessionUsd - before : sessionUsd)
    this.sessionUsd = sessionUsd
  }

  #count(usage: TurnUsage): void {
    this.#add("input_tokens", usage.inputTokens)
    this.#add("output_tokens", usage.outputTokens)
    this.#add("cache_read_tokens", usage.cachedReadTokens)
    this.#add("cache_write_tokens", usage.cachedWriteTokens)
    this.#add("total_tokens", usage.totalTokens)
  }

  #add(name: keyof Usage, reported: unknown): void {
    const amount = asAmount(reported)
    if (amount !== undefined) this.#reported[name] = (this.#reported[name] ?? 0) + amount
  }
}

/** Not yet a stable part of the protocol. The agents that send it count one turn in it. */
type TurnUsage = Partial<Record<`${"input" | "output" | "cachedRead" | "cachedWrite" | "total"}Tokens`, unknown>>

function textOf({ content }: ToolCallUpdate): string {
  const blocks = (content ?? []).flatMap((part) => (part.type === "content" ? part.content : []))
  return blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n")
}
