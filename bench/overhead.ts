// What the engine adds to the least that a durable scheduler can cost, with agents that return at once.
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { type Graph, shape } from "./floor.ts"
import { inProcessOf } from "./in-process-of.ts"
import { medians, type Options, type Row } from "./measure.ts"
import { planOf, Project, RUNTIMES } from "./product.ts"

const NODES = 1000
const TARGETS = { chain: 2.5, fan: 5, layered: 5 }

export async function* overhead({ rounds = 9 }: Options): AsyncIterable<Row> {
  for (const [runtimeName, runtime] of Object.entries(RUNTIMES)) {
    for (const [name, target] of Object.entries(TARGETS)) {
      const figures = await inProcessOf(runtime, "besideFloor", name, NODES, rounds)
      yield { name: `${name} of 1,000 / floor, ${runtimeName}`, target, ...figures }
    }
  }

  const links = (await commitsOf(shape("chain", NODES))) - (await commitsOf(shape("chain", NODES / 2)))
  yield { name: "synced commits / added chain links", measured: links, baseline: NODES / 2, unit: "", target: 1 }
  const stall = await medians(rounds, { measured: () => longestStallMs(shape("layered", NODES)) })
  yield { name: "longest event-loop stall, layered", ...stall }
}

/** Each line of a journal is one write and one sync. */
async function commitsOf(graph: Graph): Promise<number> {
  using project = new Project()
  await project.runMs(planOf(graph))
  const folder = join(project.stateDir, "dag/events")
  const journal = readFileSync(join(folder, readdirSync(folder)[0]!), "utf8")
  return journal.trimEnd().split("\n").length
}

/** The longest gap between the ticks of a 1 ms timer. It includes any time that other processes had the core. */
async function longestStallMs(graph: Graph): Promise<number> {
  using project = new Project()
  const plan = planOf(graph)
  let longestMs = 0
  let tickedMs = performance.now()
  const tick = (): void => {
    longestMs = Math.max(longestMs, performance.now() - tickedMs)
    tickedMs = performance.now()
  }
  const timer = setInterval(tick, 1)
  await project.runMs(plan).finally(() => clearInterval(timer))
  tick()
  return longestMs
}
