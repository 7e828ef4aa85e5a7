import { expect, test } from "bun:test"
import { rmSync } from "node:fs"
import { gated, sh, statesOf, until } from "@omo-dag/engine/testing"
import { hostProject } from "./testing/index.ts"
import { CALL, PI_CLI } from "./testing/pi-host.ts"
import { allWakes, start, wakesOf, woken, workflow } from "./testing/runs.ts"
import { RUNTIMES } from "./testing/runtimes.ts"

const USD_PER_MODEL_CALL = 0.0006

/** A worker that runs its prompt's last line in the shell. */
const obedient = ({ user, toolResults }) =>
  toolResults.length > 0 ? "Done." : { tool: "bash", args: { command: user[0].trim().split("\n").at(-1) } }
const worker = (id, command, ...dependsOn) => ({ id, dependsOn, subagent_type: "pi", prompt: command })

test.each(RUNTIMES)(
  "on %s, workers edit files across a SIGKILL of the host, none runs twice, and the parent is woken and charged once",
  async (_name, runtime) => {
    const project = await hostProject(obedient, { runtime })
    // The workers are the host's own Pi, and not the one on PATH.
    const env = { PATH: process.env.PATH.replaceAll(/[^:]*node_modules[^:]*:?/g, "") }
    const first = await project.host({ env })
    await first.request("set_model", { provider: "mock", modelId: "other" })
    const runId = await start(
      first,
      "edit",
      worker("slow", "echo slow >> log; until [ -e go ]; do sleep 0.05; done"),
      worker("next", "echo next >> log", "slow"),
    )
    await until(() => project.read("log"))
    await first.kill()
    expect(project.dag("status", runId).pause).toEqual({ reason: "interrupted" })

    const second = await project.host({ reopen: first, env })
    await until(() => project.dag("status", runId).leaseHolderPid === second.pid)
    project.write("go", "")
    expect(await woken(second)).toContain(`Run ${runId} "edit": completed; 2/2 completed.`)
    expect(project.read("log")).toBe("slow\nnext\n")
    expect(project.parentRequests().at(-1).user.at(-1)).toContain(runId)
    const requests = project.workerRequests()
    expect(requests.map(({ model }) => model)).toEqual(["other", "other", "other", "other"])
    expect(await second.quit()).toBe(0)

    const third = await project.host({ reopen: first, env })
    expect(await allWakes(third)).toEqual([])
    const { cost } = await third.request("get_session_stats")
    expect(cost).toBeCloseTo((project.parentRequests().length + requests.length) * USD_PER_MODEL_CALL, 8)
    expect(first.stderr() + second.stderr() + third.stderr()).toBe("")
  },
)

test.each(RUNTIMES)(
  "on %s, a switch pauses a run, a stranger leaves it alone, and its conversation or a fork takes it up in the same process",
  async (_name, runtime) => {
    const project = await hostProject(undefined, { runtime })
    const host = await project.host()
    const home = host.sessionFile
    const nodes = [gated("a"), gated("b", "a")]
    const runId = await start(host, "long", ...nodes)
    const { pid } = await project.launched("a")

    await host.request("new_session")
    expect((await workflow(host, { action: "list" })).runs).toEqual([])
    expect((await workflow(host, { action: "resume", run_id: runId })).error.code).toBe("run_not_owned")
    expect(project.dag("status", runId)).toMatchObject({ status: "paused", pause: { reason: "session_shutdown" } })
    expect(project.isAlive(pid)).toBe(true)

    await host.request("switch_session", { sessionPath: home })
    project.open("a")
    await project.launched("b")

    await host.request("clone")
    expect(host.sessionFile).not.toBe(home)
    const again = await workflow(host, { action: "start", definition: { key: "long", nodes } })
    expect(again).toMatchObject({ run_id: runId, reused: true, snapshot: { leaseHolderPid: host.pid } })
    project.open("b", "exit 1")
    expect(await woken(host)).toContain('First failure, of node "b" (task_error)')
    project.open("b")
    await workflow(host, { action: "retry", run_id: runId })
    expect(await woken(host, 2)).toContain("completed; 2/2")
    expect(project.launchedIds()).toEqual(["a", "b", "b"])

    // A fork hears nothing of what ended before it began.
    const [{ entryId }] = (await host.request("get_fork_messages")).messages.slice(-2)
    await host.request("fork", { entryId })
    expect(await allWakes(host)).toHaveLength(2)
    expect(host.ui("notify")).toEqual([])
    expect(await host.quit()).toBe(0)
  },
)

test("outcomes that came while the host was down share one message, and those of another process are told too", async () => {
  const project = await hostProject()
  const first = await project.host()
  const [x, y, joined, held] = [
    await start(first, "x", gated("x")),
    await start(first, "y", gated("y")),
    await start(first, "joined", gated("joined")),
    await start(first, "held", gated("h1"), gated("h2", "h1")),
  ]
  project.open("h1")
  await project.launched("h2")
  const pausing = await workflow(first, { action: "pause", run_id: held })
  expect(pausing.snapshot.pause).toEqual({ reason: "user" })
  await first.quit()
  project.open("x")
  project.open("y", "exit 1")
  for (const runId of [x, y]) project.dag("resume", runId)
  project.dag("resume", joined, "--detach")

  const host = await project.host({ reopen: first })
  const news = await woken(host)
  expect(news.match(/^Run \S+ "\w+": \w+/gm)).toEqual([`Run ${x} "x": completed`, `Run ${y} "y": failed`])

  // A live owner is waited for, and followed by this host once it has gone.
  process.kill(project.dag("status", joined).leaseHolderPid, "SIGKILL")
  await until(() => project.dag("status", joined).leaseHolderPid === host.pid)
  expect(project.dag("status", held).pause).toEqual({ reason: "user" })

  // A run that the command line reopens is told of when it loses its owner, and again when it settles.
  project.shut("y")
  project.dag("retry", y)
  await project.launched("y", 2)
  process.kill(project.dag("status", y).leaseHolderPid, "SIGKILL")
  expect(await woken(host, 2)).toContain(`Run ${y} "y": paused (its owner died)`)
  project.open("y")
  project.dag("resume", y, "--detach")
  expect(await woken(host, 3)).toContain(`Run ${y} "y": completed`)

  const from = host.records.length
  const waiting = workflow(host, { action: "wait", run_id: joined, detach: false })
  await host.record(({ type }) => type === "tool_execution_start", from)
  project.open("joined")
  expect((await waiting).result.status).toBe("completed")
  expect(await allWakes(host)).toHaveLength(3)
})

test.each(RUNTIMES)("on %s, the host outlives its state folder and a model's slips", async (_name, runtime) => {
  const project = await hostProject(undefined, { runtime })
  const host = await project.host()
  const blanks = {
    run_id: "",
    node_id: "",
    node_ids: "",
    message: " ",
    prompt: null,
    reason: "",
    detach: "",
    offset: "",
  }
  const definition = JSON.stringify({ key: "doomed", name: "", nodes: [{ ...gated("a"), prompt: "", category: "" }] })
  expect((await workflow(host, { ...blanks, action: "start", definition })).kind).toBe("started")
  const invented = await host.call("workflow", { ...blanks, action: "status", definition: "" })
  expect(invented).toMatchObject({ isError: false, details: { kind: "error", error: { code: "invalid_arguments" } } })
  expect(invented.text).toContain("The actions are: start, attach, snapshot, wait,")

  const { pid } = await project.launched("a")
  rmSync(project.stateDir, { recursive: true, maxRetries: 5 })
  expect((await workflow(host, { action: "list" })).runs).toEqual([])
  await host.record(({ method, message }) => method === "notify" && message.includes("was deleted or moved"))
  await until(() => !project.isAlive(pid))

  const runId = await start(host, "doomed", sh("b", "echo again"))
  await woken(host)
  const { result } = await workflow(host, { action: "wait", run_id: runId })
  expect(statesOf(result.snapshot)).toEqual({ b: "completed" })
  expect(wakesOf(host)).toHaveLength(1)
  expect(await host.quit()).toBe(0)
})

test("a project's settings count only where the host trusts it", async () => {
  const project = await hostProject()
  project.write(`${project.env.HOME}/.omo/omo.json`, { categories: { quick: { prompt_append: "Be the user's." } } })
  project.write(".omo/omo.json", { categories: { quick: { model: "mock/other", tools: ["read"] } } })
  project.write(".omo/skills/style.md", "Use the project's style.")
  for (const flag of ["--no-approve", "--approve"]) {
    const host = await project.host({ args: [flag] })
    await start(host, "k", { id: "a", category: "quick", prompt: "Go.", load_skills: ["style"] })
    await woken(host)
  }
  const seen = project.workerRequests().map(({ model, system, user, tools }) => ({
    model,
    tools: tools.length,
    hasAppendix: system.includes("Be the user's."),
    hasSkill: user[0].includes("project's style"),
  }))
  expect(seen).toEqual([
    { model: "m", tools: 4, hasAppendix: true, hasSkill: false },
    { model: "other", tools: 1, hasAppendix: true, hasSkill: true },
  ])
})

test("in print mode, where nothing can wake it, the model is told to wait", async () => {
  const project = await hostProject()
  const args = { action: "start", definition: { key: "k", nodes: [gated("a")] } }
  const prompt = CALL + JSON.stringify({ tool: "workflow", args })
  const options = { cwd: project.cwd, env: project.env, stdin: "ignore", stdout: "ignore" }
  expect(await Bun.spawn([process.execPath, PI_CLI, "-e", project.packageDir, "-p", prompt], options).exited).toBe(0)
  expect(project.parentRequests().at(-1).toolResults[0]).toEndWith(
    'Call action "wait" with detach: false until it has.',
  )
})
