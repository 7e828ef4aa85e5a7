// This file and the scripts that import it are JavaScript, because they run on Node 20 before anything is installed.
import { spawnSync } from "node:child_process"
import { copyFileSync, existsSync, readFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"

export const ROOT = dirname(import.meta.dirname)

/** The pinned Bun. @param {string} root */
export function bunOf(root) {
  return join(root, "node_modules/.bin/bun")
}

/** Installs the dependencies and builds dist/, each only if it is out of date. @param {string} root */
export function setUp(root) {
  install(root)
  run(root, bunOf(root), ["scripts/build.ts"])
}

/** @param {string} root */
function install(root) {
  const wanted = join(root, "bun.lock")
  const installed = join(root, "node_modules/.installed-bun.lock")
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(wanted))) return

  const { packageManager } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
  const args = [packageManager, "install", "--frozen-lockfile", "--cwd", root]
  const startedBy = process.env.npm_execpath ?? "npm"
  if (basename(startedBy).startsWith("bun")) run(root, startedBy, ["x", ...args])
  // The flags undo settings inherited from an outer command, such as `npm install --global`.
  else run(root, "npm", ["exec", "--yes", "--loglevel=error", "--no-global", "--no-dry-run", "--", ...args])
  copyFileSync(wanted, installed)
}

/**
 * Runs one step, or exits with its failure. Its output goes to stderr, since stdout belongs to what follows.
 * @param {string} root @param {string} command @param {string[]} args
 */
function run(root, command, args) {
  const { error, status } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2] })
  if (status === 0) return
  console.error(`Set-up failed: ${error?.message ?? [command, ...args].join(" ")}`)
  process.exit(status ?? 1)
}
