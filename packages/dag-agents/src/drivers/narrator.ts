import type { Attempt, Progress } from "./driver.ts"
import { lastLine } from "./text.ts"

const RECENT_CHARS = 1000

/** Writes the transcript of an agent that converses, and reports what it is doing. */
export class Narrator {
  protected readonly attempt: Attempt
  protected activity = "starting"
  protected currentTool?: string
  protected turns = 0
  protected toolCalls = 0
  #recentText = ""
  #midLine = false

  constructor(attempt: Attempt) {
    this.attempt = attempt
  }

  /** Adds a labelled entry to the transcript. */
  note(label: string, text: string): void {
    this.endLine()
    this.attempt.transcript(`[${label}] ${text}\n`)
    this.showLife()
  }

  protected beginMessage(): void {
    this.endLine()
    this.#recentText = ""
  }

  /** Adds a piece of the agent's message. */
  protected say(text: string): void {
    this.attempt.transcript(this.#midLine ? text : `[assistant] ${text}`)
    this.#midLine = true
    this.activity = "writing"
    this.#recentText = (this.#recentText + text).slice(-RECENT_CHARS)
  }

  protected endLine(): void {
    if (this.#midLine) this.attempt.transcript("\n")
    this.#midLine = false
  }

  protected showLife(): void {
    this.attempt.active(this.#progress)
  }

  readonly #progress = (): Progress => ({
    activity: this.activity,
    currentTool: this.currentTool,
    lastAssistantLine: lastLine(this.#recentText) || undefined,
    turns: this.turns,
    toolCalls: this.toolCalls,
  })
}
