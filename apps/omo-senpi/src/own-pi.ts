import { existsSync, readFileSync, realpathSync } from "node:fs"
import { dirname, join } from "node:path"

/** The command that starts this host again. There is none when Pi is a library inside another program. */
export function ownPi(): { command: string; args: string[] } | undefined {
  const [, entry = ""] = process.argv
  // A compiled Bun binary is its own program, and its script is in a file system that only it can see.
  if (entry.startsWith("/$bunfs/"))
    return process.env.PI_CODING_AGENT ? { command: process.execPath, args: [] } : undefined
  const script = existsSync(entry) && realpathSync(entry)
  return script && isOfPi(script) ? { command: process.execPath, args: [script] } : undefined
}

/** Pi and its forks have `piConfig` in their manifests. */
function isOfPi(script: string): boolean {
  for (let folder = dirname(script); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, "package.json")
    if (existsSync(manifest)) return "piConfig" in JSON.parse(readFileSync(manifest, "utf8"))
  }
  return false
}
