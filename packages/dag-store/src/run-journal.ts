import { existsSync } from "node:fs"
import {
  fold,
  type Journal,
  type Origin,
  type Spec,
  Refusal,
  type RunId,
  type RunState,
  type StoredEvent,
} from "@omo-dag/core"
import { decodeCommit } from "./commit-line.ts"
import { type Disk, realDisk, storeFailure } from "./disk.ts"
import { openJournal, skimJournal } from "./journal.ts"
import { eventsOf, KeptNodes, type RunEntry } from "./kept-nodes.ts"
import { type Holder, holderOf } from "./lock.ts"
import type { StateFolder } from "./state-folder.ts"

/** A commit's line opens with the `seq` of its first event. */
const FIRST_SEQ = /"events":\[\{"seq":(\d+),/
const FIRST_SEQ_BYTES = 64

const ENDINGS = {
  "dag.run.completed": "completed",
  "dag.run.failed": "failed",
  "dag.run.cancelled": "cancelled",
} as const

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
  const kept = new KeptNodes()
  const file = await openJournal<RunEntry>(path, (events) => void (run = fold(runId, run, kept.unpack(events))), disk)
  const journal: OpenRun["journal"] = {
    async append(events) {
      for (const commit of kept.pack(events)) await file.append(commit)
    },
    close: () => file.close(),
  }
  try {
    if (!run) throw runNotFound(runId)
    if (opening) await journal.append(opening)
    return { run, journal }
  } catch (error) {
    await journal.close()
    throw error
  }
}

/** Follows a run's events from any process, taking no lock and keeping no state of the run. */
export class EventReader {
  readonly #folder: StateFolder
  readonly #runId: RunId
  readonly #unpack: typeof eventsOf
  #lastSeq: number
  #offset = 0
  /** Commits before the damage were passed on already, so reading again would blame the wrong one. */
  #damage?: Refusal

  /** It begins with the commit that has the event after `sinceSeq`. By default, plans stay packed. */
  constructor(folder: StateFolder, runId: RunId, sinceSeq = 0, unpack = eventsOf) {
    this.#folder = folder
    this.#runId = runId
    this.#unpack = unpack
    this.#lastSeq = sinceSeq
  }

  /** Passes on what was committed since the last call, and says who owns the run. */
  async read(onEvents: (events: StoredEvent[]) => void): Promise<Holder | undefined> {
    const lock = this.#folder.lock(this.#runId, "owner")
    await this.#catchUp(onEvents)
    let holder = holderOf(lock)
    // An owner may have written its last and gone since the read. Only a journal at a standstill has no owner.
    for (let before = -1; !holder && before < this.#offset; holder = holderOf(lock)) {
      before = this.#offset
      await this.#catchUp(onEvents)
    }
    return holder
  }

  async #catchUp(onEvents: (events: StoredEvent[]) => void): Promise<void> {
    if (this.#damage) throw this.#damage
    const path = this.#folder.journal(this.#runId)
    try {
      if (this.#offset === 0 && this.#lastSeq > 0) await this.#seek(path)
      await skimJournal(path, this.#offset, (line) => {
        const events = this.#unpack(decodeCommit(line))
        for (const { seq } of events)
          if (seq !== ++this.#lastSeq) throw new Error(`seq ${seq} follows seq ${this.#lastSeq - 1}`)
        if (events.length > 0) onEvents(events)
        this.#offset += line.length
      })
    } catch (error) {
      if (error instanceof Refusal && error.code === "journal_corrupt") this.#damage = error
      throw readFailure(path, this.#runId, error)
    }
    if (this.#lastSeq === 0) throw runNotFound(this.#runId)
  }

  async #seek(path: string): Promise<void> {
    const wantedSeq = this.#lastSeq + 1
    let [start, firstSeq] = [0, 1]
    await skimJournal(path, 0, (line, offset) => {
      const seq = Number(FIRST_SEQ.exec(line.toString("latin1", 0, FIRST_SEQ_BYTES))?.[1])
      if (seq <= wantedSeq) [start, firstSeq] = [offset, seq]
    })
    this.#offset = start
    this.#lastSeq = firstSeq - 1
  }
}

/** Follows a run's state from any process, taking no lock. */
export class RunReader {
  readonly #runId: RunId
  readonly #events: EventReader
  #run?: RunState

  constructor(folder: StateFolder, runId: RunId) {
    this.#runId = runId
    const kept = new KeptNodes()
    this.#events = new EventReader(folder, runId, 0, (entries) => kept.unpack(entries))
  }

  /** Folds what was committed since the last call, and says who owns the run. */
  async read(onEvents?: (events: StoredEvent[]) => void): Promise<{ run: RunState; holder: Holder | undefined }> {
    const holder = await this.#events.read((events) => {
      this.#run = fold(this.#runId, this.#run, events)
      onEvents?.(events)
    })
    return { run: this.#run!, holder }
  }
}

/** What can be told of a run without a replay, which a large run's next owner is about to make anyway. */
export interface Outline extends Pick<Spec, "fingerprint" | "agents"> {
  key: string
  origin: Origin
  /** How it has settled, if it has. */
  ending?: "completed" | "failed" | "cancelled"
}

/** It checks every commit, and decodes only those that may hold a plan, an end or a new generation. */
export async function readOutline(folder: StateFolder, runId: RunId): Promise<Outline> {
  const path = folder.journal(runId)
  const outline: Partial<Outline> = {}
  await skimJournal(path, 0, (line) => {
    if (!['"spec":', '"counts":', '"generation":'].some((field) => line.includes(field))) return
    for (const event of eventsOf(decodeCommit(line))) {
      if (event.type === "dag.run.created") Object.assign(outline, { key: event.runKey, origin: event.origin })
      if ("spec" in event) Object.assign(outline, { fingerprint: event.spec.fingerprint, agents: event.spec.agents })
      if ("counts" in event) outline.ending = ENDINGS[event.type]
      if ("generation" in event) outline.ending = undefined
    }
  }).catch((error: unknown) => Promise.reject(readFailure(path, runId, error)))
  if (!outline.origin) throw runNotFound(runId)
  return outline as Outline
}

function readFailure(path: string, runId: RunId, error: unknown): Refusal {
  return existsSync(path) ? storeFailure(path, error) : runNotFound(runId)
}

export function runNotFound(name: string): Refusal {
  return new Refusal("run_not_found", `There is no run ${JSON.stringify(name)}.`)
}
