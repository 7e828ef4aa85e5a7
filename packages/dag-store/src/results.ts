import { isUtf8 } from "node:buffer"
import { closeSync, futimesSync, mkdirSync, openSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { type Output, PREVIEW_CHARS, preview, type Results, type ResultWriter } from "@omo-dag/core"
import { PRIVATE_FILE, PRIVATE_FOLDER, realDisk, syncData } from "./disk.ts"

/** Text up to this size rides in the journal's record, and so costs no file and no sync of its own. */
const INLINE_BYTES = 4 * PREVIEW_CHARS

export const OUTPUT_EXTENSION = "out"
export const TRANSCRIPT_EXTENSION = "log"

type Chunk = string | Uint8Array

/** The files of one run's attempts, each named by its task id. */
export function attemptResults(folder: string): Results {
  const pathOf: Results["pathOf"] = (taskId, extension) => {
    mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER })
    return join(folder, `${taskId}.${extension}`)
  }
  return {
    pathOf,
    open: (taskId) => new AttemptFiles(folder, (extension) => openSync(pathOf(taskId, extension), "w", PRIVATE_FILE)),
  }
}

class AttemptFiles implements ResultWriter {
  readonly #folder: string
  readonly #create: (extension: string) => number
  /** The start of the output: all of it, until it outgrows the journal. */
  readonly #head: Chunk[] = []
  #bytes = 0
  #outputFd?: number
  #transcriptFd?: number
  #sealed = false

  constructor(folder: string, create: (extension: string) => number) {
    this.#folder = folder
    this.#create = create
  }

  output(chunk: Chunk): void {
    if (this.#sealed) return
    const size = Buffer.byteLength(chunk)
    if (this.#bytes + size > INLINE_BYTES) writeFileSync(this.#outputFile(), chunk)
    if (this.#bytes <= INLINE_BYTES) {
      this.#head.push(
        typeof chunk === "string" ? chunk.slice(0, INLINE_BYTES) : Buffer.from(chunk.subarray(0, INLINE_BYTES)),
      )
    }
    this.#bytes += size
  }

  transcript(chunk: Chunk): void {
    if (!this.#sealed) writeFileSync(this.#transcriptFile(), chunk)
  }

  touch(): void {
    if (!this.#sealed) futimesSync(this.#transcriptFile(), new Date(), new Date())
  }

  async seal(): Promise<Output> {
    this.#sealed = true
    try {
      const head = joinChunks(this.#head)
      const text = head.toString()
      if (this.#bytes <= INLINE_BYTES && (typeof head === "string" || isUtf8(head))) return { text, bytes: this.#bytes }
      await syncData(this.#outputFile())
      await Promise.all([realDisk.syncFolder(this.#folder), realDisk.syncFolder(dirname(this.#folder))])
      return { text: preview(text), bytes: this.#bytes, inFile: true }
    } finally {
      if (this.#outputFd !== undefined) closeSync(this.#outputFd)
      if (this.#transcriptFd !== undefined) closeSync(this.#transcriptFd)
    }
  }

  #outputFile(): number {
    if (this.#outputFd === undefined) {
      this.#outputFd = this.#create(OUTPUT_EXTENSION)
      writeFileSync(this.#outputFd, joinChunks(this.#head))
    }
    return this.#outputFd
  }

  #transcriptFile(): number {
    return (this.#transcriptFd ??= this.#create(TRANSCRIPT_EXTENSION))
  }
}

function joinChunks(chunks: Chunk[]): string | Buffer {
  if (chunks.every((chunk) => typeof chunk === "string")) return chunks.join("")
  return Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)))
}
