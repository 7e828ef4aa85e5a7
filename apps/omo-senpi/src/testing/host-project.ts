import { execFileSync, spawnSync } from "node:child_process"
import { cpSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { scratch } from "@omo-dag/engine/testing"
import { CALL, PI_CLI, piHost } from "./pi-host.ts"

export const ROOT = join(import.meta.dirname, "../../../..")

let isBuilt = false

/**
 * A scratch project, as `scratch()` gives, in which `host()` starts the real Pi with the built extension. The parent's
 * model calls the tools that `host.call` names and otherwise says "Noted."; `worker` is the script of every other agent.
 */
export async function hostProject(worker = (_request): unknown => "Done.", { runtime = process.execPath } = {}) {
  const place = scratch()
  const isParent = ({ tools }) => tools.includes("workflow") || tools.includes("auto_dag_execute")
  const pi = await place.pi((request) => {
    const prompt = request.user.at(-1)
    if (prompt.startsWith(CALL) && request.toolResults.length === 0) return JSON.parse(prompt.slice(CALL.length))
    return isParent(request) || prompt.startsWith(CALL) ? "Noted." : worker(request)
  })
  place.env.PI_OFFLINE = "1"

  // A copy, since a build may replace dist/ while the host has yet to load a part of it.
  const packageDir = join(place.root, "omo-dag")
  if (!isBuilt) execFileSync(process.execPath, [join(ROOT, "scripts/build.ts")], { stdio: "pipe" })
  isBuilt = true
  for (const name of ["package.json", "dist", "apps/omo-senpi/skills"])
    cpSync(join(ROOT, name), join(packageDir, name), { recursive: true })
  symlinkSync(join(ROOT, "node_modules"), join(packageDir, "node_modules"))

  return {
    ...place,
    packageDir,
    parentRequests: () => pi.requests.filter(isParent),
    workerRequests: () => pi.requests.filter((request) => !isParent(request)),

    /** With `reopen`, an earlier host's session. With `extension: false`, only what Pi has installed is loaded. */
    async host({ reopen, args = [], env = {}, extension = true, program = [runtime, PI_CLI] } = {}) {
      const host = await piHost({
        program,
        args: [...(extension ? ["-e", packageDir] : []), ...(reopen ? ["--session", reopen.sessionFile] : []), ...args],
        cwd: place.cwd,
        env: { ...place.env, ...env },
      })
      place.defer(() => host.kill())
      return host
    },

    /** Runs the `dag` command with `--json`, and gives what it printed. It blocks the scripted model meanwhile. */
    dag: (...args) =>
      JSON.parse(
        spawnSync(process.execPath, [join(packageDir, "dist/dag.cjs"), ...args, "--json"], {
          cwd: place.cwd,
          env: place.env,
          encoding: "utf8",
        }).stdout,
      ),
  }
}
