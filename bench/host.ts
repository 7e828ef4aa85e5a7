// What the extension costs the real Pi: at start-up, and in its event loop while a large run goes on.
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { scriptedPi } from "../packages/dag-agents/src/testing/scripted-pi.ts"
import { medians, type Options, type Row } from "./measure.ts"
import { catPlan, Project } from "./product.ts"

const ROOT = join(import.meta.dirname, "..")
const PI = fileURLToPath(new URL("bundle/cli.js", import.meta.resolve("@earendil-works/pi-coding-agent")))
const STORED_RUNS = 1000
const NODES = 1000
const STALL_LIMIT_MS = 50

interface Session {
  runtime: string
  project: Project
  env: object
  extensions: string[]
}

export async function* host({ rounds }: Options): AsyncIterable<Row> {
  const model = await startingModel()
  using empty = new Project()
  using full = new Project()
  try {
    await full.storeRuns(STORED_RUNS)
    for (const [name, runtime] of runtimes()) {
      const session = { runtime, project: empty, env: model.env, extensions: [ROOT] }
      const trials = {
        bare: () => startUpMs({ ...session, extensions: [] }),
        none: () => startUpMs(session),
        stored: () => startUpMs({ ...session, project: full }),
      }
      // The first start fills the host's caches of compiled code.
      await medians(1, trials)
      const { bare, none, stored } = await medians(rounds ?? 21, trials)
      yield { name: `start-up, ${name}`, measured: none, baseline: bare, target: 1.1 }
      yield { name: `start-up, ${STORED_RUNS} stored runs, ${name}`, measured: stored, baseline: bare, target: 1.1 }
      const { stall } = await medians(rounds ?? 3, {
        stall: async () => (await runInPi({ ...session, project: full }, catPlan(NODES))).longestStallMs,
      })
      yield { name: `longest stall, ${NODES} nodes, ${name}`, measured: stall, limit: STALL_LIMIT_MS }
    }
  } finally {
    await model.stop()
  }
}

/** A model that starts one run, and then only takes note. */
export function startingModel(): ReturnType<typeof scriptedPi> {
  const call = { tool: "workflow", args: { action: "start" } }
  return scriptedPi(({ user, toolResults }) => (user.length + toolResults.length === 1 ? call : "Noted."))
}

function runtimes(): [string, string][] {
  const node = [join(ROOT, ".cache/node22/bin/node"), "node"].find(
    (program) => parseInt(spawnSync(program, ["-p", "process.versions.node"], { encoding: "utf8" }).stdout) >= 22,
  )
  if (!node) console.error("host: Pi needs Node 22 or later, so it is measured on Bun only.")
  return Object.entries({ Bun: process.execPath, ...(node && { Node: node }) })
}

async function startUpMs(session: Session): Promise<number> {
  const startedMs = performance.now()
  return converse(session, { type: "get_state" }, (line) =>
    line.includes('"command":"get_state"') ? performance.now() - startedMs : undefined,
  )
}

/** Runs a plan through the `workflow` tool. `ms` is from the tool's call until Pi is told that the run has settled. */
export function runInPi(
  session: Omit<Session, "extensions">,
  plan: { nodes: unknown[] },
): Promise<{ ms: number; longestStallMs: number }> {
  const extensions = [ROOT, join(import.meta.dirname, "stall-probe.js")]
  const count = plan.nodes.length
  let isCompleted = false
  return converse(
    { ...session, extensions, env: { ...session.env, BENCH_PLAN: session.project.writePlan(plan) } },
    { type: "prompt", message: "Go." },
    (line) => {
      isCompleted ||= line.includes(`completed; ${count}/${count}`)
      if (line.includes("Refused (")) throw new Error(line)
      if (!line.startsWith("probe: ")) return undefined
      if (!isCompleted) throw new Error("The run did not complete.")
      return JSON.parse(line.slice("probe: ".length))
    },
  )
}

/** Starts Pi, sends it one command, and shuts it down once `read` has found a figure in its output. */
async function converse<Figure>(
  { runtime, project, env, extensions }: Session,
  command: object,
  read: (line: string) => Figure | undefined,
): Promise<Figure> {
  const args = [PI, "--offline", "--mode", "rpc", ...extensions.flatMap((path) => ["-e", path])]
  const pi = spawn("sh", ["-c", 'exec "$@" 2>&1', "sh", runtime, ...args], {
    cwd: project.cwd,
    env: { ...env, DAG_STATE_DIR: project.stateDir },
  })
  const closed = once(pi, "close")
  pi.stdin.write(`${JSON.stringify(command)}\n`)
  let last = ""
  try {
    for await (last of createInterface({ input: pi.stdout })) {
      const figure = read(last)
      if (figure !== undefined) return figure
    }
    throw new Error(`Pi exited: ${last}`)
  } finally {
    pi.stdin.end()
    pi.stdout.resume()
    await closed
  }
}
