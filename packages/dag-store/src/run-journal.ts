import { existsSync } from "node:fs"
import { fold, type Journal, Refusal, type RunId, type RunState, type StoredEvent } from "@omo-dag/core"
import { type Disk, realDisk, storeFailure } from "./disk.ts"
import { openJournal, readJournal } from "./journal.ts"
import { type Holder, holderOf } from "./lock.ts"
import type { StateFolder } from "./state-folder.ts"

export interface OpenRun {
  run: RunState
  journal: Journal<StoredEvent>
}

/** For the holder of the run's lock. `opening` is the first commit of a run that is new. */
export async function openRun(
  path: string,
  runId: RunId,
  opening?: StoredEvent[],
  disk: Disk = realDisk,
): Promise<OpenRun> {
  let run = opening && fold(runId, undefined, opening)
  const journal = await openJournal<StoredEvent>(path, (events) => void (run = fold(runId, run, events)), disk)
  try {
    if (!run) throw runNotFound(runId)
    if (opening) await journal.append(opening)
    return { run, journal }
  } catch (error) {
    await journal.close()
    throw error
  }
}

/** Follows a run from any process, taking no lock. */
export class RunReader {
  readonly #folder: StateFolder
  readonly #runId: RunId
  #offset = 0
  #run?: RunState
  /** Commits before the damage were folded already, so reading again would blame the wrong one. */
  #damage?: Refusal

  constructor(folder: StateFolder, runId: RunId) {
    this.#folder = folder
    this.#runId = runId
  }

  /** Folds what was committed since the last call, and says who owns the run. */
  async read(onEvents?: (events: StoredEvent[]) => void): Promise<{ run: RunState; holder: Holder | undefined }> {
    const lock = this.#folder.lock(this.#runId, "owner")
    let run = await this.#catchUp(onEvents)
    let holder = holderOf(lock)
    // An owner may have written its last and gone since the read. Only a journal at a standstill has no owner.
    for (let before = -1; !holder && before < this.#offset; holder = holderOf(lock)) {
      before = this.#offset
      run = await this.#catchUp(onEvents)
    }
    return { run, holder }
  }

  async #catchUp(onEvents?: (events: StoredEvent[]) => void): Promise<RunState> {
    if (this.#damage) throw this.#damage
    const path = this.#folder.journal(this.#runId)
    try {
      this.#offset = await readJournal<StoredEvent>(path, this.#offset, (events) => {
        this.#run = fold(this.#runId, this.#run, events)
        onEvents?.(events)
      })
    } catch (error) {
      if (error instanceof Refusal && error.code === "journal_corrupt") this.#damage = error
      throw existsSync(path) ? storeFailure(path, error) : runNotFound(this.#runId)
    }
    if (!this.#run) throw runNotFound(this.#runId)
    return this.#run
  }
}

export function runNotFound(name: string): Refusal {
  return new Refusal("run_not_found", `There is no run ${JSON.stringify(name)}.`)
}
