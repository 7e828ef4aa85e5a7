import { dirname } from "node:path"
import { setImmediate as turn } from "node:timers/promises"
import { type Journal, messageOf, Refusal } from "@omo-dag/core"
import { decodeCommit, encodeCommit, endOfCommit, hasLaterCommit } from "./commit-line.ts"
import { type Disk, type DiskFile, realDisk, storeFailure } from "./disk.ts"

/** A journal is read this much at a time, or more for a longer line. Most fit in the first, smaller piece. */
const PIECE_BYTES = 2 ** 18
const FIRST_PIECE_BYTES = 2 ** 15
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
    const { end, torn } = await walk(path, file, 0, (line) => fold(decodeCommit(line)))
    if (torn.length > 0) {
      setAside(disk, `${path}.torn`, torn)
      file.truncate(end)
    }
    if (end + torn.length > 0) await file.sync()
    await disk.syncFolder(dirname(path))
    return new JournalWriter(path, file)
  } catch (error) {
    file?.close()
    throw storeFailure(path, error)
  }
}

/** Folds the commits from `offset` on, beside a writer that may be live, and returns the offset to read from next. */
export function readJournal<Entry>(
  path: string,
  offset: number,
  fold: Fold<Entry>,
  disk: Disk = realDisk,
): Promise<number> {
  return skimJournal(path, offset, (line) => fold(decodeCommit(line)), disk)
}

/** `readJournal` for a reader that wants few of the commits. All are checked, and it decodes those that it needs. */
export async function skimJournal(path: string, offset: number, visit: Visit, disk: Disk = realDisk): Promise<number> {
  const file = disk.open(path, "read")
  try {
    // The writer's own sync may still be under way, and nothing is reported before it is on disk.
    return (await walk(path, file, offset, visit, () => file.sync())).end
  } finally {
    file.close()
  }
}

/** `line` is overwritten once the visit is over. */
type Visit = (line: Buffer, offset: number) => void

/** Visits each intact commit. It returns where they end, and the torn tail after them. */
async function walk(
  path: string,
  file: DiskFile,
  from: number,
  visit: Visit,
  afterRead?: () => Promise<void>,
): Promise<{ end: number; torn: Buffer }> {
  for (let [offset, buffer] = [from, Buffer.allocUnsafe(FIRST_PIECE_BYTES)]; ;) {
    const bytes = file.read(buffer, offset)
    if (bytes.length > 0) await afterRead?.()
    const isLast = bytes.length < buffer.length
    let start = 0
    try {
      for (let end; (end = endOfCommit(bytes, start)) !== undefined; start = end) {
        visit(bytes.subarray(start, end), offset + start)
        if (Math.floor(end / SLICE_BYTES) > Math.floor(start / SLICE_BYTES)) await turn()
      }
      if (isLast && hasLaterCommit(bytes, start)) throw new Error("the checksum does not match")
    } catch (error) {
      const at = offset + start
      const message = `The journal ${path} cannot be read at byte ${at}: ${messageOf(error)}.`
      throw new Refusal("journal_corrupt", message, { file: path, offset: at })
    }
    offset += start
    if (isLast) return { end: offset, torn: bytes.subarray(start) }
    // The buffer grows until a long line fits, or until a damaged one can be judged by all that follows it.
    if (start === 0 || buffer.length < PIECE_BYTES)
      buffer = Buffer.allocUnsafe(Math.max(2 * buffer.length, PIECE_BYTES))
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
    const entries = this.#gathered.length === 1 ? this.#gathered[0]! : this.#gathered.flat()
    this.#gathered = []
    try {
      this.#file.append(encodeCommit(entries))
      // The file is looked for while the disk works, so that this adds nothing to a commit's time.
      const synced = this.#file.sync()
      try {
        if (!this.#file.isInPlace()) throw vanished(this.#path)
      } finally {
        await synced
      }
    } catch (error) {
      throw storeFailure(this.#path, error)
    }
  }
}

export function vanished(file: string): Refusal {
  return new Refusal("state_vanished", `${file} was deleted or moved while its run was live.`, { file })
}
