import { until } from "@omo-dag/core/testing"
import { spawnSync } from "node:child_process"
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterEach } from "bun:test"
import { taskIdOf } from "@omo-dag/core"
import { attemptResults } from "@omo-dag/store"
import { localRunner } from "../local-runner.ts"

export { until }

export function isAlive(pid) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "state=", "-p", String(pid)], { encoding: "utf8" }).stdout)
}

export const command = (program, ...args) => ({ driver: "command", name: "test", command: program, args })
export const sh = (script) => command("sh", "-c", script)

/** A runner's listener that keeps what it hears. */
export function recorder() {
  const findings = []
  const activities = []
  const final = (taskId) => findings.find((found) => found.taskId === taskId && found.kind !== "running")
  return {
    findings,
    activities,
    found: (taskId, finding) => findings.push({ taskId, ...finding }),
    activity: (activity) => activities.push(activity),
    final: ({ taskId }) => until(() => final(taskId)),
    outcome: async ({ taskId }) => (await until(() => final(taskId))).outcome,
  }
}

/** Call once in a test file. Returns a function that makes a scratch run, which is removed after the test. */
export function scratchRuns() {
  const cleanups = []
  afterEach(async () => {
    while (cleanups.length > 0) await cleanups.pop()()
  })
  return () => {
    const cwd = realpathSync(mkdtempSync(join(tmpdir(), "dag-agents-")))
    cleanups.push(() => rmSync(cwd, { recursive: true, force: true }))
    const runId = `dag_${crypto.randomUUID()}`
    const results = attemptResults(join(cwd, "state", "results"))
    const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "")
    let launches = 0
    const run = {
      cwd,
      runId,
      results,
      defer: (cleanup) => cleanups.push(cleanup),
      read: (name) => read(join(cwd, name)),
      transcript: ({ taskId }) => read(results.pathOf(taskId, "log")),
      /** Waits for a script to write a pid to a file. */
      pidIn: async (name) => Number(await until(() => run.read(name).trim())),
      launch(agent, fields = {}) {
        const taskId = taskIdOf(runId, ++launches)
        return {
          taskId,
          runId,
          nodeId: "n",
          attempt: 1,
          cwd,
          agent,
          prompt: "",
          conversation: taskId,
          messages: [],
          ...fields,
        }
      },
      local(options = {}) {
        const heard = recorder()
        const runner = localRunner({ results, functions: new Map(), env: () => process.env, ...options }, heard)
        const start = (agent, fields) => {
          const launch = run.launch(agent, fields)
          runner.start(launch)
          run.defer(() => (runner.stop(launch.taskId), heard.final(launch)))
          return launch
        }
        return { ...run, runner, heard, start, run: (agent, fields) => heard.outcome(start(agent, fields)) }
      },
    }
    return run
  }
}
