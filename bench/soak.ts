// What one engine keeps from 1,000 runs, once 500 have warmed it up.
import { join } from "node:path"
import { grouped, type Row } from "./measure.ts"
import { Project, RUNTIMES } from "./product.ts"

const [WARM, RUNS] = [500, 1000]
/** Compiled code still grows a little. A leak of 2 KB a run would exceed this. */
const MOST_GROWTH_MB = 2

export type Holdings = Record<"heapMB" | "descriptors" | "processes" | "worktrees", number>

/** What the engine holds after `warm` runs, and after `runs` more. */
export async function holdingsOf(runtime: string, warm: number, runs: number): Promise<[Holdings, Holdings]> {
  using project = new Project()
  await project.initRepository()
  const script = join(import.meta.dirname, "soak-engine.js")
  const printed = await project.exec(runtime, "--expose-gc", script, String(warm), String(runs))
  return printed
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line) as Holdings) as [Holdings, Holdings]
}

export async function* soak(): AsyncIterable<Row> {
  for (const [name, runtime] of Object.entries(RUNTIMES)) {
    const [before, after] = await holdingsOf(runtime, WARM, RUNS)
    const growth = (what: string, key: keyof Holdings): Row => ({
      name: `${grouped(RUNS)} runs: growth in ${what}, ${name}`,
      measured: after[key] - before[key],
    })
    yield { ...growth("memory", "heapMB"), unit: "MB", limit: MOST_GROWTH_MB }
    for (const key of ["descriptors", "processes", "worktrees"] as const)
      yield { ...growth(key, key), unit: "", limit: 0 }
  }
}
