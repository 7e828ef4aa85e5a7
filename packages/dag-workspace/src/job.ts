import {
  type Agent,
  type Check,
  converses,
  type Finding,
  type Launch,
  type Mishap,
  type NodeId,
  type Order,
  type Outcome,
  type RunId,
  type TaskId,
} from "@omo-dag/core"

const COMMAND_TIMEOUT_MS = 30 * 60_000
const REVIEW_TIMEOUT_MS = 2 * 60 * 60_000
const REVIEW_IDLE_TIMEOUT_MS = 30 * 60_000

/** Stands in for a node in the launches of final acceptance. */
const FINAL = "(final)" as NodeId

export interface Launcher {
  runId: RunId
  /** Runs a command or a reviewer, idempotently by task id, and resolves with the final finding. */
  launch(launch: Launch): Promise<Finding>
  stopLaunch(taskId: TaskId): void
}

/** Ends an order early, with this as its result. */
export class Halt extends Error {
  readonly result: Mishap

  constructor(result: Mishap) {
    super(result.mishap)
    this.result = result
  }
}

/** One order while it is performed, and the commands that it launches. */
export class Job {
  readonly order: Order
  /** Whether an earlier owner got as far as this order's commands. */
  isRepeat = false
  readonly #launcher: Launcher
  #isStopped = false
  #isAbandoned = false
  #waiting?: { taskId: TaskId; leave(halt: Halt): void }

  constructor(order: Order, launcher: Launcher) {
    this.order = order
    this.#launcher = launcher
  }

  stop(): void {
    this.#isStopped = true
    if (this.#waiting) this.#launcher.stopLaunch(this.#waiting.taskId)
  }

  /** Leaves its command running, for the next owner to adopt. */
  abandon(): void {
    this.#isAbandoned = true
    this.#waiting?.leave(new Halt({ mishap: "lost" }))
  }

  runCommand(
    { command, args, item, timeoutMs = COMMAND_TIMEOUT_MS }: Check,
    cwd: string,
    suffix = "",
  ): Promise<Outcome> {
    const agent: Agent = { driver: "command", name: command, command, args }
    return this.#launch(`${this.order.id}${suffix}` as TaskId, {
      role: "check",
      agent,
      cwd,
      prompt: "",
      item,
      timeoutMs,
    })
  }

  runReviewer(prompt: string, cwd: string): Promise<Outcome> {
    const { reviewer, budgetMs } = this.order
    const agent = reviewer!
    const idle = converses(agent.driver) && { idleTimeoutMs: REVIEW_IDLE_TIMEOUT_MS }
    return this.#launch(this.order.id, {
      role: "review",
      agent,
      cwd,
      prompt,
      timeoutMs: REVIEW_TIMEOUT_MS,
      budgetMs,
      ...idle,
    })
  }

  async #launch(taskId: TaskId, what: Pick<Launch, "agent" | "cwd" | "prompt"> & Partial<Launch>): Promise<Outcome> {
    if (this.#isAbandoned) throw new Halt({ mishap: "lost" })
    if (this.#isStopped && !this.isRepeat) throw new Halt({ mishap: "stopped" })
    const { runId } = this.#launcher
    const { nodeId = FINAL } = this.order
    const finding = await new Promise<Finding>((resolve, leave) => {
      this.#waiting = { taskId, leave }
      this.#launcher
        .launch({ taskId, runId, nodeId, attempt: 1, conversation: taskId, messages: [], ...what })
        .then(resolve, leave)
      // An earlier owner may have left it running, and only its finding proves that it has gone.
      if (this.#isStopped) this.#launcher.stopLaunch(taskId)
    }).finally(() => (this.#waiting = undefined))

    if (finding.kind !== "ended") throw new Halt({ mishap: "lost" })
    const { outcome } = finding
    const used = what.role === "review" && { runStats: outcome.runStats }
    if (outcome.kind === "stopped") throw new Halt({ mishap: "stopped", ...used })
    if (outcome.kind === "failed" && outcome.limit) throw new Halt({ mishap: "limited", limit: outcome.limit, ...used })
    if (outcome.kind === "failed" && outcome.code === "task_lost") throw new Halt({ mishap: "lost" })
    return outcome
  }
}
