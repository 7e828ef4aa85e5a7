import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { DEFAULT_SETTINGS } from "../settings.ts"
import { compileText } from "../testing/plans.ts"
import { parseDocument } from "./document.ts"

const withField = (line: string) => `defaults: { subagent_type: pi }\nnodes:\n  - id: a\n    ${line}\n`
const nodesOf = async (text: string, format?: "json") => {
  const { plan, problems } = await compileText(text, format)
  expect(problems).toEqual([])
  return plan.nodes
}

test("scalars are taken as typed", async () => {
  const ids = ["1", "1.0", "1.10", "007", "0x10", "1e3", "true", "True", "no", "null", "~", "__proto__", "constructor"]
  const nodes = await nodesOf(`nodes:\n${ids.map((id) => `  - { id: ${id}, run: [tag, ${id}] }\n`).join("")}`)
  expect(nodes.map(({ id, run }) => [id, run!.args[0]])).toEqual(ids.map((id) => [id, id]))
  expect(await nodesOf(withField("run: true"))).toMatchObject([{ run: { command: "true" } }])
  expect(await nodesOf('{"nodes": [{"id": 1.10, "run": "x"}, // note\n]}', "json")).toMatchObject([{ id: "1.10" }])
})

test("CRLF gives the same prompts and the same lines", async () => {
  const text = withField("prompt: |\n      経路\n      مسار\n    retires: 1")
  expect(await compileText(text.replaceAll("\n", "\r\n"))).toEqual(await compileText(text))
})

test("hundreds of aliases and merge keys work, and a node's own fields win", async () => {
  const rest = Array.from({ length: 500 }, (_, index) => `  - { id: n${index}, <<: [*base], retries: 2 }\n`)
  const nodes = await nodesOf(`nodes:\n  - &base { id: a, run: x, retries: 1 }\n${rest.join("")}`)
  expect(nodes.at(-1)).toMatchObject({ id: "n499", run: { command: "x" }, retries: 2 })
})

test.each([
  ["prompt: Fix this: now", "in quotes"],
  ["prompt: {{item}}", "in quotes"],
  ["prompt: [WIP] Fix it", "in quotes"],
  ["prompt: *all", "in quotes"],
  ["prompt: !important fix", "in quotes"],
  ['prompt: "Open C:\\Users"', "single quotes"],
  ["prompt: Fix issue #12 first", '"#12 first"'],
  ["prompt: #12 is broken", '"#12 is broken"'],
  ["run: git commit -m 'Close #12'", `"#12'"`],
  ["id: b", "given twice"],
])("the line %j is refused there, with the cure", async (line, cure) => {
  const { problems } = await compileText(withField(line))
  expect(problems).toMatchObject([{ code: "syntax_error", line: 4, message: expect.stringContaining(cure) }])
})

test.each([
  ["prompt: Fix it # a note", "Fix it"],
  ["prompt: 'Fix #12' #note", "Fix #12"],
  ["prompt: Port C# code\n    #retries: 1", "Port C# code"],
])("the comment in %j is only a comment", async (line, prompt) => {
  expect(await nodesOf(withField(line))).toMatchObject([{ prompt }])
})

test.each([
  ["nodes:\n\t- id: a", "Tabs"],
  ["nodes:\n  - id: a\n   run: x", "indentation"],
  ["nodes:\n  - id:a\n    run: x", 'a space after ":"'],
  ["a: 1\n---\nb: 2", "second YAML document"],
  ["a: &a [*a]", "No anchor"],
  ["key:\u00a0k\nnodes: []", "no-break space"],
  ["```yaml\nnodes: []\n```", "Markdown fence"],
  ["nodes:\n  - id: a\n    run：x", "full-width"],
  ["nodes:\n  - id: a\n    run: x\n    \u3000retries: 1", "full-width"],
  ["nodes:\n  – id: a\n    run: x", 'plain "-"'],
  ["<<<<<<< HEAD\nnodes: []", "merge conflict"],
  ["nodes: [{ id: 한, run: x }, { id: b, run: x, dependsOn: \u1112\u1161\u11ab }]", "Unicode"],
  ["nodes: [{ id: é, run: x }, { id: b, run: [x, '{{nodes.e\u0301.output}}'] }]", "Unicode"],
])("%j is refused with its cause", async (text, cause) => {
  expect((await compileText(text)).problems).toMatchObject([{ message: expect.stringContaining(cause) }])
})

test.each(["yaml", "json"] as const)(
  "%s in UTF-16 with no byte-order mark is refused with its cause",
  async (format) => {
    const { problems } = await compileText(Buffer.from('{"nodes": []}', "utf16le").toString(), format)
    expect(problems).toMatchObject([{ message: expect.stringContaining("UTF-8") }])
  },
)

test.each(["yaml", "json"] as const)("the items of a list in %s keep every field", async (format) => {
  const items = '[{"note":null,"__proto__":{"deep":null}}]'
  const [node] = await nodesOf(`{"nodes": [{"id": "a", "run": "x", "label": null, "forEach": ${items}}]}`, format)
  expect(JSON.stringify(node.forEach)).toBe(items)
})

test("deep nesting and an explosion of aliases are refused", async () => {
  const doubling = Array.from({ length: 40 }, (_, index) => `a${index + 1}: &a${index + 1} [*a${index}, *a${index}]`)
  expect((await compileText(["a0: &a0 x", ...doubling].join("\n"))).problems[0]!.message).toContain("aliases expand")
  for (const format of ["yaml", "json"] as const) {
    expect((await compileText("[".repeat(100_000), format)).problems[0]!.message).toContain("nested more than")
  }
})

test.each([
  ["yaml", (count: number) => `nodes:\n${"  - id: a\n".repeat(count)}`],
  ["yaml", (count: number) => `{ "nodes": [${"{},".repeat(count)}] }`],
  ["json", (count: number) => `{ "nodes": [${"{},".repeat(count)}] }`],
] as const)("reading %s stops once there are too many nodes", async (format, textOf) => {
  expect((await parseDocument(textOf(3), format, "plan", 3)).fault).toBeUndefined()
  const { problems } = await compileText(textOf(9), format, {
    ...DEFAULT_SETTINGS,
    max_nodes_per_run: 3,
  })
  expect(problems).toMatchObject([
    { code: "node_count_exceeded", message: expect.stringContaining("max_nodes_per_run") },
  ])
})

test("any JSON reads the same in both formats", async () => {
  const value = fc.letrec((tie) => ({
    any: fc.oneof(fc.string({ unit: "grapheme" }), fc.integer(), fc.array(tie("any"), { maxLength: 3 }), tie("map")),
    map: fc.dictionary(fc.stringMatching(/^\w*$/), tie("any"), { maxKeys: 3, noNullPrototype: true }),
  })).map
  for (const expected of await fc.sample(value, { seed: 1, numRuns: 100 })) {
    for (const format of ["yaml", "json"] as const) {
      expect((await parseDocument(JSON.stringify(expected), format, "plan")).value).toEqual(expected)
    }
  }
})

test.each([
  [
    "yaml",
    "defaults: &d { category: c }\nnodes:\n  - id: a\n    <<: *d\n    prompt: |\n      x\n  - { id: b, run: [x] }\n",
  ],
  ["json", '{"agents": {"x": {"env": {"A": 1}}}, "nodes": [{"id": "a", "run": {"command": "x"}, "dependsOn": []}]}'],
] as const)("damaged %s gives a plan or placed problems, never a throw", async (format, clean) => {
  const scrap = fc.constantFrom(
    ..."{}[]:,-?&*!|>#'\"%\\\n\t\0 ".split(""),
    "",
    "<<: ",
    "*d",
    "null",
    "---\n",
    "? ",
    ": ",
  )
  const edits = fc.array(fc.tuple(fc.nat(clean.length), fc.nat(5), scrap), { minLength: 1, maxLength: 4 })
  for (const sample of await fc.sample(edits, { seed: 1, numRuns: 2000 })) {
    const text = sample.reduce((so: string, [at, cut, put]) => so.slice(0, at) + put + so.slice(at + cut), clean)
    const { plan, problems } = await compileText(text, format)
    expect(problems.length + plan.nodes.length).toBeGreaterThan(0)
    for (const { line } of problems) expect(line).toBeWithin(1, text.split("\n").length + 1)
  }
})

test.each(["yaml", "json"] as const)(
  "reading %s stops in a list that is longer than any plan needs",
  async (format) => {
    const { problems } = await compileText(`{"nodes": [{"dependsOn": [${"1,".repeat(100_002)}]}]}`, format)
    expect(problems).toMatchObject([{ message: expect.stringContaining("more than 100000 items") }])
  },
)

test("a bracket may close under its field's name, and tabs may part its items", async () => {
  expect(await nodesOf(withField("run:\t[a,\tb,\n    ]\n    label:\tx"))).toMatchObject([
    { run: { command: "a", args: ["b"] }, label: "x" },
  ])
})

test.each([
  ["writes: [“src/**”]", "curly quotes"],
  ["run: git commit -m “Fix it”", "curly quote"],
  ["run: npm\u00a0test", "no-break space"],
  ["\u200bprompt: Go.", "invisible character"],
  ["run: ! grep -q TODO notes", "as a tag"],
  ["prompt: \x1b[31mred", "control character"],
  ["run: x\n    writes: src\\lib\\**", 'with "/"'],
  [`run: x\n    writes: ${"a".repeat(70_000)}`, "1000 characters"],
  ['run: x\n    output: { items: { $ref: "#/$defs/row" } }', "#/$defs/row"],
  ['run: x\n    output: { patternProperties: { "(": {} } }', "regular expression"],
])("what would be misread or fail late is refused at once: case %#", async (line, cause) => {
  const { problems } = await compileText(withField(line))
  expect(problems.map(({ message }) => message).join()).toContain(cause)
})

test("an id with half a character is refused, since two such would share a file", async () => {
  const { problems } = await compileText('{"nodes": [{"id": "\\ud800", "run": "x"}]}', "json")
  expect(problems).toMatchObject([{ path: ["nodes", 0, "id"] }])
})

test("a plan may name its schema for editors", async () => {
  expect(await nodesOf('{"$schema": "plan.schema.json", "nodes": [{"id": "a", "run": "x"}]}', "json")).toHaveLength(1)
})

test('an agent or a variable may be named "output"', async () => {
  const { plan } = await compileText("agents: { output: { args: [1.10], model: } }\nnodes: [{ id: a, run: x }]")
  expect(plan.agents).toEqual({ output: { args: ["1.10"] } })
})

test.each([
  ["{'nodes': []}", 1, "straight double quotes"],
  ['{\r\n"a": 1\r\n"b": 2}', 3, '"," or "}"'],
  ['{\r"a": "C:\\Users"}', 2, "backslash"],
  ['{"a": 1, /* never closed', 1, "a field's name"],
  ['{"a": 1,\n "a": 2}', 2, "given twice"],
  ["{} {}", 1, "the end was expected"],
])("the JSON %j is refused on line %d", async (text, line, cause) => {
  expect((await compileText(text, "json")).problems).toMatchObject([{ line, message: expect.stringContaining(cause) }])
})

test.each([
  ["yaml", `[${"a,".repeat(1_300_000)}]`, "Write a plan this large as JSON"],
  ["json", `[${`[${"1,".repeat(99_999)}1],`.repeat(31)}]`, "more than 3000000 values"],
] as const)("reading %s stops at a limit on all of its values", async (format, text, cause) => {
  expect((await compileText(text, format)).problems).toMatchObject([{ message: expect.stringContaining(cause) }])
})

test("aliases cannot nest a value deeper than brackets may", async () => {
  const links = Array.from({ length: 40 }, (_, index) => `&a${index + 1} [[*a${index}]]`)
  const { problems } = await compileText(withField(`run: x\n    forEach: [&a0 x, ${links.join(", ")}]`))
  expect(problems).toMatchObject([{ message: expect.stringContaining("nested more than") }])
})

test("of thousands of unknown fields in one mapping, the first are named and the rest counted", async () => {
  const fields = Array.from({ length: 5000 }, (_, index) => `k${index}: 1`)
  const { problems } = await compileText(`nodes: [{ id: a, run: x, ${fields.join(", ")} }]`)
  expect(problems).toHaveLength(21)
  expect(problems.at(-1).message).toContain("4980 more")
})

test.each(["yaml", "json"] as const)("a problem at the end of a large %s plan has its line", async (format) => {
  const node = (id) => JSON.stringify({ id: `n${id}`, run: Array.from({ length: 100 }, () => "x") })
  const nodes = [...Array.from({ length: 600 }, (_, id) => node(id)), '{"id": "z", "rum": "x"}']
  const { problems } = await compileText(`{"nodes": [${nodes.join(",\n")}]}`, format)
  expect(problems).toMatchObject([{ line: 601, column: 13, suggestion: "run" }])
})
