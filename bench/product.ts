// The product as users have it: the library and the command in dist/.
import { type ChildProcess, execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import type * as Library from "../packages/dag-engine/src/index.ts"
import { type Graph, SLOTS } from "./floor.ts"
import { elapsedMs, times } from "./measure.ts"

const DIST = join(import.meta.dirname, "../dist")
export const DAG = join(DIST, "dag.cjs")
const REPORT_PEAK = join(import.meta.dirname, "report-peak.js")
const PROMPT_BYTES = 500

// No settings are found here, so the user's own cannot change a figure.
process.env.XDG_CONFIG_HOME = import.meta.dirname

export const { openEngine } = (await import(join(DIST, "index.js"))) as typeof Library

export const RUNTIMES = { Node: "node", Bun: process.execPath }

export interface Cost {
  ms: number
  peakMB: number
}

/** A scratch project with its own state folder. */
export class Project implements Disposable {
  readonly #root = mkdtempSync(join(tmpdir(), "omo-dag-bench-"))
  readonly cwd = join(this.#root, "project")
  readonly stateDir = join(this.#root, "state")
  readonly env = { ...process.env, DAG_STATE_DIR: this.stateDir }

  constructor() {
    mkdirSync(this.cwd)
  }

  /** Returns the file's path. */
  writePlan(plan: object): string {
    const path = join(this.#root, "plan.json")
    writeFileSync(path, JSON.stringify(plan))
    return path
  }

  async initRepository(): Promise<void> {
    const identity = ["-c", "user.name=omo-dag", "-c", "user.email=bench@example.com", "-c", "commit.gpgSign=false"]
    await this.exec("git", "init")
    await this.exec("git", ...identity, "commit", "--allow-empty", "--no-verify", "-m", "Start")
  }

  /** Resolves with the program's stdout, and rejects if it fails. */
  async exec(program: string, ...args: string[]): Promise<string> {
    const options = { cwd: this.cwd, env: this.env, maxBuffer: Infinity }
    return (await promisify(execFile)(program, args, options)).stdout
  }

  dag(runtime: string, ...args: string[]): Promise<string> {
    return this.exec(runtime, DAG, ...args)
  }

  spawnDag(runtime: string, ...args: string[]): ChildProcess {
    return spawn(runtime, [DAG, ...args], { cwd: this.cwd, env: this.env, stdio: ["ignore", "ignore", "inherit"] })
  }

  /** Times a whole command and takes its peak memory. Its output is read, as through a pipe, and dropped. */
  dagCost(runtime: string, ...args: string[]): Promise<Cost> {
    return this.#cost(0, runtime, args)
  }

  refusalCost(runtime: string, ...args: string[]): Promise<Cost> {
    return this.#cost(2, runtime, args)
  }

  async #cost(expected: number, runtime: string, args: string[]): Promise<Cost> {
    const report = join(this.#root, "status")
    const ms = await elapsedMs(async () => {
      const env = { ...this.env, BENCH_STATUS_FILE: report }
      const child = spawn(runtime, ["--import", REPORT_PEAK, DAG, ...args], { cwd: this.cwd, env })
      let complaint = ""
      child.stdout.resume()
      child.stderr.on("data", (chunk: Buffer) => (complaint = chunk.toString()))
      const [code] = await once(child, "close")
      if (code !== expected) throw new Error(`dag ${args[0]} exited with ${code}. ${complaint}`)
    })
    return { ms, peakMB: peakMBIn(report) }
  }

  /** Runs a plan through the library, with a function as the agent `bench`. Times it from `start` to `done`. */
  async runMs(
    plan: Library.PlanDefinition,
    bench: Library.AgentFunction = async () => "done",
    nodeCount = plan.nodes.length,
  ): Promise<number> {
    const settings = { max_nodes_per_run: nodeCount }
    const engine = await openEngine({ cwd: this.cwd, stateDir: this.stateDir, settings, agents: { bench } })
    try {
      return await elapsedMs(async () => {
        const { status } = await (await engine.start(plan)).done()
        if (status !== "completed") throw new Error(`The run ended as ${status}.`)
      })
    } finally {
      await engine.close()
    }
  }

  /** Leaves this many settled runs in the state folder, each of another conversation. */
  async storeRuns(count: number): Promise<void> {
    for (let index = 0; index < count; index++) {
      const options = { cwd: this.cwd, stateDir: this.stateDir, sessionId: `stored-${index}` }
      const engine = await openEngine({ ...options, agents: { bench: () => "done" } })
      await (await engine.start(planOf([[]]))).done()
      await engine.close()
    }
  }

  [Symbol.dispose](): void {
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 5 })
  }
}

/** A graph of the floor's as a plan for the agent `bench`. */
export function planOf(graph: Graph): Library.PlanDefinition {
  const nodes = graph.map((needs, id) => ({
    id: `n${id}`,
    dependsOn: needs.map((need) => `n${need}`),
    prompt: `Task ${id}. `.padEnd(PROMPT_BYTES, "x"),
    subagent_type: "bench",
  }))
  return { key: "bench", concurrency: SLOTS, nodes }
}

/** Layers of 20 nodes for an agent that is a process, which every interface can run. */
export function catPlan(size: number, key = "bench"): Library.PlanDefinition {
  const graph = times(size, (id) => (id < 20 ? [] : [id - 20, id - (id % 20) - 1]))
  return { ...planOf(graph), key, agents: { bench: { command: "cat" } } }
}

/** Reads a copy of Linux's /proc/PID/status. `getrusage` will not do: a child's peak there starts at its parent's. */
export function peakMBIn(statusFile: string): number {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(statusFile, "utf8"))![1]) * 1024) / 1e6
}

/** Shell words for the process id of a run's owner or keeper, as a node of that run finds it. */
export function pidOf(role: "owner" | "keeper"): string {
  return `$(head -n 1 "$DAG_STATE_DIR/dag/locks/$DAG_RUN_ID.${role}")`
}
