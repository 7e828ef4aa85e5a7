// The processor time that a run takes while its agents work and say nothing.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { type Row, times } from "./measure.ts"
import { DAG, pidOf, Project, RUNTIMES } from "./product.ts"

const AGENTS = 8
const SETTLE_MS = 2000
const WATCH_MS = 10_000
const ROLES = ["owner", "keeper"] as const

/** All cases run at once, since none has anything to do. */
export async function* idle(): AsyncIterable<Row> {
  const cases = Object.entries(RUNTIMES).flatMap(([runtimeName, runtime]) => [
    watch(`run, ${runtimeName}`, runtime, {}),
    watch(`run in a terminal, ${runtimeName}`, runtime, { terminal: { cols: 120, rows: 40, data() {} } }),
    watch(`run --detach, ${runtimeName}`, runtime, {}, "--detach"),
  ])
  yield* (await Promise.all(cases)).flat()
}

async function watch(
  name: string,
  runtime: string,
  screen: { terminal?: Bun.TerminalOptions },
  ...flags: string[]
): Promise<Row[]> {
  using project = new Project()
  const script = `echo ${ROLES.map(pidOf).join(" ")} > pids; exec sleep 600`
  const plan = project.writePlan({
    key: "idle",
    agents: { sleeper: { command: "sh", args: ["-c", script] } },
    nodes: times(AGENTS, (index) => ({ id: `n${index}`, prompt: "Wait.", subagent_type: "sleeper" })),
  })
  const options = { cwd: project.cwd, env: { ...project.env, TERM: "xterm" }, stdout: "ignore" as const, ...screen }
  const command = Bun.spawn([runtime, DAG, "run", plan, ...flags], options)
  const pidsFile = join(project.cwd, "pids")
  try {
    while (!existsSync(pidsFile) && !command.exitCode) await sleep(50)
    await sleep(SETTLE_MS)
    const pids = readFileSync(pidsFile, "utf8").trim().split(" ")
    const before = pids.map((pid) => processorMs(pid))
    await sleep(WATCH_MS)
    return ROLES.map((role, at) => ({
      name: `CPU, ${role} of ${name}`,
      measured: (100 * (processorMs(pids[at]!) - before[at]!)) / WATCH_MS,
      unit: "%",
      limit: 1,
    }))
  } finally {
    await project.dag(runtime, "cancel", "idle")
    await command.exited
    command.terminal?.close()
  }
}

/** User and system time, over all threads. Linux gives them in hundredths of a second. */
export function processorMs(pid: string, { withChildren = false } = {}): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)!.split(" ")
  return 10 * fields.slice(11, withChildren ? 15 : 13).reduce((sum, field) => sum + Number(field), 0)
}
