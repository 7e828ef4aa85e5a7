import { spawn, spawnSync } from "node:child_process"
import { join } from "node:path"
import { scratch, until } from "@omo-dag/engine/testing"

export { gated, sh, signal, statesOf, until } from "@omo-dag/engine/testing"

const REPOSITORY = join(import.meta.dirname, "../../../..")

/** The words that start `dag`: from source on Bun, or the bundle on Node. */
function dagCommand(runtime) {
  if (runtime === "bun") return [process.execPath, join(REPOSITORY, "apps/cli/src/main.ts")]
  const built = spawnSync(process.execPath, [join(REPOSITORY, "scripts/build.ts")], { encoding: "utf8" })
  if (built.status !== 0) throw new Error(`The build failed: ${built.stderr}`)
  return ["node", join(REPOSITORY, "dist/dag.cjs")]
}

/** A scratch project in which to run `dag`. Call it inside a test, after which it is cleared away. */
export function project({ runtime = "bun", stateName = "state" } = {}) {
  const place = scratch({ stateName })
  const command = dagCommand(runtime)

  /** Starts any program in a process group of its own, as a shell would. */
  function launch([program, ...args]: string[], options = {}) {
    const child = spawn(program, args, {
      cwd: place.cwd,
      env: place.env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
      ...options,
    })
    const [out, err] = [[], []]
    child.stdout.on("data", (chunk) => out.push(chunk))
    child.stderr.on("data", (chunk) => err.push(chunk))
    const printed = () => ({ stdout: Buffer.concat(out).toString(), stderr: Buffer.concat(err).toString() })
    const ended = new Promise((resolve, reject) => {
      child.on("error", reject).on("close", (code, signal) => resolve(code ?? signal))
    }).then((code) => ({ code, ...printed(), bytes: Buffer.concat(out) }))
    return {
      child,
      pid: child.pid,
      printed,
      ended,
      says: (text) => until(() => Object.values(printed()).some((stream) => stream.includes(text))),
      /** Signals the whole group, as a terminal does, and waits for the end. */
      signal: (name) => (process.kill(-child.pid, name), ended),
    }
  }

  const start = (...args) => launch([...command, ...args])
  const dag = (...args) => start(...args).ended
  /** What a command prints with `--json`, and its exit code as `exit`. */
  async function json(...args) {
    const { code, stdout, stderr } = await dag("--json", ...args)
    if (stdout === "") throw new Error(`dag ${args.join(" ")} ended with ${code} and no JSON: ${stderr}`)
    return { ...JSON.parse(stdout), exit: code }
  }

  return {
    ...place,
    command,
    launch,
    start,
    dag,
    json,
    /** Writes `plan.json`, whose key is "plan". */
    plan: (nodes, fields = {}) => place.write("plan.json", { ...fields, nodes }),
    events: async (run = "plan") => jsonLines((await dag("events", run, "--json")).stdout),
    /** The first snapshot in which the node has this state. */
    reached: (id, state, run = "plan") =>
      until(async () => {
        const snapshot = await json("status", run)
        return snapshot.nodes?.some((node) => node.id === id && node.state === state) && snapshot
      }),
  }
}

/** The whole lines of a text, parsed. */
export function jsonLines(text) {
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
}
