import { afterEach } from "bun:test"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"

/** Gives a maker of a folder of files, whose `config` is the user's settings home until the test ends. */
export function scratchHomes(): (files: Record<string, string | Uint8Array>) => string {
  const cleanups: (() => void)[] = []
  afterEach(() =>
    cleanups
      .splice(0)
      .toReversed()
      .forEach((cleanup) => cleanup()),
  )
  return (files) => {
    const root = mkdtempSync(join(tmpdir(), "dag-home-"))
    const before = process.env.XDG_CONFIG_HOME
    process.env.XDG_CONFIG_HOME = join(root, "config")
    cleanups.push(() => {
      if (before === undefined) delete process.env.XDG_CONFIG_HOME
      else process.env.XDG_CONFIG_HOME = before
      rmSync(root, { recursive: true })
    })
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true })
      writeFileSync(join(root, name), content, { mode: name.includes("bin/") ? 0o755 : 0o644 })
    }
    return root
  }
}
