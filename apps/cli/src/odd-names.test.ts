import { expect, test } from "bun:test"
import { repository } from "./testing/repository.ts"

/** As they are typed in YAML. Some are alike but for case, Unicode form or the way a number is written. */
const NAMES = [
  ..."__proto__ constructor toString hasOwnProperty length then".split(" "),
  ..."1 1.0 01 1e3 true null ~ a A HEAD x.lock -rf a..b @{u} * caf\u00e9 cafe\u0301 経路 مسار 🙂".split(" "),
  "two words",
]
const typed = (name) => (/^[@*]/.test(name) ? JSON.stringify(name) : name)
const WRITER = `{ command: sh, args: [-c, 'printf %s "$DAG_NODE_ID" | tee "file-$DAG_TASK_ID"'] }`

test("odd ids keep their own results, inputs, templates and commits", async () => {
  const p = repository()
  const plan = `\ufeffworkspace: worktree
agents: { writer: ${WRITER} }
nodes:
${NAMES.map((name) => `  - { id: ${typed(name)}, prompt: Go., subagent_type: writer }`).join("\n")}
  - id: templates
    dependsOn: &all [${NAMES.map(typed).join(", ")}]
    run: [printf, "%s/", ${NAMES.map((name) => `"{{nodes.${name}.output}}"`).join(", ")}]
  - id: inputs
    dependsOn: *all
    run: [sh, -c, 'for id; do cat "$DAG_INPUTS/$id.txt"; printf /; done', sh, ${NAMES.map(typed).join(", ")}]
`
  const result = await p.json("run", p.write("../plan.yaml", plan.replaceAll("\n", "\r\n")))
  expect(result).toMatchObject({ exit: 0, status: "completed" })
  const outputs = [...NAMES, "templates", "inputs"].map((id) => result.nodes[id].output)
  const all = NAMES.map((name) => `${name}/`).join("")
  expect(outputs).toEqual([...NAMES, all, all])
  expect((await p.json("status", "plan")).nodes.map(({ id }) => id)).toEqual([...NAMES, "templates", "inputs"])
  for (const name of ["__proto__", "1.0", "A", "-rf", "cafe\u0301"])
    expect((await p.dag("output", "plan", "--", name)).stdout).toBe(name)
  expect(new Set(p.landed()).size).toBe(NAMES.length)
  for (const command of ["audit", "report", "events"]) expect((await p.dag(command, "plan")).code).toBe(0)
})

test.each(["constructor", "1.0", "経路", "a..b.lock"])(
  "%s may name a run, an agent, a category and a variable",
  async (name) => {
    const p = repository()
    const agent = `{ command: ${JSON.stringify(process.execPath)}, args: [-e, 'console.log(process.env["${name}"])'], env: { ${name}: 007 } }`
    p.write(".omo/dag.yaml", `agents: { ${name}: ${agent} }\ncategories: { ${name}: { agent: ${name} } }`)
    const nodes = `[{ id: a, prompt: Go., subagent_type: ${name} }, { id: b, prompt: Go., category: ${name} }]`
    const result = await p.json("run", p.write("../plan.yaml", `key: ${name}\nworkspace: worktree\nnodes: ${nodes}`))
    expect(result).toMatchObject({ exit: 0, nodes: { a: { output: "007\n" }, b: { output: "007\n" } } })
    expect(await p.json("status", name)).toMatchObject({ runId: result.runId })
  },
)

test.each([
  ["nodes: [{ id: a, prompt: Go., subagent_type: __proto__ }]", "__proto__"],
  ["nodes: [{ id: a, prompt: Go., subagent_type: constructor }]", "constructor"],
  ["nodes: [{ id: a, prompt: Go., category: constructor }]", "constructor"],
  ["categories: { c: { agent: toString } }\nnodes: [{ id: a, prompt: Go., category: c }]", "toString"],
  ["agents: { __proto__: { command: cat } }\nnodes: [{ id: a, run: cat }]", 'name "__proto__"'],
  ["nodes: [{ id: a, run: cat, __proto__: { retries: 1 } }]", '"__proto__" is not a field'],
  ["nodes: [{ id: a, run: cat, dependsOn: constructor }]", "not a node"],
])("%j is refused, with its cause", async (plan, cause) => {
  const p = repository()
  const { exit, error } = await p.json("run", p.write("plan.yaml", plan))
  expect([exit, error.code]).toEqual([2, "invalid_definition"])
  expect(error.message).toContain(cause)
})
