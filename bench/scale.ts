// Whether cost is linear in the size of a run. Each run has a process of its own, so that its peak memory is its own.
import { $ } from "bun"
import { shape } from "./floor.ts"
import { median, medians, type Options, type Row } from "./measure.ts"
import { planOf, Project } from "./product.ts"

const SMALL = 10_000
const LARGE = 100_000
/** Ten times the nodes, with half as much again for caches and garbage collection. */
const TARGET = 15

export async function* scale({ rounds = 3 }: Options): AsyncIterable<Row> {
  for (const name of ["chain", "fan", "layered"]) {
    const peaksMiB = { [SMALL]: [] as number[], [LARGE]: [] as number[] }
    const runMs = async (size: typeof SMALL | typeof LARGE): Promise<number> => {
      const run = (await $`${process.execPath} ${import.meta.path} ${name} ${size}`.json()) as Figures
      peaksMiB[size].push(run.peakMiB)
      return run.ms
    }
    const time = await medians(rounds, { measured: () => runMs(LARGE), baseline: () => runMs(SMALL) })
    yield { name: `${name}, 100,000 / 10,000 nodes`, target: TARGET, ...time }
    yield {
      name: `${name}, peak memory`,
      measured: median(peaksMiB[LARGE]),
      baseline: median(peaksMiB[SMALL]),
      unit: "MiB",
    }
  }
}

interface Figures {
  ms: number
  peakMiB: number
}

if (import.meta.main) {
  using project = new Project()
  const ms = await project.runMs(planOf(shape(process.argv[2]!, Number(process.argv[3]))))
  console.log(JSON.stringify({ ms, peakMiB: process.resourceUsage().maxRSS / 1024 } satisfies Figures))
}
