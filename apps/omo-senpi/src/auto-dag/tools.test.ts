import { expect, test } from "bun:test"
import { rmSync } from "node:fs"
import { join } from "node:path"
import * as sdk from "@earendil-works/pi-coding-agent"
import { library, until } from "@omo-dag/engine/testing"
import { piHostOf } from "../in-process.ts"
import { commitAll, holdsRight, request, task } from "../testing/auto-dag.ts"
import * as tools from "./tools.ts"

/** Writes the file that its task names. */
const diligent = ({ user: [prompt], toolResults }) =>
  toolResults.length > 0 ? "Done." : { tool: "write", args: { path: /Write (\S+)/.exec(prompt)[1], content: "right" } }

const forever = () => new Promise(() => {})

/** The tools with no host around them. The built-in Roles are real Pi sessions in this process, which start quickest. */
async function setUp(script) {
  const place = library()
  const pi = await place.pi(script)
  const agentDir = pi.env.PI_CODING_AGENT_DIR
  place.write(".omo/dag.yaml", { agents: { pi: { executionMode: "in-process" } } })
  commitAll(place)
  const paths = { authPath: join(agentDir, "auth.json"), modelsPath: join(agentDir, "models.json") }
  const modelRegistry = new sdk.ModelRegistry(await sdk.ModelRuntime.create(paths))
  const host = { ctx: { model: { provider: "mock", id: "m" }, modelRegistry, isProjectTrusted: () => true }, sdk }
  const engine = await place.engine({ sessionId: "s", piHost: piHostOf(host) })
  const call = async (verb, args, signal?) => (await tools[verb]({ ...host, engine, signal }, args)).details
  const resume = (action, fields = {}) => call("resume", { id: "r", action, ...fields })
  return { ...place, pi, agentDir, engine, call, resume }
}

test("bad input and a workspace that is not clean are refused before anything is spent", async () => {
  const { call, resume, write, pi, engine } = await setUp(diligent)
  const refusals = [
    [request([task("a", { colour: "red" })]), "colour"],
    [request([task("a", { checks: [] })]), "checks"],
    [request([task("a", { modelClass: "huge" })]), "balanced"],
    [request([task("a", { role: "wizard" })]), 'no Role "wizard"'],
    [request([task("a", { dependsOn: ["nowhere"] })]), "nowhere"],
  ]
  for (const [args, cause] of refusals) await expect(call("execute", args)).rejects.toThrow(cause)
  write("stray.txt", "x")
  await expect(call("execute", request([task("a")]))).rejects.toThrow("clean workspace")
  await expect(call("status", { id: "r" })).rejects.toThrow('no Auto DAG request "r"')
  await expect(resume("retry")).rejects.toThrow('needs "taskId"')
  await expect(resume("finalize", { taskId: "a" })).rejects.toThrow('takes no "taskId"')
  expect([pi.requests, (await engine.list()).runs]).toEqual([[], []])
})

test("an aborted request stops on drift, and goes on with the same worker once that is undone", async () => {
  let script = forever
  const { call, resume, write, cwd, pi } = await setUp((asked) => script(asked))
  const aborter = new AbortController()
  const executing = call("execute", request([task("a")]), aborter.signal)
  await until(() => pi.requests[0])
  expect((await call("status", { id: "r" })).state).toMatchObject({ status: "running", tasks: [{ status: "running" }] })
  await expect(call("execute", request([task("a")], { id: "other" }))).rejects.toThrow('"r" is active')
  await expect(resume("retry", { taskId: "a" })).rejects.toThrow('"r" is active')
  aborter.abort()
  const aborted = { status: "needs_attention", attempts: 1, failure: "the request was aborted" }
  expect((await executing).state.tasks).toMatchObject([aborted])

  const resuming = resume("retry", { taskId: "a" })
  await until(() => pi.requests[1])
  expect((await call("abort", { id: "r" })).state.tasks).toMatchObject([aborted])
  await resuming

  write("stray.txt", "x")
  const drifted = await resume("retry", { taskId: "a" })
  expect(drifted.state.tasks[0].failure).toContain("drifted")
  expect(drifted.drift.actual.tree).not.toBe(drifted.drift.expected.tree)
  expect(pi.requests).toHaveLength(2)

  rmSync(join(cwd, "stray.txt"))
  script = diligent
  expect((await resume("retry", { taskId: "a" })).state).toMatchObject({
    accepted: true,
    tasks: [{ attempts: 1 }],
    manualInterventions: 3,
  })
})

test("a replaced task starts afresh under its Role and model class, and finished tasks stand", async () => {
  const { call, resume, write, agentDir, pi } = await setUp(diligent)
  const doomed = task("b", { checks: [holdsRight("missing.txt")] })
  expect((await call("execute", request([task("a"), doomed]))).state.tasks[1].attempts).toBe(2)
  await expect(resume("replace", { task: task("a", { deliverable: "More." }) })).rejects.toThrow("it has completed")

  const fast = { primary: { model: "absent/model" }, fallback: { model: "mock/other", thinkingLevel: "low" } }
  write(join(agentDir, "config/pi-task-models/config.json"), { profiles: { fast } })
  write(
    join(agentDir, "config/pi-subagent/scribe.md"),
    "---\nname: scribe\ntools: read, write\n---\nYou are the scribe.",
  )
  const better = task("b", { role: "scribe", deliverable: "A template with {{item}} in it" })
  const { state } = await resume("replace", { task: better })
  expect(state).toMatchObject({ accepted: true, tasks: [{ attempts: 1 }, { attempts: 1, request: better }] })
  expect(state.request.tasks[1]).toEqual(better)
  expect(pi.requests.map(({ model }) => model).join()).toBe("m,m,m,m,m,m,other,other")
  expect(pi.requests[6]).toMatchObject({ system: expect.stringContaining("the scribe"), tools: ["read", "write"] })
})

test("a spent budget stops the worker, and only a raised one lets the request go on", async () => {
  let script = forever
  const { call, resume, engine } = await setUp((asked) => script(asked))
  const { state } = await call("execute", request([task("a")], { budgetMs: 300 }))
  expect(state.tasks).toMatchObject([{ status: "needs_attention", failure: "the time budget is spent" }])
  expect(state.elapsedMs).toBeGreaterThanOrEqual(300)
  await expect(resume("retry", { taskId: "a" })).rejects.toThrow("--budget time=")

  script = diligent
  await (await engine.resume({ runId: "auto-dag:r", budget: { time: "10m" } })).done()
  expect((await call("status", { id: "r" })).state).toMatchObject({ accepted: true, tasks: [{ attempts: 1 }] })
})

test("the final judgment can be approved, but only on the identity that passed the final checks", async () => {
  const { call, resume, write, cwd } = await setUp((asked) =>
    asked.user[0].startsWith("Review") ? "FAIL\nIt is dull." : diligent(asked),
  )
  const finalJudgment = { criterion: "It is thrilling.", role: "reviewer", modelClass: "balanced" }
  const { state } = await call("execute", request([task("a")], { finalJudgment }))
  expect(state.final).toMatchObject({
    status: "needs_attention",
    failure: expect.stringContaining("dull"),
    checks: [{ passed: true }],
  })

  write("stray.txt", "x")
  await expect(resume("approve_final_judgment")).rejects.toThrow("have not all passed")
  rmSync(join(cwd, "stray.txt"))
  expect((await resume("approve_final_judgment")).state).toMatchObject({ accepted: true, manualInterventions: 1 })
  await expect(resume("finalize")).rejects.toThrow("accepted already")
})

test("a forbidden commit stops the request with no correction, and cannot be verified away", async () => {
  const commit = "echo right > a.txt; git add -A; git -c user.name=t -c user.email=t@example.com commit -m t"
  const { call, resume } = await setUp(({ toolResults }) =>
    toolResults.length > 0 ? "Done." : { tool: "bash", args: { command: commit } },
  )
  const { state } = await call("execute", request([task("a")]))
  expect(state.tasks).toMatchObject([{ attempts: 1, failure: expect.stringContaining("HEAD moved") }])
  await expect(resume("verify", { taskId: "a" })).rejects.toThrow("allows no commits")
})
