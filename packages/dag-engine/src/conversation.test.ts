import { expect, spyOn, test } from "bun:test"
import * as os from "node:os"
import { hasRuns } from "./light.ts"
import { held, library, sh, until } from "./testing/index.ts"

test("a follower gets each event once and in order, and the activity, whichever engine owns the run", async () => {
  const place = library()
  const [owner, follower] = [await place.engine({ sessionId: "one" }), await place.engine({ sessionId: "one" })]
  const run = await owner.start({ key: "k", nodes: [held("a")] })
  const first = await place.called("a")
  const { lastSeq } = await owner.snapshot({ runId: "k" })
  const [seqs, activities, rests, faults] = [[], [], [], []]
  const stop = new AbortController()
  place.defer(() => stop.abort())
  await follower.follow({
    signal: stop.signal,
    onEvents: (events) => seqs.push(...events.map(({ seq }) => seq)),
    onActivity: ({ activity }) => activities.push(activity),
    onRest: (runId) => rests.push(runId),
    onFault: (fault) => faults.push(fault),
  })
  await until(() => (first.activity("elsewhere"), activities.includes("elsewhere")))
  first.fail()
  await until(() => rests.includes(run.runId))

  await follower.retry({ runId: "k" })
  const second = await place.called("a", 2)
  await until(() => (second.activity("here"), activities.includes("here")))
  second.finish()
  const { snapshot } = await follower.wait({ runId: "k" })
  await until(() => seqs.at(-1) === snapshot.lastSeq)
  expect(seqs).toEqual(Array.from({ length: snapshot.lastSeq - lastSeq }, (_, index) => lastSeq + 1 + index))
  expect(faults).toEqual([])
})

test("a conversation has runs from its first start until they are pruned", async () => {
  const place = library()
  const engine = await place.engine({ sessionId: "one" })
  const have = () => ["one", "two"].filter((sessionId) => hasRuns({ cwd: place.cwd, sessionId }))
  expect(have()).toEqual([])
  await (await engine.start({ key: "k", nodes: [sh("a", "true")] })).done()
  expect(have()).toEqual(["one"])
  await until(async () => (await engine.gc({ olderThan: "1ms" })).removed.length > 0)
  expect(have()).toEqual([])
})

test("the switch that makes a compiled host run the keeper does not reach its agents", async () => {
  const engine = await library().engine()
  const run = await engine.start({ key: "k", nodes: [sh("a", 'printf %s "${BUN_BE_BUN-unset}"')] })
  expect((await run.done()).nodes.a.output).toBe("unset")
})

test("in a host, omo.json gives settings and categories, beneath the files of omo-dag's own", async () => {
  const place = library()
  // Bun reads HOME only once, at its start.
  const homedir = spyOn(os, "homedir").mockReturnValue(place.env.HOME)
  place.defer(() => homedir.mockRestore())
  const dag = { heartbeat_ms: 5, retention_days: 3, max_nodes_per_run: "many", of_omo_alone: 1 }
  const quick = { model: "user/model", tools: { write: false, grep: true } }
  place.write(
    `${place.env.HOME}/.omo/omo.jsonc`,
    `// Mine.\n${JSON.stringify({ task: { dag }, categories: { quick } })}`,
  )
  place.write(".omo/omo.json", { categories: { quick: { model: "project/model" }, deep: { disable: true } } })
  place.write(".omo/dag.yaml", "retention_days: 9\nagents: { own: { driver: pi, command: sh } }")
  const warnings = []
  const pi = { command: "sh", args: ["cli.js"] }
  const host = { trustsProject: true, pi, model: () => "parent/model", onWarning: (text) => warnings.push(text) }
  const engine = await place.engine({ host })
  expect(engine.settings).toMatchObject({ heartbeat_ms: 5, retention_days: 9, max_nodes_per_run: 10_000 })
  expect(warnings).toEqual([expect.stringContaining('"task.dag.max_nodes_per_run" is not valid')])

  const planFor = (...targets) => ({ key: "k", nodes: targets.map((target, id) => ({ id, prompt: "Go.", ...target })) })
  await expect(engine.rehearse(planFor({ category: "deep" }))).rejects.toThrow('"deep" is disabled')
  const run = await engine.start(planFor({ category: "quick" }, { subagent_type: "scout" }, { subagent_type: "own" }))
  await run.done()
  const { agents } = JSON.parse(place.read(place.journal(run.runId)).split("\n")[0]).events[0].spec
  expect(Object.values(agents).map(({ model, args, tools }) => ({ model, args, tools }))).toEqual([
    { model: "project/model", args: ["cli.js"], tools: ["read", "bash", "edit", "grep"] },
    { model: "parent/model", args: ["cli.js"], tools: ["read", "grep", "find", "ls"] },
    { args: [] },
  ])

  const wary = await place.engine({ host: { ...host, trustsProject: false } })
  expect(wary.settings.retention_days).toBe(3)
  expect((await place.engine()).settings.heartbeat_ms).toBe(15_000)
})

test("the default execution mode of omo.json yields to an agent's own", async () => {
  const place = library()
  place.write(".omo/omo.json", { task: { default_execution_mode: "in-process" } })
  const engine = await place.engine({ host: { trustsProject: true, pi: { command: "false", args: [] }, model() {} } })
  const nodes = [{ id: "a", prompt: "Go.", subagent_type: "scout" }]
  await expect(engine.start({ key: "k", nodes })).rejects.toThrow("executionMode: in-process")
  const run = await engine.start({ key: "k", nodes, agents: { scout: { executionMode: "process" } } })
  expect((await run.done()).nodes.a.error.message).toContain("Pi exited")
})
