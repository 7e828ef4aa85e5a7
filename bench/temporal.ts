// How a run scales with its workers, and what each attempt and each running agent costs the owner.
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { devServer, hasTemporal } from "../packages/dag-temporal/src/testing/dev-server.ts"
import { processorMs } from "./idle.ts"
import { elapsedMs, medians, type Options, type Row, times } from "./measure.ts"
import { DAG, peakMBIn, Project, RUNTIMES } from "./product.ts"

const SLOTS = 4
const SLEEPERS = 64
const ATTEMPTS = 300
const LANDINGS = 30
const AGENTS = 200
const WATCH_MS = 10_000

export async function* temporal({ rounds = 1 }: Options): AsyncIterable<Row> {
  if (!hasTemporal) throw new Error("There is no `temporal` on PATH. conda-forge's temporalio-cli has it.")
  const server = await devServer()
  try {
    const { one, four } = await medians(rounds, {
      one: () => sleepersMs(server.address, 1),
      four: () => sleepersMs(server.address, 4),
    })
    yield { name: `${SLEEPERS} nodes of 2 s, four workers / one`, measured: four, baseline: one, target: 0.294 }
    yield* attemptCosts(server.address)
    yield* agentCosts(server.address)
  } finally {
    await server.remove()
  }
}

/** A project, and workers that each have a folder of their own. Everything runs on Node. */
class Cluster implements AsyncDisposable {
  readonly project = new Project()
  readonly flags: string[]
  readonly #processes: ChildProcess[] = []

  constructor(address: string) {
    this.flags = ["--temporal", address, "--queue", crypto.randomUUID()]
  }

  async hire(count: number, slots: number): Promise<void> {
    const start = async (index: number): Promise<void> => {
      const cwd = join(this.project.cwd, `../worker-${index}`)
      mkdirSync(cwd)
      const args = [DAG, "worker", ...this.flags, "--concurrency", String(slots)]
      const env = { ...this.project.env, DAG_STATE_DIR: cwd }
      const worker = spawn(RUNTIMES.Node, args, { cwd, env, stdio: ["ignore", "pipe", "inherit"] })
      this.#processes.push(worker)
      await once(worker.stdout, "readable")
      worker.stdout.resume()
    }
    await Promise.all(times(count, start))
  }

  /** Starts a run whose owner lives until `[Symbol.asyncDispose]`, and gives that owner's pid. */
  own(plan: object, ...flags: string[]): string {
    const path = this.project.writePlan({ key: "bench", ...plan })
    const owner = this.project.spawnDag(RUNTIMES.Node, "run", path, ...this.flags, ...flags)
    this.#processes.unshift(owner)
    return String(owner.pid)
  }

  /** Nodes say how far they are by making files in the project's folder. */
  async awaitMarks(name: string, count = 1): Promise<void> {
    while (readdirSync(this.project.cwd).filter((file) => file.startsWith(name)).length < count) {
      if (this.#processes.some(({ exitCode }) => exitCode !== null))
        throw new Error("The owner or a worker has exited.")
      await sleep(50)
    }
  }

  mark(name: string): string {
    return `touch '${this.project.cwd}'/${name}`
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const child of this.#processes) if (child.kill("SIGTERM")) await once(child, "exit")
    this.project[Symbol.dispose]()
  }
}

/** The whole command is timed. */
async function sleepersMs(address: string, workers: number): Promise<number> {
  await using cluster = new Cluster(address)
  await cluster.hire(workers, SLOTS)
  const nodes = times(SLEEPERS, (index) => ({ id: `n${index}`, run: "sleep 2" }))
  const plan = cluster.project.writePlan({ concurrency: SLEEPERS, nodes })
  return await elapsedMs(() => cluster.project.dag(RUNTIMES.Node, "run", plan, ...cluster.flags))
}

async function* attemptCosts(address: string): AsyncIterable<Row> {
  const cases = [
    { name: "an attempt", count: ATTEMPTS, node: { run: "echo done" } },
    {
      name: "a node that lands, git included",
      count: LANDINGS,
      node: { run: ["sh", "-c", "date > $DAG_NODE_ID"], checks: [{ command: "true", once: true }] },
      workspace: "worktree",
    },
  ]
  for (const { name, count, node, workspace } of cases) {
    await using cluster = new Cluster(address)
    const { project } = cluster
    await Promise.all([cluster.hire(2, SLOTS), project.initRepository()])
    await project.exec("git", "init", "--bare", "../hub.git")
    const pause = (id: string, seconds: number, dependsOn: string[]): object => ({
      id,
      dependsOn,
      run: ["sh", "-c", `${cluster.mark(id)}; sleep ${seconds}`],
    })
    const work = times(count, (index) => ({ ...node, id: `n${index}`, dependsOn: ["before"] }))
    const nodes = [
      pause("before", 1, []),
      ...work,
      pause(
        "after",
        600,
        work.map(({ id }) => id),
      ),
    ]
    const owner = cluster.own({ workspace, nodes }, "--remote", "../hub.git")
    await cluster.awaitMarks("before")
    const beforeMs = processorMs(owner, { withChildren: true })
    await cluster.awaitMarks("after")
    const measured = (processorMs(owner, { withChildren: true }) - beforeMs) / count
    yield { name: `owner's CPU for ${name}`, measured }
  }
}

/** Each agent writes 200 bytes a second, so each heartbeat brings news. */
async function* agentCosts(address: string): AsyncIterable<Row> {
  const watch = async (agents: number): Promise<{ ms: number; mb: number }> => {
    await using cluster = new Cluster(address)
    await cluster.hire(2, agents)
    const script = `${cluster.mark("at-work-$DAG_NODE_ID")}; while printf '%200s\\n' "$SECONDS"; do sleep 1; done`
    const nodes = times(agents, (index) => ({ id: `n${index}`, run: ["bash", "-c", script] }))
    const owner = cluster.own({ concurrency: agents, nodes })
    await cluster.awaitMarks("at-work", agents)
    await sleep(WATCH_MS / 2)
    const beforeMs = processorMs(owner)
    await sleep(WATCH_MS)
    return { ms: processorMs(owner) - beforeMs, mb: peakMBIn(`/proc/${owner}/status`) }
  }
  const [one, many] = [await watch(1), await watch(AGENTS + 1)]
  yield { name: "owner's CPU a second for a running agent", measured: (1000 * (many.ms - one.ms)) / WATCH_MS / AGENTS }
  yield { name: "owner's memory with one agent", measured: one.mb, unit: "MB" }
  yield { name: "owner's memory for each further agent", measured: (1000 * (many.mb - one.mb)) / AGENTS, unit: "kB" }
}
