// What the scheduler may count on, whichever runner carries its attempts.
import { spawn } from "node:child_process"
import { randomBytes, randomUUID } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "bun:test"
import { filesOf, keeperRunner, localRunner } from "@omo-dag/agents"
import { taskIdOf } from "@omo-dag/core"
import { attemptResults, StateFolder } from "@omo-dag/store"
import { Dispatcher, temporalRunner } from "@omo-dag/temporal"
import { reachKeeper } from "./owning/runners.ts"
import { library, until } from "./testing/index.ts"
import { hasTemporal, sharedServer } from "./testing/temporal.ts"

const server = sharedServer()
const sh = (script) => ({ driver: "command", name: "sh", command: "sh", args: ["-c", script] })
const GATED = sh(`echo $$ >> "$GATES/pids"; until [ -e "$GATES/go.sh" ]; do sleep 0.02; done; printf done`)

/** Each gives a function that opens a runner for the run, as each of its owners would. */
const RUNNERS = {
  "in-process":
    ({ results }) =>
    (listener) =>
      localRunner({ results, functions: new Map(), env: () => process.env }, listener),

  keeper({ p, folder, runId }) {
    p.write(folder.journal(runId), "")
    return (listener) => keeperRunner(() => reachKeeper(folder, runId), listener)
  },

  async Temporal({ p, folder, runId }) {
    const temporal = {
      address: (await server()).address,
      namespace: "default",
      queue: runId,
      heartbeatTimeoutMs: 15_000,
    }
    const main = join(import.meta.dirname, "testing/worker-main.ts")
    const env = { ...p.env, DAG_STATE_DIR: join(p.root, "worker") }
    spawn(process.execPath, [main, temporal.address, runId], { cwd: p.cwd, env, stdio: "inherit" })
    return (listener) => {
      const budget = () => ({ left: {}, counted: [] })
      const dispatcher = new Dispatcher({
        runId,
        temporal,
        folder: folder.results(runId),
        listener,
        isInFlight: () => true,
        budget,
      })
      const briefOf = (launch) => async () => ({
        assignment: { kind: "attempt", runId, launch },
        files: filesOf(launch),
      })
      const runner = temporalRunner({ dispatcher, queueOf: () => runId, briefOf }, listener)
      return { ...runner, close: () => dispatcher.close() }
    }
  },
}

async function rig(name, script?) {
  const p = library()
  if (script) await p.pi(script)
  // For its environment.
  await p.engine()
  const [folder, runId] = [new StateFolder(p.stateDir), `dag_${randomUUID()}`]
  await folder.create()
  const results = attemptResults(folder.results(runId))
  const open = await RUNNERS[name]({ p, folder, runId, results })
  let launches = 0

  function launch(agent, fields = {}) {
    const taskId = taskIdOf(runId, ++launches)
    return {
      taskId,
      runId,
      nodeId: "n",
      attempt: 1,
      cwd: p.cwd,
      agent,
      prompt: "",
      conversation: taskId,
      messages: [],
      ...fields,
    }
  }

  function owner() {
    const heard = { findings: [], activities: [], spendings: [] }
    const runner = open({
      found: (taskId, finding) => heard.findings.push({ taskId, ...finding }),
      activity: (activity) => heard.activities.push(activity),
      spent: (_taskId, spending) => heard.spendings.push(spending),
    })
    p.defer(() => runner.close?.())
    const final = ({ taskId }, nth = 1) =>
      until(() => heard.findings.filter((found) => found.taskId === taskId && found.kind !== "running")[nth - 1])
    const outcome = async (launched) => (await final(launched)).outcome
    const start = (agent, fields?) => {
      const launched = launch(agent, fields)
      runner.start(launched)
      return launched
    }
    return { runner, heard, final, outcome, start, run: (agent, fields?) => outcome(start(agent, fields)) }
  }

  const pids = () => p.read(join(p.env.GATES, "pids")).split("\n").slice(0, -1).map(Number)
  const file = ({ taskId }, extension) => {
    const path = results.pathOf(taskId, extension)
    return existsSync(path) ? readFileSync(path) : Buffer.alloc(0)
  }
  return { p, launch, owner, pids, file, ...owner() }
}

for (const name of Object.keys(RUNNERS)) {
  describe.skipIf(name === "Temporal" && !hasTemporal)(`the ${name} runner`, () => {
    test("gives a launch its prompt and its names, and tells each way in which it can end", async () => {
      const { start, outcome, run, file, heard } = await rig(name)
      const talker = start(sh(`cat; echo " $DAG_NODE_ID $DAG_ATTEMPT $DAG_ITEM"; echo aside >&2`), {
        prompt: "Go",
        attempt: 2,
        item: "x",
      })
      const limited = sh("echo 'Rate limit reached' >&2; exit 75")
      expect(
        await Promise.all([
          outcome(talker),
          run(sh("echo why >&2; exit 3")),
          run({ ...sh(""), command: "no-such-program" }),
          run(sh("sleep 600"), { timeoutMs: 50 }),
          run(sh("sleep 600"), { idleTimeoutMs: 50 }),
          run(limited, { prompt: "Go" }),
          run(sh("echo out; echo err >&2; exit 1"), { role: "check" }),
        ]),
      ).toMatchObject([
        { kind: "succeeded", output: { text: "Go n 2 x\n", bytes: 9 }, runStats: { turns: 0 } },
        { kind: "failed", code: "task_error", message: expect.stringMatching(/code 3: why/) },
        { kind: "failed", code: "start_failed" },
        { kind: "failed", message: "timed out after 50ms" },
        { kind: "failed", message: "no activity for 50ms" },
        { kind: "failed", limit: { message: expect.stringContaining("Rate limit") } },
        { kind: "failed", exit: { code: 1, stdout: "out\n", stderr: "err\n" } },
      ])
      expect(file(talker, "log").toString()).toContain("aside")
      expect(heard.activities.map(({ taskId }) => taskId)).toContain(talker.taskId)
    })

    test("carries a prompt, an output and an input of many megabytes, byte for byte", async () => {
      const { start, outcome, run, file } = await rig(name)
      const prompt = randomBytes(2_500_000).toString("base64")
      const first = start(sh(String.raw`cat; printf '\377'`), { prompt })
      const { output } = await outcome(first)
      expect(file(first, "out").equals(Buffer.from(`${prompt}\xff`, "latin1"))).toBe(true)
      const inputs = [{ nodeId: "first", taskId: first.taskId, output }]
      const counted = await run(sh(`wc -c < "$DAG_INPUTS/first.txt"`), { inputs })
      expect([output.inFile, Number(counted.output.text)]).toEqual([true, prompt.length + 1])
    })

    test("runs a launch once, however often it is started or attached", async () => {
      const { p, runner, start, launch, final, heard, pids } = await rig(name)
      const launched = start(GATED)
      runner.start(launched)
      await until(() => pids().length > 0)
      runner.attach(launched.taskId)
      await until(() => heard.findings.some(({ kind }) => kind === "running"))
      p.open("go")
      await final(launched)
      runner.start(launched)
      expect([(await final(launched, 2)).outcome.output.text, pids().length]).toEqual(["done", 1])

      const unknown = launch(GATED)
      runner.attach(unknown.taskId)
      expect((await final(unknown)).kind).toBe(name === "in-process" ? "gone" : "unlaunched")
    })

    test("stops a launch's whole tree before it says so, and no other launch", async () => {
      const { p, runner, start, outcome, pids } = await rig(name)
      const parent = start(sh(`sleep 600 & echo $! >> "$GATES/pids"; echo $$ >> "$GATES/pids"; wait`))
      const tree = await until(() => pids().length === 2 && pids())
      const other = start(GATED)
      runner.stop(parent.taskId)
      expect([(await outcome(parent)).kind, tree.filter(p.isAlive)]).toEqual(["stopped", []])
      p.open("go")
      expect((await outcome(other)).kind).toBe("succeeded")
    })

    test("delivers a message once, reports spending, and continues a conversation", async () => {
      const wait = { tool: "bash", args: { command: "true" } }
      const { runner, start, outcome, run, heard } = await rig(name, ({ user }) =>
        user.length < 2 ? wait : user.join(" "),
      )
      const pi = { driver: "pi", name: "pi", command: "pi", args: [] }
      const first = start(pi, { prompt: "One." })
      await until(() => heard.spendings.length > 0)
      for (const _ of [1, 2]) runner.send(first.taskId, { id: 7, text: "Two." })
      expect(await outcome(first)).toMatchObject({ output: { text: "One. Two." }, heard: [7] })
      const next = await run(pi, { prompt: "One.", conversation: first.taskId, messages: [{ id: 9, text: "Three." }] })
      expect(next).toMatchObject({ output: { text: "One. Two. Three." }, heard: [9], runStats: { total_tokens: 120 } })
    })

    if (name === "in-process") return
    test("leaves its launches to the next owner, who finds each as it is", async () => {
      const { p, runner, start, final, owner, pids } = await rig(name)
      const [running, ended] = [start(GATED), start(sh("printf early"))]
      await Promise.all([until(() => pids().length > 0), final(ended)])
      await runner.close()
      const next = owner()
      for (const { taskId } of [running, ended]) next.runner.attach(taskId)
      expect((await next.outcome(ended)).output.text).toBe("early")
      await until(() => next.heard.findings.some(({ taskId, kind }) => taskId === running.taskId && kind === "running"))
      p.open("go")
      expect([(await next.outcome(running)).output.text, pids().length]).toEqual(["done", 1])
    })
  })
}
