import type { Control, Route, RunStats, Spec, StoredEvent, TaskId, UsageLimit } from "@omo-dag/core"
import type { Attempt } from "./attempt.ts"
import type { History } from "./history.ts"

const DAY_MS = 86_400_000
const MAX_BACKOFF_MS = 900_000

interface Wait {
  sinceMs: number
  untilMs: number
  isGuess?: true
}

export function agentNameOf(route: Route | undefined): string | undefined {
  return route?.kind === "agent" ? route.agent : undefined
}

/** The part of a run's history that concerns usage limits, agents' concurrency and budgets. */
export class LimitHistory {
  readonly waits = new Map<string, Wait>()
  /** The agent of each launch and review in flight. */
  readonly live = new Map<TaskId, string>()
  readonly spent = { tokens: 0, usd: 0 }
  caps: { time?: number; tokens?: number; usd?: number } = {}
  pauseReason?: string

  readonly #history: History
  readonly #attempts: Map<TaskId, Attempt>
  readonly #require: (holds: unknown, violation: string) => void
  readonly #probing = new Set<string>()
  readonly #waitedMs = new Map<string, number>()
  readonly #charged = new Map<TaskId, { tokens: number; usd: number }>()
  /** Agents whose wait a person may have ended. */
  readonly #excused = new Set<string>()
  #spec!: Spec
  #hasSeenNoPrice = false
  #mustPause = false
  /** The run has been active for at least and at most this long. */
  readonly #activeMs = { least: 0, most: 0 }
  #nowMs = 0

  constructor(history: History, attempts: Map<TaskId, Attempt>, require: (holds: unknown, violation: string) => void) {
    this.#history = history
    this.#attempts = attempts
    this.#require = require
  }

  get isSpent(): boolean {
    const { time = Infinity, tokens = Infinity, usd = Infinity } = this.caps
    return this.spent.tokens >= tokens || this.spent.usd >= usd || this.#activeMs.least >= time || this.#mustPause
  }

  /** `coming` are its jobs that have a slot and have yet to launch. */
  hasRoom(agent: string | undefined, coming = 0): boolean {
    if (agent === undefined) return true
    const most = this.#probing.has(agent) ? 1 : (this.#spec.plan.agents?.[agent]?.concurrency ?? Infinity)
    return !this.waits.has(agent) && [...this.live.values()].filter((name) => name === agent).length + coming < most
  }

  /** Called before the rest of the history has taken the event in. */
  step(event: StoredEvent, control: Control | undefined): void {
    this.#tick(event)
    switch (event.type) {
      case "dag.run.created":
      case "dag.definition.amended": {
        const { plan, budgetMs, budgetTokens, budgetUsd } = (this.#spec = event.spec)
        this.caps = {
          time: budgetMs ?? plan.budgetMs,
          tokens: budgetTokens ?? plan.budgetTokens,
          usd: budgetUsd ?? plan.budgetUsd,
        }
        return
      }
      case "dag.run.paused":
        return this.#paused(event.reason)
      case "dag.run.resumed":
        if (this.pauseReason === "budget" || this.pauseReason === "usage_limit")
          this.#require(
            control?.type === "resume" && !control.automatic,
            `a ${this.pauseReason} pause was lifted unasked`,
          )
        this.pauseReason = undefined
        this.#mustPause = false
        return
      case "dag.agent.limited": {
        const [sinceMs, untilMs] = [this.waits.get(event.agent)?.sinceMs ?? this.#nowMs, Date.parse(event.until)]
        this.#require(!event.isGuess || untilMs <= this.#nowMs + MAX_BACKOFF_MS, "a back-off has no bound")
        return void this.waits.set(event.agent, { sinceMs, untilMs, isGuess: event.isGuess })
      }
      case "dag.agent.released":
        return this.#released(event.agent, event.to, control)
      case "dag.budget.charged":
        this.#require(event.tokens === this.#attempts.get(event.taskId)?.reported?.total_tokens, "a charge was made up")
        return this.#charge(event.taskId, { total_tokens: event.tokens, cost_usd: event.usd })
      case "dag.node.task-attached":
        this.#require(!this.isSpent, `node ${event.nodeId} was launched beyond the budget`)
        return this.#launched(event.taskId, agentNameOf(this.#history.nodes.get(event.nodeId)!.plan.route))
      case "dag.workspace.began":
        if (event.operation.kind === "review")
          this.#launched(event.orderId, event.operation.route.slice("agent:".length))
        return
      case "dag.workspace.ended":
        return this.ended(event.orderId, event.result)
      case "dag.evidence.added":
        return this.ended(event.orderId, event.evidence)
      case "dag.run.completed":
      case "dag.run.failed":
      case "dag.run.cancelled":
        for (const each of [this.waits, this.#probing, this.#waitedMs, this.#excused]) each.clear()
        this.pauseReason = undefined
        return
      default:
    }
  }

  /** `truth` is how the launch or the review really ended. */
  ended(taskId: TaskId, truth: object = {}): void {
    const { limit, runStats } = truth as { limit?: UsageLimit; runStats?: RunStats }
    const agent = this.live.get(taskId)
    this.live.delete(taskId)
    if (runStats?.total_tokens) this.#charge(taskId, runStats)
    if (!limit) return
    const untilMs = this.waits.get(agent!)?.untilMs ?? -1
    this.#require(untilMs >= (limit.resetAt ? Date.parse(limit.resetAt) : 0), `${agent} is not held until its reset`)
  }

  /** When the machine has nothing in hand, and the run is going. */
  requireNothingOverdue(nowMs: number): void {
    this.#require(!this.isSpent, "it runs on beyond its budget")
    for (const [agent, { sinceMs, untilMs }] of this.waits)
      this.#require(nowMs <= Math.min(untilMs, sinceMs + DAY_MS), `${agent} waits too long`)
    for (const { plan, limitedBy } of this.#history.inState("blocked"))
      this.#require(!limitedBy || this.waits.has(limitedBy), `node ${plan.id} waits for a limit that is over`)
  }

  #tick(event: StoredEvent): void {
    const atMs = Date.parse(event.at)
    const isRunning = this.#history.status === "running"
    const isBusy = this.#history.slotsInUse > 0
    const isActive = isRunning && (isBusy || this.waits.size === 0)
    const hadOwner = event.type !== "dag.run.paused" || event.reason !== "interrupted"
    if (isActive && hadOwner) this.#activeMs.least += atMs - this.#nowMs
    if (isActive || isBusy) this.#activeMs.most += atMs - this.#nowMs
    this.#nowMs = atMs
  }

  #paused(reason: string): void {
    this.pauseReason = reason
    const isDue = this.isSpent || this.#hasSeenNoPrice || this.#activeMs.most >= (this.caps.time ?? Infinity)
    if (reason === "budget") this.#require(isDue, "it paused with budget left")
    if (reason !== "usage_limit") return
    this.#require(
      [...this.waits.keys()].some((agent) => this.#hasWaitedADay(agent)),
      "it gave up waiting too soon",
    )
    for (const agent of this.waits.keys()) this.#excused.add(agent)
  }

  #released(agent: string, to: string, control: Control | undefined): void {
    const wait = this.waits.get(agent)
    if (wait) {
      const isAsked = this.#excused.delete(agent) || control?.type === "retry"
      const isUnwanted = to === "recovered" && this.#hasWaitedADay(agent)
      this.#require(this.#nowMs >= wait.untilMs || isAsked || isUnwanted, `the wait of ${agent} was cut short`)
      this.#require(!wait.isGuess || to !== "open", `${agent} went on with no probe`)
      this.#waitedMs.set(agent, (this.#waitedMs.get(agent) ?? 0) + this.#nowMs - wait.sinceMs)
    }
    this.waits.delete(agent)
    if (to === "recovered") this.#waitedMs.delete(agent)
    if (to === "probing") this.#probing.add(agent)
    else this.#probing.delete(agent)
  }

  #hasWaitedADay(agent: string): boolean {
    return (this.#waitedMs.get(agent) ?? 0) + this.#nowMs - this.waits.get(agent)!.sinceMs >= DAY_MS
  }

  #launched(taskId: TaskId, agent: string | undefined): void {
    this.#require(this.hasRoom(agent), `${taskId} was launched while ${agent} was full or limited`)
    if (agent !== undefined) this.live.set(taskId, agent)
  }

  #charge(taskId: TaskId, { total_tokens: tokens = 0, cost_usd: usd = 0 }: Partial<RunStats>): void {
    const before = this.#charged.get(taskId)
    this.spent.tokens += tokens - (before?.tokens ?? 0)
    this.spent.usd += usd - (before?.usd ?? 0)
    this.#charged.set(taskId, { tokens, usd })
    this.#hasSeenNoPrice ||= usd === 0
    this.#mustPause ||= usd === 0 && this.caps.usd !== undefined
  }
}
