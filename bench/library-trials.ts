// The trials that use the library. `inProcessOf` runs one in a process of its own, on either runtime.
import { floorMs, type Graph, shape } from "./floor.ts"
import { elapsedMs, medians } from "./measure.ts"
import { type Cost, openEngine, peakMBIn, planOf, Project } from "./product.ts"

export const TRIALS = { besideFloor, warmRunMs, untilApproval }

async function besideFloor(
  name: string,
  size: number,
  rounds: number,
): Promise<Record<"measured" | "baseline", number>> {
  const graph = shape(name, size)
  const trials = { measured: () => engineMs(graph), baseline: () => floorMs(graph) }
  // The first round warms up both sides.
  await medians(1, trials)
  return medians(rounds, trials)
}

async function warmRunMs(name: string, size: number, warmUps: number): Promise<number> {
  for (let round = 0; round < warmUps; round++) await engineMs(shape(name, size))
  return engineMs(shape(name, size))
}

/** Runs a plan's file, with `bench` as a function, until only an approval is left. */
async function untilApproval(cwd: string, stateDir: string, plan: string): Promise<Cost> {
  const engine = await openEngine({ cwd, stateDir, agents: { bench: async () => "done" } })
  const ms = await elapsedMs(async () => {
    const { counts } = (await (await engine.start(plan)).done()).snapshot
    if (counts.completed !== counts.total - 1) throw new Error(`Only ${counts.completed} nodes completed.`)
  })
  await engine.close()
  return { ms, peakMB: peakMBIn("/proc/self/status") }
}

async function engineMs(graph: Graph): Promise<number> {
  using project = new Project()
  return await project.runMs(planOf(graph))
}

const [trial, ...args] = JSON.parse(process.argv[2]!) as [keyof typeof TRIALS, ...unknown[]]
console.log(JSON.stringify(await Reflect.apply(TRIALS[trial], undefined, args)))
