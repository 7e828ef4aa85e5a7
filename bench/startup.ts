// What the commands that people type most add to the start of the bare runtime.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { elapsedMs, medians, type Options, type Row } from "./measure.ts"
import { catPlan, Project, RUNTIMES } from "./product.ts"

const ALLOWED_MS = 60

export async function* startup({ rounds = 21 }: Options): AsyncIterable<Row> {
  using project = new Project()
  using stored = new Project()
  await stored.storeRuns(1000)
  const empty = join(project.cwd, "empty.js")
  writeFileSync(empty, "")
  const live = catPlan(100, "live")
  live.nodes.splice(-1, 1, { id: "last", run: ["sleep", "600"] })
  await project.dag(RUNTIMES.Bun, "run", project.writePlan(live), "--detach")
  try {
    const plan = project.writePlan(catPlan(100, "settled"))
    await project.dag(RUNTIMES.Bun, "run", plan)
    for (const [runtimeName, runtime] of Object.entries(RUNTIMES)) {
      const timed =
        (where: Project, ...args: string[]) =>
        (): Promise<number> =>
          elapsedMs(() => where.dag(runtime, ...args))
      const { bare, version, validate, ...limited } = await medians(rounds, {
        bare: () => elapsedMs(() => project.exec(runtime, empty)),
        version: timed(project, "--version"),
        validate: timed(project, "validate", plan),
        "status of 100 settled nodes": timed(project, "status", "settled"),
        "status of 100 nodes, live": timed(project, "status", "live"),
        "ls of 1,000 runs": timed(stored, "ls"),
      })
      yield { name: `an empty script, ${runtimeName}`, measured: bare }
      yield { name: "  added by --version", measured: version - bare }
      for (const [name, ms] of Object.entries(limited))
        yield { name: `  added by ${name}`, measured: ms - bare, limit: ALLOWED_MS }
      yield { name: "  added by validate of 100 nodes", measured: validate - bare }
    }
  } finally {
    await project.dag(RUNTIMES.Bun, "cancel", "live")
  }
}
