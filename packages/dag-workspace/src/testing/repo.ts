import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterEach } from "bun:test"
import { localRunner } from "@omo-dag/agents"
import { taskIdOf } from "@omo-dag/core"
import { attemptResults, awaitGitLock, StateFolder } from "@omo-dag/store"
import { createResultBranch, openWorkspace } from "../index.ts"

const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@localhost",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@localhost",
}

/** Runs a script as a user or an agent would, and gives its output. */
export const sh = (cwd, script) =>
  execFileSync("sh", ["-ec", script], { cwd, env: ENV, encoding: "utf8", stdio: "pipe" }).trimEnd()

export const shell = (script) => ({ command: "sh", args: ["-ec", script] })

export { until } from "@omo-dag/core/testing"

/** Sets variables in this process while `use` runs. */
export async function withEnv(variables, use) {
  const before = { ...process.env }
  Object.assign(process.env, variables)
  try {
    return await use()
  } finally {
    for (const name of Object.keys(variables)) {
      if (name in before) process.env[name] = before[name]
      else delete process.env[name]
    }
  }
}

/** Call once in a test file. Returns a function that makes a repository whose first commit is what `script` wrote. */
export function scratchRepositories() {
  const cleanups = []
  afterEach(async () => {
    while (cleanups.length > 0) await cleanups.pop()()
  })
  return (script = "echo a > a; echo b > b; mkdir src; echo c > src/c; echo ignored > .gitignore") => {
    const home = realpathSync(mkdtempSync(join(tmpdir(), "dag-workspace-")))
    cleanups.push(() => sh("/", `chmod -R u+rwx ${home} || true; rm -rf ${home} || rm -rf ${home}`))
    const root = join(home, "the repo")
    mkdirSync(root)
    const head = sh(root, `git init -qb main; ${script}\ngit add -A; git commit -qm first; git rev-parse HEAD`)
    const repo = { home, root, head, sh: (text) => sh(root, text), defer: (cleanup) => cleanups.push(cleanup) }
    return { ...repo, start: (options) => startRun(repo, options) }
  }
}

/** Like the keeper, it runs each task id once, and outlives the workspaces that use it. */
export function launcher(home) {
  const launches = new Map()
  const host = { results: attemptResults(join(home, "results")), functions: new Map(), env: () => process.env }
  const runner = localRunner(host, {
    found: (taskId, finding) => finding.kind !== "running" && launches.get(taskId).resolve(finding),
    activity() {},
  })
  return {
    launches,
    launch(launch) {
      if (!launches.has(launch.taskId)) {
        launches.set(launch.taskId, { launch, ...Promise.withResolvers() })
        runner.start(launch)
      }
      return launches.get(launch.taskId).promise
    },
    stopLaunch: (taskId) => runner.stop(taskId),
  }
}

/** One owner's workspace, with a promise for each order. */
export function own({ home, runId, cwd, branch }, keeper) {
  const folder = new StateFolder(join(home, "state"))
  const waiting = new Map()
  let lock
  const gitLock = () => (lock = folder.create().then(() => awaitGitLock(folder, runId)))
  const options = { runId, cwd, branch, poolFolder: join(home, "pool"), ...keeper, gitLock }
  const workspace = openWorkspace(options, (id, result) => waiting.get(id)(result))
  return {
    stop: (number) => workspace.stop(taskIdOf(runId, number)),
    close: () => workspace.close().then(async () => (await lock)?.release()),
    perform: (number, operation, more) =>
      new Promise((resolve) => {
        waiting.set(taskIdOf(runId, number), resolve)
        workspace.perform({ id: taskIdOf(runId, number), operation, setup: [], ...more })
      }),
  }
}

async function startRun({ home, root, head, defer }, { cwd = root, setup = [] } = {}) {
  const spec = { home, runId: `dag_${crypto.randomUUID()}`, cwd, branch: await createResultBranch(cwd, "k", head) }
  const keeper = launcher(home)
  let number = 100
  const run = {
    ...spec,
    keeper,
    pool: join(home, "pool"),
    owner: own(spec, keeper),
    async changeOwner() {
      await run.owner.close()
      run.owner = own(spec, keeper)
    },
    do: (kind, request, more) => run.owner.perform(++number, { kind, ...request }, { setup, ...more }),
    prepare: (request) => run.do("prepare", { worktree: "agent-0", tip: head, ...request }),
    capture: (ground, request) =>
      run.do("capture", {
        taskId: taskIdOf(spec.runId, ++number),
        ground,
        bounds: {},
        worktree: "agent-0",
        ...request,
      }),
    /** Prepares a worktree, lets `script` work in it, and captures that. */
    async attempt(script, { bounds = {}, ...request } = {}) {
      const ground = await run.prepare(request)
      if (ground.mishap) throw new Error(ground.message)
      sh(ground.cwd, script)
      return { ground, ...(await run.capture(ground, { bounds })) }
    },
    /** The lines that commands have appended to this file outside the repository. */
    lines: (name) =>
      existsSync(join(home, name)) ? readFileSync(join(home, name), "utf8").split("\n").slice(0, -1) : [],
  }
  defer(async () => {
    await run.owner.close()
    for (const taskId of keeper.launches.keys()) keeper.stopLaunch(taskId)
    await Promise.all([...keeper.launches.values()].map(({ promise }) => promise))
  })
  return run
}
