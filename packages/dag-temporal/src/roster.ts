import { readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { type Roster, ROSTER_FILE, type TaskId } from "@omo-dag/core"

type Entry = Roster["errands"][string]

/** Keeps a run's roster in its file. The server has the truth, so a write that fails or is lost harms nothing. */
export class RosterFile {
  readonly #path: string
  readonly #errands: Map<string, Entry>
  #unreachable?: string
  #saving?: NodeJS.Timeout

  constructor(folder: string, isInFlight: (id: TaskId) => boolean) {
    this.#path = join(folder, ROSTER_FILE)
    this.#errands = new Map(Object.entries(readErrands(this.#path)).filter(([id]) => isInFlight(id as TaskId)))
  }

  get(id: TaskId): Entry | undefined {
    return this.#errands.get(id)
  }

  set(id: TaskId, entry: Entry | undefined): void {
    if (JSON.stringify(entry) === JSON.stringify(this.get(id))) return
    if (entry) this.#errands.set(id, entry)
    else this.#errands.delete(id)
    this.#saveSoon()
  }

  setUnreachable(cause: string | undefined): void {
    this.#unreachable = cause
    this.#saveSoon()
  }

  save(): void {
    clearTimeout(this.#saving)
    this.#saving = undefined
    const roster: Roster = { unreachable: this.#unreachable, errands: Object.fromEntries(this.#errands) }
    try {
      writeFileSync(`${this.#path}.draft`, JSON.stringify(roster), { mode: 0o600 })
      renameSync(`${this.#path}.draft`, this.#path)
    } catch {
      // The journal's next write meets the same disk, and says so.
    }
  }

  /** A longer roster is written less often, so that its share of the owner's time stays the same. */
  #saveSoon(): void {
    this.#saving ??= setTimeout(() => this.save(), 10 + this.#errands.size / 4).unref()
  }
}

function readErrands(path: string): Roster["errands"] {
  try {
    return (JSON.parse(readFileSync(path, "utf8")) as Roster).errands
  } catch {
    return {}
  }
}
