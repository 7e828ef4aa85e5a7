// While a run has an owner, the owner enforces its budget. Afterwards each worker does, by the owner's last word.
import {
  blindCap,
  type Budget,
  NO_SPENDING,
  plusGrowth,
  reachedCap,
  type RunId,
  type Spending,
  type TaskId,
} from "@omo-dag/core"
import { BEAT_MS, ownerId } from "./protocol.ts"
import type { Server, Token } from "./server.ts"

/** Short, since an owner that is wrongly taken for gone only has an agent stop at its share, and then continue. */
const OWNER_TIMEOUT_MS = 3 * BEAT_MS

/** The owner's side: it posts what is left. A run with no budget does so too, since it may have had one. */
export class BudgetPost {
  readonly #server: Server
  readonly #id: string
  readonly #budget: () => Budget
  #token?: Token

  constructor(server: Server, runId: RunId, budget: () => Budget) {
    this.#server = server
    this.#id = ownerId(runId)
    this.#budget = budget
  }

  async post(): Promise<void> {
    const [server, id] = [this.#server, this.#id]
    while (!(this.#token && (await server.beat(this.#token, this.#budget)))) {
      // The last owner's may not have timed out yet.
      await server.terminate(id)
      await server.start(id, { type: "owner", queue: id, heartbeatTimeoutMs: OWNER_TIMEOUT_MS, isReusable: true })
      this.#token = await server.take(id)
    }
  }

  async leave(): Promise<void> {
    if (this.#token && (await this.#server.beat(this.#token, this.#budget))) await this.#server.complete(this.#token)
  }
}

/** What an owner that has gone left of its run's budget. */
export interface Bequest extends Budget {
  atMs: number
}

/** The worker's side. All of a run's attempts share each look. */
export class BudgetWatch {
  readonly #server: Server
  readonly #recent = new Map<RunId, Promise<Bequest | undefined>>()

  constructor(server: Server) {
    this.#server = server
  }

  /** Undefined while the run has an owner. */
  bequestOf(runId: RunId): Promise<Bequest | undefined> {
    if (!this.#recent.has(runId)) {
      this.#recent.set(runId, this.#look(ownerId(runId)))
      setTimeout(() => this.#recent.delete(runId), BEAT_MS).unref()
    }
    return this.#recent.get(runId)!
  }

  async #look(id: string): Promise<Bequest | undefined> {
    const brief = await this.#server.look(id, { isBrief: true })
    const last = brief && brief.state !== "open" ? await this.#server.look<Budget, never>(id) : undefined
    return last?.details && last.state !== "open" ? { ...last.details, atMs: last.beatAtMs } : undefined
  }
}

/** Workers cannot add up each other's spending, so each launch in flight gets an equal share of what was left. */
export function hasSpentShare(
  { left, counted, leftMs = Infinity, atMs }: Bequest,
  id: TaskId,
  spending: Spending | undefined,
  nowMs: number,
): boolean {
  const launches = Math.max(1, counted.length)
  const share = { tokens: left.tokens && left.tokens / launches, usd: left.usd && left.usd / launches }
  const uncounted = plusGrowth(NO_SPENDING, spending ?? NO_SPENDING, counted.find(([each]) => each === id)?.[1])
  return nowMs >= atMs + leftMs || Boolean(reachedCap(share, uncounted) ?? (spending && blindCap(left, spending)))
}
