// The same graphs through two other durable engines. All three run on Node, with nodes that return at once, 16 at a
// time. Each sample has a new process, which times one run from its start to its end after warming up.
import { $ } from "bun"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { type Graph, shape, SHAPES, SLOTS } from "./floor.ts"
import { inProcessOf } from "./in-process-of.ts"
import { medians, type Options, type Row } from "./measure.ts"
import { startPostgres } from "./postgres.ts"
import { planOf, Project, RUNTIMES } from "./product.ts"

const FOLDER = join(import.meta.dirname, "peers")
const NODES = 1000
const WARM_UPS = 3
const TARGET = 1 / 4

const GUARANTEES = `omo-dag: a node's launch is synced before it starts, and its result before any dependent starts.
LangGraph: SQLite in WAL mode with synchronous=FULL, and durability "sync".
  As a StateGraph: each superstep's results are synced before the next begins. Launches are not recorded.
  As tasks: each result is synced, but nothing makes the next task wait for that. Launches are not recorded.
DBOS: Postgres with fsync and synchronous_commit on, over a Unix socket.
  As steps of one workflow: each result is synced before the step returns. Launches are not recorded.`

export async function* peers({ rounds = 3 }: Options): AsyncIterable<Row> {
  if (!existsSync(join(FOLDER, "node_modules"))) throw new Error("Install them first: npm install --prefix bench/peers")
  console.log(GUARANTEES)
  await using postgres = await startPostgres()
  for (const name of SHAPES) {
    const graph = shape(name, NODES)
    const { ours, ...theirs } = await medians(rounds, {
      ours: () => inProcessOf(RUNTIMES.Node, "warmRunMs", name, NODES, WARM_UPS),
      "LangGraph, StateGraph": () => peerMs("langgraph-graph.js", graph),
      "LangGraph, tasks": () => peerMs("langgraph-tasks.js", graph),
      DBOS: () => peerMs("dbos.js", graph, postgres.url),
    })
    for (const [peer, baseline] of Object.entries(theirs))
      yield { name: `${name} of 1,000 / ${peer}`, measured: ours, baseline, target: TARGET }
  }
}

async function peerMs(script: string, graph: Graph, databaseUrl?: string): Promise<number> {
  using project = new Project()
  const prompts = planOf(graph).nodes.map(({ prompt }) => prompt)
  const job = project.writePlan({ graph, prompts, slots: SLOTS, warmUps: WARM_UPS, databaseUrl })
  // With no other variable set, neither has tracing on or anywhere to send it.
  const env = { PATH: process.env.PATH }
  const printed = await $`${RUNTIMES.Node} ${join(FOLDER, script)} ${job}`.cwd(project.cwd).env(env).text()
  return Number(printed.trim().split("\n").at(-1))
}
