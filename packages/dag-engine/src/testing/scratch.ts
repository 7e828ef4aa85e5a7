import { spawnSync } from "node:child_process"
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { onTestFinished } from "bun:test"
import { until } from "./waiting.ts"

/** Notes its launch, waits until its gate has a file, and runs that file. */
const GATED = `echo "$DAG_NODE_ID $DAG_ATTEMPT $$" >> "$GATES/launches"
until [ -e "$GATES/$DAG_NODE_ID.sh" ]; do sleep 0.03; done
. "$GATES/$DAG_NODE_ID.sh"`

/** A node whose command runs until the test calls `open(id)`. */
export const gated = (id, ...dependsOn) => ({ id, dependsOn, run: ["sh", "-c", GATED] })

export const sh = (id, script, ...dependsOn) => ({ id, dependsOn, run: ["sh", "-c", script] })

/** Each node's state, by its id. */
export const statesOf = ({ nodes }) => Object.fromEntries(nodes.map(({ id, state }) => [id, state]))

export function signal(pid, name) {
  try {
    return process.kill(pid, name)
  } catch {
    return false
  }
}

/**
 * A project folder with a home and a state folder of its own. Call it inside a test: when that ends, every process that
 * inherited `env` is killed and the folders are removed.
 */
export function scratch({ stateName = "state" } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "dag-test-")))
  const [cwd, home, gates, stateDir] = ["project", "home", "gates", stateName].map((name) => join(root, name))
  for (const folder of [cwd, home, gates]) mkdirSync(folder)
  const cleanups = []

  const place = {
    root,
    cwd,
    stateDir,
    env: {
      PATH: process.env.PATH,
      HOME: home,
      XDG_CONFIG_HOME: join(home, ".config"),
      DAG_STATE_DIR: stateDir,
      GATES: gates,
    } as Record<string, string>,
    defer: (cleanup) => cleanups.push(cleanup),
    journal: (runId) => join(stateDir, "dag", "events", `${runId}.jsonl`),
    read: (name) => (existsSync(resolve(cwd, name)) ? readFileSync(resolve(cwd, name), "utf8") : ""),

    /** Writes a file in one step, an object as JSON, and returns its name. */
    write(name, content) {
      const path = resolve(cwd, name)
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(`${path}.draft`, typeof content === "string" ? content : JSON.stringify(content))
      renameSync(`${path}.draft`, path)
      return name
    },

    /** Lets a gated node go on, now and in later launches, with this script. */
    open: (id, script = `printf 'did %s' "$DAG_NODE_ID"`) => place.write(join(gates, `${id}.sh`), script),
    shut: (id) => rmSync(join(gates, `${id}.sh`)),
    /** The launches of gated nodes so far, oldest first. */
    launches: () =>
      Array.from(place.read(join(gates, "launches")).matchAll(/^(\S+) (\d+) (\d+)$/gm), ([, id, attempt, pid]) => ({
        id,
        attempt: Number(attempt),
        pid: Number(pid),
      })),
    launchedIds: () => place.launches().map(({ id }) => id),
    launched: (id, nth = 1) => until(() => place.launches().filter((launch) => launch.id === id)[nth - 1]),

    /** The live processes that inherited `env`. */
    processes() {
      return Array.from(ps("axeww", "-o", "pid=,ppid=,state=,command=").matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(.*)$/gm))
        .filter(([, pid, , text]) => text.includes(`GATES=${gates}`) && Number(pid) !== process.pid)
        .map(([, pid, parent, text]) => ({
          pid: Number(pid),
          parent: Number(parent),
          role: /^\S+ \S+\/(keeper|owner)-main\./.exec(text)?.[1],
        }))
    },
    keeper: () => until(() => place.processes().find(({ role }) => role === "keeper")?.pid),
    isAlive: (pid) => /^\s*[^Z\s]/.test(ps("-o", "state=", "-p", String(pid))),
    quiet: () => until(() => place.processes().length === 0),

    /** Makes `pi` the real Pi, with a model that follows `script`. */
    async pi(script, settings?) {
      const { scriptedPi } = await import("@omo-dag/agents/testing")
      const pi = await scriptedPi(script, settings)
      place.defer(() => pi.stop())
      Object.assign(place.env, pi.env)
      return pi
    },
  }

  onTestFinished(async () => {
    try {
      while (cleanups.length > 0) await cleanups.pop()()
    } finally {
      await until(() => place.processes().filter(({ pid }) => signal(pid, "SIGKILL")).length === 0)
      rmSync(root, { recursive: true, force: true })
    }
  })
  return place
}

function ps(...args) {
  return spawnSync("ps", args, { encoding: "utf8", env: { PATH: process.env.PATH }, maxBuffer: 2 ** 28 }).stdout
}
