// This file and the scripts that import it are JavaScript, because they run on Node 20 before anything is installed.
import { spawnSync } from "node:child_process"
import { copyFileSync, existsSync, readFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"

export const ROOT = dirname(import.meta.dirname)

/** The pinned Bun, once the tools are installed. */
export const BUN = join(ROOT, "node_modules/.bin/bun")

/** Installs the dependencies and builds dist/, each only if it is out of date. */
export function setUp() {
  const wanted = join(ROOT, "bun.lock")
  const installed = join(ROOT, "node_modules/.installed-bun.lock")
  if (!existsSync(installed) || !readFileSync(installed).equals(readFileSync(wanted))) {
    fetchAndRunBun(["install", "--frozen-lockfile", "--cwd", ROOT])
    copyFileSync(wanted, installed)
  }
  run(BUN, ["scripts/build.ts"])
}

/** Runs the pinned Bun by way of the package manager that started this script. @param {string[]} args */
export function fetchAndRunBun(args) {
  const { packageManager } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"))
  const { npm_execpath: startedBy = "npm", npm_config_user_agent: agent = "" } = process.env
  if (agent.startsWith(`${packageManager.replace("@", "/")} `)) run(startedBy, args)
  else if (basename(startedBy).startsWith("bun")) run(startedBy, ["x", packageManager, ...args])
  // The flags undo settings inherited from an outer command, such as `npm install --global`.
  else run("npm", ["exec", "--yes", "--loglevel=error", "--no-global", "--no-dry-run", "--", packageManager, ...args])
}

/**
 * Runs one step, or exits with its failure. Its output goes to stderr, since stdout belongs to what follows.
 * @param {string} command @param {string[]} args
 */
function run(command, args) {
  const { error, status } = spawnSync(command, args, { cwd: ROOT, stdio: ["ignore", 2, 2] })
  if (status === 0) return
  console.error(`Set-up failed: ${error?.message ?? [command, ...args].join(" ")}`)
  process.exit(status ?? 1)
}
