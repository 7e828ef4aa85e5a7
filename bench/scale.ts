// Whether time is linear in the size of a run, and memory bounded. The library runs a JSON plan up to an approval at
// its end. The command then shows that run, amends the approval into a command, and resumes the run to its end.
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { shape, SHAPES } from "./floor.ts"
import { inProcessOf } from "./in-process-of.ts"
import { median, type Options, type Row } from "./measure.ts"
import { type Cost, planOf, Project, RUNTIMES } from "./product.ts"

const KEY = "scale"
const SMALL = 10_000
const LARGE = 100_000
const TIME_TARGET = 12
const MEMORY_LIMIT_MB = 1000
const STEPS = ["validate", "run", "status", "amend", "resume"] as const

type Costs = Record<(typeof STEPS)[number], Cost>

export async function* scale({ rounds = 3 }: Options): AsyncIterable<Row> {
  for (const [runtimeName, runtime] of Object.entries(RUNTIMES)) {
    for (const name of SHAPES) {
      const [small, large]: [Costs[], Costs[]] = [[], []]
      for (let round = 0; round < rounds; round++) {
        small.push(await costsOf(runtime, name, SMALL))
        large.push(await costsOf(runtime, name, LARGE))
      }
      for (const step of STEPS) {
        const compare = (figure: keyof Cost): Pick<Row, "measured" | "baseline"> => ({
          measured: median(large.map((costs) => costs[step][figure])),
          baseline: median(small.map((costs) => costs[step][figure])),
        })
        const title = `${step}, ${name} of 100,000 / 10,000, ${runtimeName}`
        yield { name: title, target: TIME_TARGET, ...compare("ms") }
        yield { name: "  peak memory", unit: "MB", limit: MEMORY_LIMIT_MB, ...compare("peakMB") }
      }
    }
  }
}

async function costsOf(runtime: string, name: string, size: number): Promise<Costs> {
  using project = new Project()
  mkdirSync(join(project.cwd, ".omo"))
  writeFileSync(join(project.cwd, ".omo/dag.yaml"), `max_nodes_per_run: ${LARGE}\n`)
  const { nodes, ...rest } = planOf(shape(name, size))
  const { id, dependsOn } = nodes.at(-1)!
  const endingIn = (action: object): string =>
    project.writePlan({ ...rest, key: KEY, nodes: nodes.with(-1, { id, dependsOn, ...action }) })

  const plan = endingIn({ approval: "Go on?" })
  const validate = await project.dagCost(runtime, "validate", plan, "--json")
  const run = await inProcessOf(runtime, "untilApproval", project.cwd, project.stateDir, plan)
  const status = await project.dagCost(runtime, "status", KEY, "--json")
  // Otherwise the amendment would resume the run too.
  await project.dag(runtime, "pause", KEY)
  const amend = await project.dagCost(runtime, "amend", KEY, endingIn({ run: ["true"] }), "--json")
  const resume = await project.dagCost(runtime, "resume", KEY, "--json")
  return { validate, run, status, amend, resume }
}
