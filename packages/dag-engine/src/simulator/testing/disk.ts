import type { Disk, DiskFile } from "@omo-dag/store"
import type { Life, World } from "./world.ts"

export const DISK_FAULT = "EIO: the simulated disk failed"

/** Contents are Latin-1 strings: one character for each byte. */
interface File {
  /** What a read gives. It outlives a process, but not a power cut. */
  cached: string
  synced: string
  /** Whether its folder was synced since it was created. */
  isListed: boolean
  /** These order syncs that overlap. */
  writeCount: number
  syncedWriteCount: number
}

/** A disk that keeps only what it was made to, and on which any call can fail. */
export class FakeDisk {
  readonly #world: World
  readonly #files = new Map<string, File>()

  constructor(world: World) {
    this.#world = world
  }

  /** What a power cut is sure to leave of a file. */
  durable(path: string): string {
    const file = this.#files.get(path)
    return file?.isListed ? file.synced : ""
  }

  usedBy(life: Life): Disk {
    return {
      open: (path, mode) => this.#open(life, path, mode),
      syncFolder: () => {
        const files = [...this.#files.values()]
        return this.#flush(life, "syncFolder", () => files.forEach((file) => (file.isListed = true)))
      },
    }
  }

  cutPower(): void {
    for (const [path, file] of this.#files) {
      if (!file.isListed && this.#world.random.chance(0.5)) {
        this.#world.note("file lost", path)
        this.#files.delete(path)
        continue
      }
      file.cached = file.synced = this.#remainsOf(file)
      file.isListed = true
    }
  }

  #remainsOf({ cached, synced }: File): string {
    const { random } = this.#world
    if (cached === synced || random.chance(0.3)) return synced
    let shared = 0
    while (shared < synced.length && synced[shared] === cached[shared]) shared++
    const [from, to] = [random.between(shared, cached.length), random.between(shared, cached.length)].sort(
      (a, b) => a - b,
    )
    const [kind, remains] = random.pick([
      ["write survived", cached],
      ["write torn", cached.slice(0, to)],
      ["write holed", cached.slice(0, from) + "\0".repeat(to! - from!) + cached.slice(to)],
    ] as const)
    this.#world.note(kind)
    return remains
  }

  #open(life: Life, path: string, mode: "read" | "append"): DiskFile {
    this.#mayFail("open")
    if (!this.#files.has(path)) {
      if (mode === "read") throw Object.assign(new Error(`ENOENT: ${path}`), { code: "ENOENT" })
      this.#files.set(path, { cached: "", synced: "", isListed: false, writeCount: 0, syncedWriteCount: 0 })
    }
    const file = this.#files.get(path)!
    const write = (contents: string): void => {
      file.cached = contents
      file.writeCount++
    }
    let hasFailed = false
    const writing = (): void => this.#world.require(!hasFailed, "a file was written to after a write to it had failed")
    return {
      read: (buffer, offset) => {
        this.#mayFail("read")
        return buffer.subarray(0, buffer.write(file.cached.slice(offset), "latin1"))
      },
      append: (bytes) => {
        writing()
        const text = Buffer.from(bytes).toString("latin1")
        this.#mayFail("append", () => {
          hasFailed = true
          write(file.cached + text.slice(0, this.#world.random.between(0, text.length)))
        })
        write(file.cached + text)
      },
      truncate: (size) => {
        this.#mayFail("truncate")
        write(file.cached.slice(0, size))
      },
      sync: () => {
        const { cached, writeCount } = file
        const flushed = this.#flush(life, "sync", () => {
          if (writeCount > file.syncedWriteCount) Object.assign(file, { synced: cached, syncedWriteCount: writeCount })
        })
        flushed.catch(() => (hasFailed = true))
        return flushed
      },
      isInPlace: () => {
        this.#mayFail("stat")
        return true
      },
      close: () => this.#mayFail("close"),
    }
  }

  /** Takes two steps, so that a crash can fall after the data is safe and before the caller knows. */
  async #flush(life: Life, call: string, makeDurable: () => void): Promise<void> {
    await this.#world.moment(life)
    this.#mayFail(call)
    makeDurable()
    await this.#world.moment(life)
  }

  #mayFail(call: string, partWay?: () => void): void {
    if (!this.#world.random.chance(this.#world.odds.diskFault)) return
    this.#world.note("disk fault", call)
    partWay?.()
    throw new Error(DISK_FAULT)
  }
}
