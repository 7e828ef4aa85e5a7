import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import { held, library, reached, refusalOf, sh, statesOf } from "./testing/index.ts"

const say = (id, prompt, fields = {}) => ({ id, prompt, subagent_type: "say", ...fields })
const MODULES = {
  type: "object",
  required: ["modules"],
  properties: { modules: { type: "array", items: { type: "string" } } },
}

/** `say` replies with the first line of its prompt, and fails for one that `failing` holds. */
async function setUp(agents = {}) {
  const place = library()
  const prompts = []
  const failing = new Set()
  const echo = ({ prompt }) => {
    prompts.push(prompt)
    if (failing.has(prompt)) throw new Error("it broke")
    return prompt.split("\n")[0]
  }
  const engine = await place.engine({ agents: { say: echo, ...agents } })
  const run = async (nodes) => (await engine.start({ key: "k", nodes })).done()
  const after = async (control) => (await control, engine.wait({ runId: "k" }))
  return { ...place, engine, run, after, prompts, failing }
}

test("scenario 26: an array arrives as JSON, and a missing field is an error and never an empty string", async () => {
  const { run } = await setUp()
  const { nodes } = await run([
    say("a", 'Here it is: {"list": [1, "two"], "name": "x"}'),
    say("b", "{{nodes.a.output.list}} {{ nodes.a.output.name }} {{nodes.a.output.list[1]}} {{other}} {braces}", {
      dependsOn: ["a"],
    }),
    say("c", "{{nodes.a.output.lists}}", { dependsOn: ["b"] }),
  ])
  expect(nodes.b.output).toBe('[1,"two"] x two {{other}} {braces}')
  expect(nodes.c.error).toMatchObject({
    code: "invalid_data",
    message: expect.stringContaining('no "lists", only "list", "name"'),
  })
})

test("a value is expanded once, and stays one word of a command", async () => {
  const hostile = "{{nodes.a.output}} $(touch pwned); 'x' $&"
  const { run, read } = await setUp({ source: () => hostile })
  const { nodes } = await run([
    { id: "a", prompt: "Go.", subagent_type: "source" },
    { id: "b", dependsOn: ["a"], run: "printf [%s] {{ nodes.a.output }}" },
    { id: "c", dependsOn: ["a"], run: ["sh", "-c", 'printf %s "$1"', "sh", "{{nodes.a.output}}"] },
  ])
  expect([nodes.b.output, nodes.c.output, read("pwned")]).toEqual([`[${hostile}]`, hostile, ""])
})

test.each([
  [say("b", "{{nodes.a.output}}"), "not an ancestor"],
  [say("b", "{{nodes.b.output}}"), "not an ancestor"],
  [say("b", "{{nodes.aa.output}}", { dependsOn: ["a"] }), 'Did you mean "a"'],
  [say("b", "{{item}}"), 'needs "forEach"'],
  [say("b", "x", { forEach: "nodes.a.output" }), "not an ancestor"],
  [say("b", "x", { forEach: "a, b" }), "must be a list"],
  [{ id: "b", forEach: [1], run: ["env", "bash", "-ec", "echo {{item}}"] }, "shell's script"],
  [say("b", "x", { output: { type: "objcet" } }), "must be one of"],
  [say("b", "x", { output: { properties: { a: { requierd: [] } } } }), "requierd"],
  [{ id: "b", approval: "Go?", checks: ["true"] }, 'cannot have "checks"'],
])("a faulty use of data is a compile error: %j", async (node, cause) => {
  const { engine } = await setUp()
  expect((await refusalOf(engine.validate({ key: "k", nodes: [say("a", "x"), node] }))).message).toContain(cause)
})

test("DAG_INPUTS holds each direct dependency's output byte for byte, and no other", async () => {
  const { run } = await setUp({ reader: ({ inputs }) => readFileSync(join(inputs, "text.txt"), "utf8") })
  const { nodes } = await run([
    sh("far", "echo far"),
    sh("binary", "head -c 100000 /dev/urandom | tee binary", "far"),
    sh("text", "printf 'é\\n\\n'"),
    sh(
      "reader",
      'cmp binary "$DAG_INPUTS/binary.txt" && echo more >> "$DAG_INPUTS/binary.txt" && ls "$DAG_INPUTS"',
      "binary",
      "text",
    ),
    sh("second", 'cmp binary "$DAG_INPUTS/binary.txt"', "binary", "reader"),
    { id: "function", dependsOn: ["text"], prompt: "Read.", subagent_type: "reader" },
  ])
  expect([nodes.reader.output, nodes.second.state, nodes.function.output]).toEqual([
    "binary.txt\ntext.txt\n",
    "completed",
    "é\n\n",
  ])
})

test("a reply that does not fit its schema is corrected, and JSON amid long prose or in a fence fits", async () => {
  const prompts = []
  const replies = [
    '{"modules": [1]}',
    `${"I looked [here] and there. ".repeat(1000)}\n\`\`\`json\n{"modules": ["a"]}\n\`\`\`\nDone.`,
  ]
  const { run } = await setUp({ survey: ({ prompt, attempt }) => (prompts.push(prompt), replies[attempt - 1]) })
  const { nodes } = await run([
    { id: "a", prompt: "List.", subagent_type: "survey", output: MODULES },
    say("b", "{{nodes.a.output.modules}}", { dependsOn: ["a"] }),
    say("never", "no JSON here", { output: MODULES }),
  ])
  expect(nodes.b.output).toBe('["a"]')
  for (const part of ['"required":["modules"]', "#/modules/0", replies[0]]) expect(prompts[1]).toContain(part)
  expect(nodes.never.error.code).toBe("invalid_output")
})

test("a fan-out runs a child for each item, and gathers their outputs in order", async () => {
  const { run } = await setUp()
  const { status, nodes, snapshot } = await run([
    say("survey", '{"modules": ["x", "y"], "none": []}'),
    say("port", '{"ported": "{{item}}"}', {
      dependsOn: ["survey"],
      forEach: "nodes.survey.output.modules",
      output: { type: "object" },
    }),
    say("empty", "{{item}}", { dependsOn: ["survey"], forEach: "nodes.survey.output.none" }),
    {
      id: "long",
      forEach: [{ n: 2 }, { n: 20_000 }],
      run: ["sh", "-c", 'printf %s "$DAG_ITEM"; yes é | head -n "$1"', "sh", "{{item.n}}"],
    },
    say("last", "{{nodes.port.output.1.ported}}", { dependsOn: ["port", "empty"] }),
  ])
  expect([status, nodes.port.output, nodes.empty.output, nodes.last.output]).toEqual([
    "completed",
    '[{"ported":"x"},{"ported":"y"}]',
    "[]",
    "y",
  ])
  expect(JSON.parse(nodes.long.output)).toEqual(['{"n":2}é\né\n', `{"n":20000}${"é\n".repeat(20_000)}`])
  expect(snapshot.nodes.map(({ id }) => id).slice(0, 4)).toEqual(["survey", "port", "port[0]", "port[1]"])
  expect(snapshot.counts).toMatchObject({ total: 9, completed: 9 })
})

test.each([[[]], [["port"]], [["port[1]"]]])("a retry of %j runs only the item that failed", async (nodeIds) => {
  const { engine, run, after, prompts, failing } = await setUp()
  failing.add("y")
  const failed = await run([
    say("port", "{{item}}", { forEach: ["x", "y", "z"] }),
    say("last", "end", { dependsOn: ["port"] }),
  ])
  expect(statesOf(failed.snapshot)).toMatchObject({
    port: "failed",
    "port[1]": "failed",
    "port[2]": "completed",
    last: "skipped",
  })
  failing.clear()
  expect((await after(engine.retry({ runId: "k", nodeIds }))).nodes.port.output).toBe('["x","y","z"]')
  expect(prompts).toEqual(["x", "y", "z", "y", "end"])
})

test("when a list is made again, a child keeps its result unless its item or its template has changed", async () => {
  const { engine, run, after, prompts } = await setUp()
  const plan = (list, prompt) => [
    say("survey", list),
    say("port", prompt, { dependsOn: ["survey"], forEach: "nodes.survey.output" }),
  ]
  await run(plan('["x","y"]', "{{item}}"))
  const tried = await engine.amend({
    runId: "k",
    definition: { key: "k", nodes: plan("[]", "{{item}}") },
    dryRun: true,
  })
  expect(tried.reruns).toMatchObject([
    { nodeId: "survey" },
    { nodeId: "port[0]", ifChanged: true },
    { nodeId: "port[1]" },
  ])
  const amend = (...parts) => after(engine.amend({ runId: "k", definition: { key: "k", nodes: plan(...parts) } }))
  expect((await amend('["w","y","x"]', "{{item}}")).nodes.port.output).toBe('["w","y","x"]')
  expect((await amend('["w","y","x"]', "{{item}}!")).snapshot.counts.total).toBe(5)
  expect(prompts.filter((prompt) => !prompt.startsWith("["))).toEqual(["x", "y", "w", "w!", "y!", "x!"])
  expect(await engine.audit({ runId: "k" })).toMatchObject({ ok: true })
})

test("a list from an output that is too long, or is no list, starts nothing", async () => {
  const { run, prompts } = await setUp()
  const over = (id, forEach, fields = {}) => say(id, "{{item}}", { dependsOn: ["a"], forEach, ...fields })
  const many = JSON.stringify({ many: Array.from({ length: 101 }, (_, index) => index), two: [1, 2] })
  const { nodes } = await run([
    say("a", many),
    over("b", "nodes.a.output.many"),
    over("c", "nodes.a.output.two", { maxItems: 1 }),
    over("d", "nodes.a.output"),
  ])
  expect([nodes.b, nodes.c, nodes.d].map(({ error }) => error.message)).toEqual([
    expect.stringContaining("allows 100"),
    expect.stringContaining("allows 1"),
    expect.stringContaining("not a list"),
  ])
  expect(prompts).toHaveLength(1)
})

test("an approval holds only its own dependents, takes no slot, and pauses the run once nothing else can go on", async () => {
  const { engine, called, after } = await setUp()
  const nodes = [
    { id: "ask", approval: "Ship?" },
    held("other"),
    say("ship", "{{nodes.ask.output}}", { dependsOn: ["ask"] }),
  ]
  const run = await engine.start({ key: "k", concurrency: 1, nodes })
  expect(statesOf(await reached(engine, run, "other", "running"))).toEqual({
    ask: "blocked",
    other: "running",
    ship: "pending",
  })
  ;(await called("other")).finish()
  expect((await run.done()).snapshot).toMatchObject({ status: "paused", pause: { reason: "approval" } })

  const rejected = await after(engine.reject({ runId: "k", nodeId: "ask", note: "Not today." }))
  expect(rejected).toMatchObject({
    status: "failed",
    nodes: { ask: { error: { message: "Not today." } }, ship: { state: "skipped" } },
  })
  expect((await after(engine.retry({ runId: "k" }))).snapshot.pause.reason).toBe("approval")
  expect(await refusalOf(engine.approve({ runId: "k", nodeId: "other" }))).toMatchObject({ code: "invalid_arguments" })
  expect(await after(engine.approve({ runId: "k", note: "Go." }))).toMatchObject({
    status: "completed",
    nodes: { ship: { output: "Go." } },
  })
})

test("a schema in a YAML or JSON file keeps its numbers and nulls", async () => {
  const { engine, write } = await setUp()
  const schema =
    '{"type": "object", "properties": {"a": {"minimum": 1.0}, "b": {"const": null}, "c": {"enum": [null, 1.50]}}}'
  const plan = `{"key": "k", "nodes": [{"id": "a", "run": "true", "output": ${schema}, "label": 1.10}]}`
  const { definitionFingerprint } = await engine.validate({
    key: "k",
    nodes: [{ id: "a", run: "true", output: JSON.parse(schema), label: "1.10" }],
  })
  for (const file of ["plan.yaml", "plan.json"])
    expect(await engine.validate(write(file, plan))).toMatchObject({ definitionFingerprint })
})

test("a child runs again if an output that its template names has changed, though its item has not", async () => {
  const { engine, run, after, prompts } = await setUp()
  const plan = (spec) => [
    say("spec", spec),
    say("port", "{{item}} in {{nodes.spec.output.style}}", { dependsOn: ["spec"], forEach: ["x"] }),
  ]
  const amend = (spec) => after(engine.amend({ runId: "k", definition: { key: "k", nodes: plan(spec) } }))
  await run(plan('{"style": "old"}'))
  await amend('{"style": "old", "more": 1}')
  expect((await amend('{"style": "new"}')).nodes.port.output).toBe('["x in new"]')
  expect(prompts.filter((prompt) => prompt.startsWith("x"))).toEqual(["x in old", "x in new"])
})
