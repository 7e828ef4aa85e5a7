import {
  type Activity,
  formatDuration,
  isAgentLaunch,
  type Launch,
  type Message,
  messageOf,
  type Outcome,
  type Output,
  type ResultWriter,
  type Spending,
  spendingOf,
  type TaskId,
} from "@omo-dag/core"
import { driveAcp } from "./drivers/acp.ts"
import { driveCheck } from "./drivers/check.ts"
import { driveCommand } from "./drivers/command.ts"
import {
  type Attempt,
  type Ending,
  failure,
  type Host,
  type Progress,
  type Usage,
  type Work,
} from "./drivers/driver.ts"
import { type AgentFunction, driveFunction } from "./drivers/function.ts"
import { driveGather } from "./drivers/gather.ts"
import { drivePi } from "./drivers/pi.ts"
import { Excerpt } from "./drivers/text.ts"
import { InputsFolder } from "./inputs.ts"
import { usageLimitOf } from "./limits/usage-limit.ts"

export interface AttemptHost extends Host {
  functions: ReadonlyMap<string, AgentFunction>
  /** For a host that outlives the run's owner: whether there is none now. */
  isUnowned?(): boolean
  spent?(taskId: TaskId, spending: Spending): void
  /** For a host that may freeze its attempts: a clock that stands still meanwhile, so that they do not time out. */
  nowMs?(): number
}

const ACTIVITY_INTERVAL_MS = 150
const TOUCH_INTERVAL_MS = 1000
const OWNER_CHECK_INTERVAL_MS = 1000

/** One launch, from its start to its outcome, with all that the drivers have in common. */
export class LiveAttempt implements Attempt {
  readonly launch: Launch
  readonly host: AttemptHost
  readonly inputs: InputsFolder
  /** Never rejects. */
  readonly outcome: Promise<Outcome>
  readonly #onActivity: (activity: Activity) => void
  readonly #startedMs: number
  /** A reviewer's verdict may be at either end of a long reply. */
  readonly #reply?: Excerpt
  #writer?: ResultWriter
  /** Set while the agent runs. */
  #work?: Work
  /** Why we ended the attempt, which overrules whatever the agent says afterwards. */
  #interruption?: Outcome
  #hasConcluded = false
  #messageIds?: Set<number>
  #activeMs: number
  #touchedMs = -Infinity
  #unreported?: () => Progress
  #timeout?: NodeJS.Timeout
  #idleTimeout?: NodeJS.Timeout
  #budgetTimeout?: NodeJS.Timeout
  #activityPause?: NodeJS.Timeout

  constructor(launch: Launch, host: AttemptHost, onActivity: (activity: Activity) => void) {
    this.launch = launch
    this.host = host
    this.#startedMs = this.#activeMs = this.#nowMs()
    this.inputs = new InputsFolder(launch, host.results)
    this.#onActivity = onActivity
    if (launch.role === "review") this.#reply = new Excerpt()
    this.outcome = this.#run()
  }

  stop(): void {
    if (!this.#hasConcluded) this.#interrupt({ kind: "stopped" })
  }

  concluded(): void {
    this.#hasConcluded = true
  }

  used(usage: Usage): void {
    if (this.#work) this.host.spent?.(this.launch.taskId, spendingOf(usage))
  }

  send(message: Message): void {
    this.#messageIds ??= new Set(this.launch.messages.map(({ id }) => id))
    if (this.#messageIds.has(message.id)) return
    this.#messageIds.add(message.id)
    this.#work?.send?.(message)
  }

  output(chunk: string | Uint8Array): void {
    this.#reply?.add(Buffer.from(chunk))
    this.#write((writer) => writer.output(chunk))
  }

  transcript(chunk: string | Uint8Array): void {
    this.#touchedMs = this.#nowMs()
    this.#write((writer) => writer.transcript(chunk))
  }

  active(describe: () => Progress): void {
    if (!this.#work) return
    this.#activeMs = this.#nowMs()
    if (this.#activeMs - this.#touchedMs >= TOUCH_INTERVAL_MS) {
      this.#touchedMs = this.#activeMs
      this.#write((writer) => writer.touch())
    }
    this.#unreported = describe
    if (!this.#activityPause) this.#reportAndPause()
  }

  async #run(): Promise<Outcome> {
    let ending: Ending
    try {
      this.#writer = this.host.results.open(this.launch.taskId)
      this.#work = this.#drive()
      this.#startTimers()
      ending = await this.#work.ended
    } catch (error) {
      ending = failure(this.#work ? "task_error" : "start_failed", messageOf(error))
    }
    this.#work = undefined
    this.inputs.remove()
    clearTimeout(this.#timeout)
    clearTimeout(this.#idleTimeout)
    clearTimeout(this.#budgetTimeout)
    clearTimeout(this.#activityPause)
    this.#report()

    const { usage, ...result } = ending
    const runStats = { runtime_ms: Math.round(this.#nowMs() - this.#startedMs), turns: 0, tool_calls: 0, ...usage }
    const writer = this.#writer
    this.#writer = undefined
    let output: Output | undefined
    try {
      output = await writer?.seal()
    } catch (error) {
      if (result.kind === "succeeded") this.#interruption ??= writeFailure(error)
    }
    const outcome = { ...(this.#interruption ?? this.#judge(result)), output, runStats }
    if (!this.launch.role) return outcome
    const code = result.kind === "succeeded" ? 0 : null
    const exit = result.exit ?? { code, stdout: this.#reply?.text ?? "", stderr: "" }
    return { ...outcome, exit: this.#interruption ? { ...exit, code: null } : exit }
  }

  /** Only an agent's own failure can be a usage limit. */
  #judge(ending: Ending): Outcome {
    if (ending.kind === "succeeded") return ending
    const { agent } = this.launch
    const zone = ("env" in agent && agent.env?.TZ) || this.host.env().TZ
    const limit = isAgentLaunch(this.launch) && usageLimitOf(ending, Date.now(), zone || undefined)
    return { kind: "failed", code: ending.code, message: ending.message, ...(limit && { limit }) }
  }

  #drive(): Work {
    const { agent } = this.launch
    switch (agent.driver) {
      case "function":
        return driveFunction(agent, this, this.host.functions.get(agent.name))
      case "command":
        return this.launch.role === "check" ? driveCheck(agent, this) : driveCommand(agent, this)
      case "gather":
        return driveGather(agent, this)
      case "pi":
        return drivePi(agent, this)
      case "acp":
        return driveAcp(agent, this)
    }
  }

  #startTimers(): void {
    const { timeoutMs, idleTimeoutMs, budgetMs } = this.launch
    if (timeoutMs !== undefined) this.#watchTime(timeoutMs)
    if (idleTimeoutMs !== undefined) this.#watchIdleness(idleTimeoutMs)
    if (budgetMs !== undefined && this.host.isUnowned) this.#watchBudget(budgetMs)
  }

  /** While there is an owner it decides, since it knows whether the budget has been raised. */
  #watchBudget(delayMs: number): void {
    const expire = (): void => (this.host.isUnowned!() ? this.stop() : this.#watchBudget(OWNER_CHECK_INTERVAL_MS))
    this.#budgetTimeout = setTimeout(expire, delayMs)
  }

  #watchTime(limitMs: number): void {
    const leftMs = this.#startedMs + limitMs - this.#nowMs()
    if (leftMs > 0) this.#timeout = setTimeout(() => this.#watchTime(limitMs), leftMs)
    else this.#interrupt(failure("task_error", `timed out after ${formatDuration(limitMs)}`))
  }

  #watchIdleness(limitMs: number): void {
    const leftMs = this.#activeMs + limitMs - this.#nowMs()
    if (leftMs > 0) this.#idleTimeout = setTimeout(() => this.#watchIdleness(limitMs), leftMs)
    else this.#interrupt(failure("task_error", `no activity for ${formatDuration(limitMs)}`))
  }

  #nowMs(): number {
    return this.host.nowMs?.() ?? performance.now()
  }

  #interrupt(reason: Outcome): void {
    if (!this.#work || this.#interruption) return
    this.#interruption = reason
    this.#work.stop()
  }

  #write(write: (writer: ResultWriter) => void): void {
    try {
      if (this.#writer) write(this.#writer)
    } catch (error) {
      this.#interrupt(writeFailure(error))
    }
  }

  #reportAndPause(): void {
    this.#activityPause = this.#unreported && setTimeout(() => this.#reportAndPause(), ACTIVITY_INTERVAL_MS)
    this.#report()
  }

  #report(): void {
    const describe = this.#unreported
    if (!describe) return
    this.#unreported = undefined
    const { runId, nodeId, taskId } = this.launch
    try {
      this.#onActivity({ schemaVersion: 1, runId, nodeId, taskId, at: new Date().toISOString(), ...describe() })
    } catch {
      // Activity is only for display: a fault in showing it must cost neither the attempt nor the host.
    }
  }
}

function writeFailure(error: unknown): Outcome {
  return failure("task_error", `cannot save the output: ${messageOf(error)}`)
}
