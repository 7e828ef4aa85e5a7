// What it costs to run commands durably under the keeper. Both sides are whole processes, start-up included.
import { join } from "node:path"
import { elapsedMs, medians, type Options, type Row, times } from "./measure.ts"
import { Project, RUNTIMES } from "./product.ts"

const COMMANDS = 500
const SLOTS = 8
const SPAWN_DIRECTLY = join(import.meta.dirname, "spawn-directly.js")

export async function* keeper({ rounds = 5 }: Options): AsyncIterable<Row> {
  using project = new Project()
  const nodes = times(COMMANDS, (index) => ({ id: `n${index}`, run: ["true"] }))
  const plan = project.writePlan({ concurrency: SLOTS, nodes })
  for (const [runtimeName, runtime] of Object.entries(RUNTIMES)) {
    const result = await medians(rounds, {
      measured: () => elapsedMs(() => project.dag(runtime, "run", plan, "--fresh")),
      baseline: () => elapsedMs(() => project.exec(runtime, SPAWN_DIRECTLY, String(COMMANDS), String(SLOTS))),
    })
    yield { name: `500 commands / direct spawns, ${runtimeName}`, target: 3, ...result }
  }
}
