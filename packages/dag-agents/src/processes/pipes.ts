// Node and Bun give a child socket pairs, which Linux cannot open again: `echo x > /dev/stderr` and `cat /dev/stdin`
// fail on them with ENXIO. So a command writes to FIFOs and reads from a file. Both are unlinked once they are open.
import { execFileSync } from "node:child_process"
import { closeSync, constants, mkdtempSync, openAsBlob, openSync, rmSync, writeFileSync } from "node:fs"
import { Socket } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Readable } from "node:stream"
import { setImmediate as nextTurn } from "node:timers/promises"

export interface Pipe {
  readFd: number
  writeFd: number
}

/** A stream that is being read. */
export interface Reading {
  /** Resolves when no writer is left, or after `close`. */
  done: Promise<unknown>
  close(): void
}

export type OnChunk = (chunk: Uint8Array) => void

/** `mkfifo` is a process, so one call makes many. */
const BATCH_SIZE = 64
const spare: Pipe[] = []

export function takePipe(): Pipe {
  if (spare.length === 0) inScratchFolder(makePipes)
  return spare.pop()!
}

function makePipes(folder: string): void {
  const paths = Array.from({ length: BATCH_SIZE }, (_, index) => join(folder, String(index)))
  execFileSync("mkfifo", paths, { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` }, stdio: "ignore" })
  for (const path of paths) {
    const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
    spare.push({ readFd, writeFd: openSync(path, constants.O_WRONLY) })
  }
}

/** A descriptor from which `text` can be read. */
export function openText(text: string): number {
  return inScratchFolder((folder) => {
    writeFileSync(join(folder, "stdin"), text)
    return openSync(join(folder, "stdin"), "r")
  })
}

function inScratchFolder<T>(use: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), "dag-"))
  try {
    return use(folder)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

export function readStream(stream: Readable, onChunk: OnChunk): Reading {
  const done = new Promise((resolve, reject) => stream.on("data", onChunk).on("error", reject).on("close", resolve))
  return { done, close: () => stream.destroy() }
}

/** Takes over the descriptor. Node polls a FIFO only as a socket, and Bun only as a blob. */
export function readPipe(fd: number, onChunk: OnChunk): Reading {
  if (!process.versions.bun) return readStream(new Socket({ fd, writable: false }), onChunk)
  const opened = (openAsBlob as (file: string | number) => Promise<Blob>)(fd).then((blob) => blob.stream().getReader())
  const done = opened.then(async (reader) => {
    for (let next; !(next = await reader.read()).done;) {
      onChunk(next.value)
      // A writer that is faster than the disk would otherwise starve every timer and socket.
      await nextTurn()
    }
  })
  return {
    done: done.finally(() => closeSync(fd)),
    close: () => void opened.then((reader) => reader.cancel()).catch(() => {}),
  }
}
