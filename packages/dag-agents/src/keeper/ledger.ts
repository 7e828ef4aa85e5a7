import type { Journal, Outcome, TaskId } from "@omo-dag/core"
import type { Group } from "../processes/tree.ts"

/** What the keepers of one run know of its launches. */
export type LedgerEntry =
  | { type: "stamped"; taskId: TaskId }
  | { type: "spawned"; taskId: TaskId; group: Group }
  | { type: "ended"; taskId: TaskId; outcome: Outcome }

export type OpenLedger = () => Promise<{ entries: LedgerEntry[]; journal: Journal<LedgerEntry> }>

/** A journal that is opened afresh after a failure, and to be read, so that the keeper need not hold its entries. */
export class Ledger {
  readonly #open: OpenLedger
  /** The latest handle. Each is opened once the one before it has closed. */
  #journal?: Promise<Journal<LedgerEntry>>
  #broken = false
  #reading?: Promise<Map<TaskId, LedgerEntry>>

  constructor(open: OpenLedger) {
    this.#open = open
  }

  async append(entries: LedgerEntry[]): Promise<void> {
    if (this.#broken) void this.#reopen()
    const journal = this.#journal!
    try {
      await (await journal).append(entries)
    } catch (error) {
      if (this.#journal === journal) this.#broken = true
      throw error
    }
  }

  /** The latest entry of each task. It must be called before the first append. */
  read(): Promise<Map<TaskId, LedgerEntry>> {
    return (this.#reading ??= this.#reopen()
      .then(({ entries }) => new Map(entries.map((entry) => [entry.taskId, entry])))
      .finally(() => (this.#reading = undefined)))
  }

  async close(): Promise<void> {
    await this.#journal?.then((journal) => journal.close()).catch(() => {})
  }

  #reopen(): ReturnType<OpenLedger> {
    const opened = this.close().then(this.#open)
    const journal = (this.#journal = opened.then((ledger) => ledger.journal))
    this.#broken = false
    journal.catch(() => (this.#broken ||= this.#journal === journal))
    return opened
  }
}
