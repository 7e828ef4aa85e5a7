import { afterEach } from "bun:test"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** Gives a maker of temporary folders, which are removed after each test of the calling file. */
export function scratchFolders(): () => string {
  const made: string[] = []
  afterEach(() => made.splice(0).forEach((path) => rmSync(path, { recursive: true, force: true })))
  return () => made[made.push(mkdtempSync(join(tmpdir(), "dag-store-"))) - 1]!
}
