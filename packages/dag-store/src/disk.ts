import { closeSync, fdatasync, fstatSync, ftruncateSync, openSync, readSync, statSync, writeFileSync } from "node:fs"
import { open } from "node:fs/promises"
import { promisify } from "node:util"
import { messageOf, Refusal } from "@omo-dag/core"

export const PRIVATE_FILE = 0o600
export const PRIVATE_FOLDER = 0o700

/** The little that a journal needs of a disk, so that a simulated one can stand in. */
export interface Disk {
  /** `append` creates the file. */
  open(path: string, mode: "read" | "append"): DiskFile
  syncFolder(path: string): Promise<void>
}

/** Only `sync` waits for the device, and it does so off the event loop. */
export interface DiskFile {
  /** Fills `buffer`, or as much of it as the file has from `offset`, and gives that part. */
  read(buffer: Buffer, offset: number): Buffer
  append(bytes: Uint8Array): void
  truncate(size: number): void
  sync(): Promise<void>
  /** False once the file was deleted or moved. Writes to it would still succeed, and be lost. */
  isInPlace(): boolean
  close(): void
}

export const syncData: (fd: number) => Promise<void> = promisify(fdatasync)

export const realDisk: Disk = {
  open(path, mode) {
    const fd = openSync(path, mode === "read" ? "r" : "a+", PRIVATE_FILE)
    const { ino } = fstatSync(fd)
    return {
      read: (buffer, offset) => readInto(buffer, fd, offset),
      append: (bytes) => writeFileSync(fd, bytes),
      truncate: (size) => ftruncateSync(fd, size),
      sync: () => syncData(fd),
      isInPlace: () => inodeAt(path) === ino,
      close: () => closeSync(fd),
    }
  },
  async syncFolder(path) {
    // Not `await using`: a host loads this file at every start, and would load that syntax's helper too.
    const folder = await open(path, "r")
    await folder.sync().finally(() => folder.close())
  },
}

export function readRange(fd: number, offset: number, length: number): Buffer {
  return readInto(Buffer.allocUnsafe(Math.max(0, length)), fd, offset)
}

function readInto(buffer: Buffer, fd: number, offset: number): Buffer {
  return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, offset))
}

export function inodeAt(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.ino
}

/** What `read` returns, or undefined if the file or folder that it reads does not exist. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined
    throw error
  }
}

export function storeFailure(file: string, error: unknown): Refusal {
  if (error instanceof Refusal) return error
  return new Refusal("store_failed", `Cannot use ${file}: ${messageOf(error)}.`, { file })
}
