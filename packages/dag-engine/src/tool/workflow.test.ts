import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { held, library, sh, until } from "../testing/index.ts"
import { ACTIONS } from "./declaration.ts"
import { forgive } from "./forgive.ts"
import { outcomeBrief, workflow } from "./index.ts"

async function tool() {
  const place = library()
  const engine = await place.engine({ sessionId: "one" })
  const call = (args, signal?) => workflow(async () => engine, args, { isWoken: true, signal })
  const details = async (args) => (await call(args)).details
  const start = async (...nodes) => (await details({ action: "start", definition: { key: "k", nodes } })).run_id
  const settled = () => call({ action: "wait", run_id: "k", detach: false })
  return { ...place, engine, call, details, start, settled }
}

test("each of omo's actions gives exactly its details", async () => {
  const { details, called, settled } = await tool()
  const snapshot = expect.objectContaining({ runKey: "k" })
  const definition = { key: "k", name: "K", nodes: [held("a"), held("b", "a")] }
  const started = await details({ action: "start", definition })
  const { run_id } = started
  expect(started).toStrictEqual({ kind: "started", run_id, reused: false, snapshot })
  expect(await details({ action: "start", definition })).toStrictEqual({ ...started, reused: true, snapshot })
  for (const [action, kind] of Object.entries({ attach: "attached", snapshot: "snapshot", wait: "detached" }))
    expect(await details({ action, run_id })).toStrictEqual({ kind, run_id, snapshot })

  ;(await called("a")).fail()
  await settled()
  const result = expect.objectContaining({ status: "failed" })
  expect(await details({ action: "wait", run_id })).toStrictEqual({ kind: "waited", run_id, result })
  const retried = await details({ action: "retry", run_id, node_id: "a", prompt: "Try harder." })
  expect(retried).toStrictEqual({ kind: "retried", run_id, node_ids: ["a"], snapshot })
  expect((await called("a", 2)).prompt).toContain("Try harder.")
  definition.nodes = [{ ...held("a"), prompt: "Try harder." }, held("c", "a")]
  expect(await details({ action: "amend", run_id, definition })).toStrictEqual({ kind: "amended", run_id, snapshot })
  const cancelled = await details({ action: "cancel", run_id, reason: "Enough." })
  expect(cancelled).toStrictEqual({ kind: "cancelled", run_id, snapshot })
  expect(cancelled.snapshot.nodes.map(({ id, state }) => `${id} ${state}`)).toEqual(["a cancelled", "c cancelled"])
})

test("a message revives a real agent, and the details say how it was delivered", async () => {
  const place = library()
  await place.pi(({ user }) => (user.length === 1 ? { error: { message: "no" }, status: 400 } : "Fixed."))
  const engine = await place.engine()
  const run = await engine.start({ key: "k", nodes: [{ id: "a", prompt: "Go.", subagent_type: "pi" }] })
  await run.done()
  const args = { action: "send", run_id: "k", node_id: "a", message: "Again." }
  const { details, text } = await workflow(async () => engine, args, { isWoken: false })
  expect(details).toStrictEqual({
    kind: "sent",
    run_id: run.runId,
    node_id: "a",
    task_id: expect.any(String),
    delivery: "revive",
  })
  expect(text).toContain('action "wait"')
  expect((await engine.wait({ runId: "k" })).nodes.a.output).toBe("Fixed.")
})

test("a refusal is returned in omo's shape, and names the tool's actions", async () => {
  const { call, details, start } = await tool()
  const nodes = [{ ...held("a"), category: "quick" }, held("b", "nowhere")]
  expect(await details({ action: "start", definition: { key: "k", nodes } })).toStrictEqual({
    kind: "error",
    error: {
      code: "invalid_definition",
      message: expect.stringContaining("2 errors"),
      nodes: [{ node_id: "a", code: "both_targets", message: expect.any(String) }],
      errors: ["both_targets", "unknown_dependency"].map((code) => expect.objectContaining({ code })),
      diagnostics: [],
      node_ids: [],
    },
  })

  const run_id = await start(held("a"))
  const refusals = [
    [{ action: "approve", run_id }, "invalid_arguments", ACTIONS.join(", ")],
    [{}, "invalid_arguments", '"action" is missing'],
    [{ action: "snapshot", runId: run_id }, "invalid_arguments", 'Did you mean "run_id"?'],
    [{ action: "send", run_id, node_id: "a" }, "invalid_arguments", 'needs "message"'],
    [{ action: "retry", run_id, node_id: "a", node_ids: ["a"] }, "invalid_arguments", "not both"],
    [{ action: "start", definition: '{"key": ' }, "invalid_arguments", "not valid JSON"],
    [{ action: "start", definition: { key: "k", nodes: [held("z")] } }, "definition_conflict", 'action "amend"'],
    [{ action: "snapshot", run_id: "nothing" }, "run_not_found", 'Action "list"'],
    [{ action: "evidence", run_id, node_id: "z" }, "node_not_found", 'Action "snapshot"'],
    [{ action: "retry", run_id, node_id: "a" }, "node_not_retryable", 'action "send"'],
    [{ action: "amend", run_id, definition: { nodes: [held("z")] } }, "amend_running_node", 'action "cancel"'],
  ]
  for (const [args, code, hint] of refusals) {
    const answer = await call(args)
    expect([answer.details.error.code, answer.text]).toEqual([code, expect.stringContaining(hint)])
    expect(answer.text).not.toMatch(/\bdag [a-z]|--[a-z]/)
  }
})

test("blanks are absent and JSON text is decoded, but what has a meaning is left alone", () => {
  const node = {
    id: "a",
    prompt: '["x"]',
    run: [],
    model: "",
    dependsOn: [""],
    writes: [],
    judgment: { criterion: "" },
  }
  const definition = { key: "k", goal: null, nodes: JSON.stringify([node, { id: "b", run: ["printf", ""] }]) }
  const sent = { action: " Retry ", node_id: "", node_ids: '["a", 1]', detach: "false", message: "7", definition }
  expect(forgive(JSON.stringify(sent))).toStrictEqual({
    action: "retry",
    node_ids: ["a", "1"],
    detach: false,
    message: "7",
    definition: {
      key: "k",
      nodes: [
        { id: "a", prompt: '["x"]', dependsOn: [], writes: [] },
        { id: "b", run: ["printf", ""] },
      ],
    },
  })
})

test("whatever a model sends, the answer is never a crash", async () => {
  const { details, start, settled } = await tool()
  await start(sh("a", "true"))
  await settled()
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom("", "k", "a"))
  const fields = Object.fromEntries(["definition", "node_id", "node_ids", "offset"].map((name) => [name, junk]))
  const calls = fc.record(
    { action: fc.constantFrom(...ACTIONS), run_id: fc.constant("k"), ...fields },
    { requiredKeys: ["action", "run_id"] },
  )
  await fc.assert(
    fc.asyncProperty(calls, async (args) => (await details(args)).error?.code !== "internal_error"),
    { seed: 27, numRuns: 300 },
  )
})

test("the text is bounded however large the run, and a long output comes whole in pages", async () => {
  const place = library()
  const long = "é€😀".repeat(5000)
  const wordy = ({ nodeId }) => (nodeId === "n0" ? long : Promise.reject(new Error(long)))
  const engine = await place.engine({ agents: { wordy } })
  const nodes = Array.from({ length: 300 }, (_, index) => ({ ...held(`n${index}`), subagent_type: "wordy" }))
  await (await engine.start({ key: "k", nodes })).done()
  const call = (args) => workflow(async () => engine, { run_id: "k", ...args }, { isWoken: true })
  const { text } = await call({ action: "wait" })
  expect(text.length).toBeLessThan(5000)
  expect(text).toMatch(/299 failed[^]*290 other nodes[^]*"retry"/)

  const pages = []
  for (let offset = 0; offset !== undefined; offset = pages.at(-1).next_offset)
    pages.push((await call({ action: "output", node_id: "n0", offset })).details)
  expect(pages).toHaveLength(3)
  expect(pages.map(({ output }) => output).join("")).toBe(long)
})

test("a model reads a check's evidence, and has its own repair verified and finalized", async () => {
  const { call, details, settled, cwd, write } = await tool()
  await Bun.$`git init -q && git -c user.name=t -c user.email=t@localhost commit -q --allow-empty -m start`.cwd(cwd)
  const nodes = [{ ...sh("a", "true"), checks: ["ls first"] }]
  await details({ action: "start", definition: { key: "k", nodes, finalChecks: ["ls last"] } })
  await settled()
  expect((await call({ action: "evidence", run_id: "k", node_id: "a" })).text).toMatch(
    /failed check.*ls first[^]*Its stderr/,
  )
  write("first", "")
  expect((await details({ action: "verify", run_id: "k", node_id: "a" })).kind).toBe("verifying")
  expect((await settled()).text).toContain('"finalize"')
  expect((await call({ action: "evidence", run_id: "k" })).text).toMatch(/failed check.*ls last/)
  write("last", "")
  await details({ action: "finalize", run_id: "k" })
  expect((await settled()).text).toContain("completed and accepted")
})

test("why traces a skipped node to the check that failed, and names only the tool's own actions", async () => {
  const { call, start, settled, cwd } = await tool()
  await Bun.$`git init -q && git -c user.name=t -c user.email=t@localhost commit -q --allow-empty -m start`.cwd(cwd)
  const checks = [["sh", "-c", "echo expected $((1 + 2)); false"]]
  const run_id = await start({ ...sh("a", "true"), checks }, sh("b", "true", "a"), sh("c", "true", "b"))
  expect((await settled()).text).toContain('Action "why"')
  const { text, details } = await call({ action: "why", run_id, node_id: "c" })
  expect(text).toMatch(/^– c was skipped.*\n {2}– b was skipped.*\n {4}✗ a failed.*\n {6}│ expected 3\n[^]*"retry"/)
  expect(text).toContain('"verify"')
  expect(text).not.toMatch(/\bdag [a-z]|"why"/)
  expect(details).toMatchObject({ kind: "explained", run_id, node_id: "c", state: "skipped", more_causes: 0 })
  expect(details.causes.map(({ nodeId }) => nodeId)).toEqual(["c", "b", "a"])
  expect((await call({ action: "why", run_id, node_id: "z" })).details.error.code).toBe("node_not_found")
})

test("a run that pauses for an approval is told with its failures too", async () => {
  const { engine, start } = await tool()
  await start(sh("a", "echo first >&2; false"), sh("b", "echo second >&2; false"), { id: "gate", approval: "Ship it?" })
  const { snapshot } = await engine.wait({ runId: "k" })
  expect(outcomeBrief(snapshot, true)).not.toContain('"verify"')
  expect(outcomeBrief(snapshot, true)).toMatch(
    /"a" failed.*first\n.*"b" failed.*second\n.*Ship it\?\n.*"retry".*\nOnly the/,
  )
})

test("aborting a blocking wait leaves the run going, and tells no outcome", async () => {
  const { call, start } = await tool()
  await start(held("a"))
  const answer = await call({ action: "wait", run_id: "k", detach: false }, AbortSignal.abort())
  expect(answer).toMatchObject({ details: { kind: "detached", snapshot: { status: "running" } }, shown: undefined })
})

test("a model cannot raise a budget", async () => {
  const { call, details, engine } = await tool()
  const plan = (time) => ({ key: "k", budget: { time }, nodes: [held("a")] })
  await details({ action: "start", definition: plan("20ms") })
  await until(async () => (await engine.wait({ runId: "k" })).snapshot.pause?.reason === "budget")
  await call({ action: "amend", run_id: "k", definition: plan("1h") })
  await call({ action: "start", definition: plan("1h") })
  expect((await call({ action: "resume", run_id: "k" })).text).toEndWith(
    "Only the person can raise a budget. Tell them.",
  )
  expect((await engine.snapshot({ runId: "k" })).budget.timeMs).toBe(20)
})

test("a blank list or schema is absent, and either may come as JSON text", async () => {
  const { start, settled } = await tool()
  await start(
    { ...sh("plain", "echo done"), forEach: [], output: {} },
    { id: "each", run: ["echo", "[{{item}}]"], forEach: '["1"]', output: '{"type":"array"}' },
    { id: "none", run: ["echo", "{{item}}"], forEach: [] },
  )
  const { nodes } = (await settled()).details.result
  expect([nodes.plain.output, nodes.each.output, nodes.none.output]).toEqual(["done\n", "[[1]]", "[]"])
})

test("a model cannot amend its way past an approval, and is told what the person is asked", async () => {
  const { start, settled, details } = await tool()
  const gate = { id: "gate", approval: "Ship it?" }
  await start(gate, sh("ship", "true", "gate"))
  expect((await settled()).text).toContain("Ship it?")
  const amend = (...nodes) => details({ action: "amend", run_id: "k", definition: { key: "k", nodes } })
  for (const nodes of [
    [sh("ship", "true")],
    [gate, sh("ship", "true")],
    [sh("gate", "true"), sh("ship", "true", "gate")],
  ])
    expect(await amend(...nodes)).toMatchObject({ kind: "error", error: { code: "invalid_amendment" } })
  expect(await amend(gate, sh("ship", "echo other", "gate"))).toMatchObject({ kind: "amended" })
})
