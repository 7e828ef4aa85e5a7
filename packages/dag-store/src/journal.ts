import { dirname } from "node:path"
import { setImmediate as turn } from "node:timers/promises"
import { type Journal, messageOf, Refusal } from "@omo-dag/core"
import { decodeCommit, encodeCommit, endOfCommit, FORMAT_VERSION, hasLaterCommit } from "./commit-line.ts"
import { type Disk, type DiskFile, realDisk, storeFailure } from "./disk.ts"

/** A long replay lets the event loop turn this often, since it may be a host's. */
const SLICE_BYTES = 2 ** 17

/** Takes each commit in order. If it throws, the journal is corrupt there. */
export type Fold<Entry> = (entries: Entry[]) => void

/**
 * Opens a journal for its one writer, creating it if need be. What it holds is folded and made durable first, since
 * the last writer may have died before its sync. A torn tail is set aside and cut off.
 */
export async function openJournal<Entry>(
  path: string,
  fold: Fold<Entry>,
  disk: Disk = realDisk,
): Promise<Journal<Entry>> {
  let file: DiskFile | undefined
  try {
    file = disk.open(path, "append")
    const bytes = file.readFrom(0)
    const intact = await foldCommits(path, bytes, 0, fold)
    if (intact < bytes.length) {
      setAside(disk, `${path}.torn`, bytes.subarray(intact))
      file.truncate(intact)
    }
    if (bytes.length > 0) await file.sync()
    await disk.syncFolder(dirname(path))
    return new JournalWriter(path, file)
  } catch (error) {
    file?.close()
    throw storeFailure(path, error)
  }
}

/** Folds the commits from `offset` on, beside a writer that may be live, and returns the offset to read from next. */
export async function readJournal<Entry>(
  path: string,
  offset: number,
  fold: Fold<Entry>,
  disk: Disk = realDisk,
): Promise<number> {
  const file = disk.open(path, "read")
  try {
    const bytes = file.readFrom(offset)
    // The writer's own sync may still be under way, and nothing is reported before it is on disk.
    if (bytes.length > 0) await file.sync()
    return offset + (await foldCommits(path, bytes, offset, fold))
  } finally {
    file.close()
  }
}

/** Returns how many of `bytes`, which were read at `offset`, are intact. The rest is a torn tail. */
async function foldCommits<Entry>(path: string, bytes: Buffer, offset: number, fold: Fold<Entry>): Promise<number> {
  let start = 0
  try {
    for (let end; (end = endOfCommit(bytes, start)) !== undefined; start = end) {
      const { v, events } = decodeCommit<Entry>(bytes, start, end)
      if (v !== FORMAT_VERSION) throw new Error(`its format, version ${v}, needs a newer omo-dag`)
      fold(events)
      if (Math.floor(end / SLICE_BYTES) > Math.floor(start / SLICE_BYTES)) await turn()
    }
    if (hasLaterCommit(bytes, start)) throw new Error("the checksum does not match")
    return start
  } catch (error) {
    const at = offset + start
    const message = `The journal ${path} cannot be read at byte ${at}: ${messageOf(error)}.`
    throw new Refusal("journal_corrupt", message, { file: path, offset: at })
  }
}

function setAside(disk: Disk, path: string, tail: Buffer): void {
  const file = disk.open(path, "append")
  try {
    file.append(tail)
  } finally {
    file.close()
  }
}

class JournalWriter<Entry> implements Journal<Entry> {
  readonly #path: string
  readonly #file: DiskFile
  /** The latest commit. Each waits for the one before, so one failure fails all that follow. */
  #latest: Promise<void> = Promise.resolve()
  /** The entries of the latest commit, until it is written. */
  #gathered: Entry[][] = []
  #closing?: Promise<void>

  constructor(path: string, file: DiskFile) {
    this.#path = path
    this.#file = file
  }

  append(entries: Entry[]): Promise<void> {
    if (this.#closing) return Promise.reject(storeFailure(this.#path, "the journal is closed"))
    if (this.#gathered.push(entries) === 1) this.#latest = this.#latest.then(() => this.#commit())
    return this.#latest
  }

  close(): Promise<void> {
    const close = (): void => this.#file.close()
    return (this.#closing ??= this.#latest.then(close, close))
  }

  async #commit(): Promise<void> {
    const entries = this.#gathered.flat()
    this.#gathered = []
    try {
      this.#file.append(encodeCommit(entries))
      await this.#file.sync()
      if (!this.#file.isInPlace()) throw vanished(this.#path)
    } catch (error) {
      throw storeFailure(this.#path, error)
    }
  }
}

export function vanished(file: string): Refusal {
  return new Refusal("state_vanished", `${file} was deleted or moved while its run was live.`, { file })
}
