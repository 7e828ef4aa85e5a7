import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { chmodSync, lstatSync } from "node:fs"
import { open, readFile, rename } from "node:fs/promises"
import { dirname } from "node:path"

/** What `step` gives, or undefined if the file or folder that it needs does not exist. */
export async function ifPresent<T>(step: Promise<T>): Promise<T | undefined> {
  try {
    return await step
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    if (code === "ENOENT" || code === "ENOTDIR") return undefined
    throw error
  }
}

/** The place of a file whose path git gave as bytes. */
export function pathIn(root: string, bytes: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(bytes, "latin1")])
}

/** Returns whether there is a folder at `path`. A symlink is not followed. */
export function makeWritable(path: string | Buffer): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (!stats?.isDirectory()) return false
  if ((stats.mode & 0o700) !== 0o700) chmodSync(path, stats.mode | 0o700)
  return true
}

export async function readLine(path: string): Promise<string | undefined> {
  return (await ifPresent(readFile(path, "utf8")))?.replace(/\n$/, "")
}

export async function syncFolder(path: string): Promise<void> {
  await using folder = await open(path, "r")
  await folder.sync()
}

export async function readNote<Note>(path: string): Promise<Note | undefined> {
  const json = await readLine(path)
  return json === undefined ? undefined : (JSON.parse(json) as Note)
}

/** Replaces a small file whole, and durably. */
export async function writeNote(path: string, note: object): Promise<void> {
  {
    await using file = await open(`${path}.new`, "w")
    await file.writeFile(JSON.stringify(note))
    await file.datasync()
  }
  await rename(`${path}.new`, path)
  await syncFolder(dirname(path))
}

/** Only folders are made writable: a file may be a hard link into a package manager's cache. */
const DELETE_TRASH =
  'for t in "$1".trash-*; do find "$t" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; rm -rf "$t"; done'

/** Frees the path at once. A process of its own deletes the files, along with any that an earlier one left. */
export async function discard(path: string): Promise<void> {
  await ifPresent(rename(path, `${path}.trash-${randomUUID()}`))
  spawn("/bin/sh", ["-c", DELETE_TRASH, "sh", path], { cwd: "/", detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref()
}
