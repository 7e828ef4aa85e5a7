import { closeSync, fstatSync, ftruncateSync, openSync, readFileSync, statSync, unlinkSync, writeSync } from "node:fs"
import { createRequire } from "node:module"
import { setTimeout as sleep } from "node:timers/promises"
import { inodeAt, PRIVATE_FILE, unlessMissing } from "./disk.ts"

const RETRY_MS = 2

interface Kernel {
  tryLock(fd: number, options?: { shared?: boolean }): boolean
  unlock(fd: number): void
}

let addon: Kernel | undefined

/** Loaded on first use: a reader of runs that have no owner never needs it. */
function kernel(): Kernel {
  if (addon) return addon
  // While the last `stat` was of a pipe or a socket, Node resolves modules without following links, and so cannot find
  // the dependencies of a package that pnpm or Bun has linked.
  statSync("/")
  return (addon = createRequire(import.meta.url)("fs-native-extensions") as Kernel)
}

/** An exclusive kernel lock. It vanishes with its process, so it is never stale. */
export interface Lock extends Disposable {
  /** False once the lock's file was deleted: it then excludes nobody. */
  isInPlace(): boolean
  release(): void
  /** Lets go, but leaves the file. */
  abandon(): void
  /** A child that inherits it keeps the lock held if this process dies. */
  fd: number
}

/** What a holder says of itself. It is for display and counting, and decides nothing about the lock. */
export interface Holder {
  pid?: number
  scope?: string
}

/** Takes the lock, or gives undefined if another holds it. A reader's probe only delays it. */
export async function claimLock(path: string, scope?: string): Promise<Lock | undefined> {
  for (;;) {
    const lock = tryClaimLock(path, scope)
    if (lock || holderOf(path)) return lock
    await sleep(RETRY_MS)
  }
}

/** One try, which a reader's probe can also spoil. */
export function tryClaimLock(path: string, scope?: string): Lock | undefined {
  const fd = openSync(path, "a+", PRIVATE_FILE)
  // A holder deletes its file as it lets go. Whoever locks that file afterwards starts again.
  if (kernel().tryLock(fd) && inodeAt(path) === fstatSync(fd).ino) return hold(path, fd, { pid: process.pid, scope })
  letGo(fd)
  return undefined
}

/** Waits as long as it takes. A deadline would fail a process that was merely suspended. */
export async function awaitLock(path: string): Promise<Lock> {
  for (;;) {
    const lock = await claimLock(path)
    if (lock) return lock
    await sleep(RETRY_MS)
  }
}

export function holderOf(path: string): Holder | undefined {
  const fd = unlessMissing(() => openSync(path, "r"))
  if (fd === undefined) return undefined
  try {
    if (kernel().tryLock(fd, { shared: true })) return undefined
    const [pid, ...scope] = readFileSync(fd, "utf8").split("\n")
    return pid ? { pid: Number(pid), scope: scope.join("\n") } : {}
  } finally {
    letGo(fd)
  }
}

function hold(path: string, fd: number, { pid, scope = "" }: Holder): Lock {
  const { ino, size } = fstatSync(fd)
  let held = true
  const isInPlace = (): boolean => inodeAt(path) === ino
  const abandon = (): void => {
    if (held) letGo(fd)
    held = false
  }
  const release = (): void => {
    try {
      if (held && isInPlace()) unlinkSync(path)
    } finally {
      abandon()
    }
  }
  try {
    // After a truncation, ext4 writes the file out as it is closed.
    if (size > 0) ftruncateSync(fd)
    writeSync(fd, `${pid}\n${scope}`)
  } catch {
    // On a full disk the lock still holds; only its label is missing.
  }
  return { fd, isInPlace, release, abandon, [Symbol.dispose]: release }
}

/** Unlocks first: a child that is between fork and exec shares the descriptor, and would keep the lock alive. */
function letGo(fd: number): void {
  kernel().unlock(fd)
  closeSync(fd)
}
