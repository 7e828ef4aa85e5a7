// The time from starting `dag resume` on a large, half-finished run until the next command is running.
import { once } from "node:events"
import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { elapsedMs, medians, type Options, type Row, times } from "./measure.ts"
import { Project, RUNTIMES } from "./product.ts"

const HALF = 5000
const ALLOWED_MS = 1000
const POLL_MS = 5
const MARK = "launched"

export async function* resume({ rounds = 5 }: Options): AsyncIterable<Row> {
  using project = new Project()
  // A node of the second half shows that it runs and then waits, so each round uses up only a few of them.
  const markAndWait = ["sh", "-c", `: > ${MARK}; exec sleep 60`]
  const plan = project.writePlan({
    key: "resume",
    nodes: [
      ...times(HALF, (index) => ({ id: `a${index}`, run: ["true"] })),
      ...times(HALF, (index) => ({ id: `b${index}`, dependsOn: [`a${index}`], run: markAndWait })),
    ],
  })
  await untilLaunchMs(project, RUNTIMES.Bun, "run", plan)

  const results = await medians(rounds, {
    Node: () => untilLaunchMs(project, RUNTIMES.Node, "resume", "resume"),
    Bun: () => untilLaunchMs(project, RUNTIMES.Bun, "resume", "resume"),
  })
  for (const [runtimeName, measured] of Object.entries(results)) {
    yield { name: `5,000 of 10,000 done, ${runtimeName}`, measured, limit: ALLOWED_MS }
  }
}

/** Times a command until a node of the second half runs, and then pauses the run as Ctrl-C does. */
async function untilLaunchMs(project: Project, runtime: string, ...args: string[]): Promise<number> {
  const mark = join(project.cwd, MARK)
  rmSync(mark, { force: true })
  let exited: Promise<unknown> | undefined
  const ms = await elapsedMs(async () => {
    const owner = project.spawnDag(runtime, ...args)
    exited = once(owner, "exit")
    while (!existsSync(mark)) {
      if ((owner.exitCode ?? owner.signalCode) !== null) throw new Error(`dag ${args[0]} ended before the launch.`)
      await sleep(POLL_MS)
    }
    owner.kill("SIGINT")
  })
  await exited
  return ms
}
