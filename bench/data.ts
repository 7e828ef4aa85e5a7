// What it costs to fan out over a list, and to pass a large output on.
import { join } from "node:path"
import { SLOTS } from "./floor.ts"
import { medians, type Options, type Row, times } from "./measure.ts"
import { peakMBIn, pidOf, Project, RUNTIMES } from "./product.ts"

const ITEMS = 5000
const PASSED_MB = 50

export async function* data({ rounds = 5 }: Options): AsyncIterable<Row> {
  const items = times(ITEMS, (index) => `item-${index}`)
  const task = (item: string) => ({ prompt: `Port ${item}. `.padEnd(500, "x"), subagent_type: "bench" })
  const runMs = async (nodes: { id: string }[]): Promise<number> => {
    using project = new Project()
    return await project.runMs({ key: "bench", concurrency: SLOTS, nodes }, undefined, ITEMS + 1)
  }
  const trials = {
    measured: () => runMs([{ id: "port", ...task("{{item}}"), ...{ forEach: items } }]),
    baseline: () => runMs(items.map((id) => ({ id, ...task(id) }))),
  }
  await medians(1, trials)
  yield { name: "forEach of 5,000 / written out", target: 2, ...(await medians(rounds, trials)) }

  for (const [name, runtime] of Object.entries(RUNTIMES)) {
    const peaks = { measured: () => ownerPeakMB(runtime, PASSED_MB), baseline: () => ownerPeakMB(runtime, 0) }
    yield { name: `owner passing 50 MB / none, ${name}`, unit: "MB", target: 1.25, ...(await medians(3, peaks)) }
  }
}

/** The last node reads the owner's peak from /proc, once the output has been passed on. */
async function ownerPeakMB(runtime: string, megabytes: number): Promise<number> {
  using project = new Project()
  const nodes = [
    { id: "source", run: ["head", "-c", String(megabytes * 1e6), "/dev/urandom"] },
    { id: "relay", dependsOn: ["source"], run: ["sh", "-c", 'cat "$DAG_INPUTS/source.txt"'] },
    { id: "peak", dependsOn: ["relay"], run: ["sh", "-c", `cat /proc/${pidOf("owner")}/status > owner`] },
  ]
  await project.dag(runtime, "run", project.writePlan({ nodes }))
  return peakMBIn(join(project.cwd, "owner"))
}
