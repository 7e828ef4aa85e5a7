import { expect, test } from "bun:test"
import { execFileSync } from "node:child_process"
import { until } from "@omo-dag/engine/testing"
import { commitAll } from "./testing/auto-dag.ts"
import { hostProject } from "./testing/index.ts"

const agents = { local: { executionMode: "in-process", model: "mock/other", instructions: "You are local." } }

test("an in-process worker edits its worktree, is steered, and continues its conversation after a shutdown", async () => {
  const steered = Promise.withResolvers()
  const project = await hostProject(async ({ user, toolResults }) => {
    const command = (text) => ({ tool: "bash", args: { command: text } })
    if (user.length === 1) return steered.promise.then(() => command('echo "$DAG_NODE_ID $PPID" > first.txt'))
    if (user.length === 2) return new Promise(() => {})
    return toolResults.length === 0 ? command(`echo "${user[1]}" > second.txt`) : "Both are written."
  })
  commitAll(project)
  const first = await project.host()
  const nodes = [{ id: "a", prompt: "Write two files.", subagent_type: "local" }]
  const definition = { key: "k", workspace: "worktree", agents, nodes }
  const { run_id } = (await first.call("workflow", { action: "start", definition })).details

  const opening = await until(() => project.workerRequests()[0])
  expect(opening).toMatchObject({ model: "other", tools: ["read", "bash", "edit", "write"] })
  expect(opening.system).toContain("You are local.")
  const sent = await first.call("workflow", { action: "send", run_id, node_id: "a", message: "Be brief." })
  expect(sent.details.delivery).toBe("steer")
  steered.resolve()
  await until(() => project.workerRequests()[1])
  expect(await first.quit()).toBe(0)

  expect(project.dag("resume", run_id).error.message).toContain(`pi --session ${first.sessionId}`)
  const host = await project.host({ reopen: first })
  const { result } = (await host.call("workflow", { action: "wait", run_id, detach: false })).details
  expect(result.nodes.a).toMatchObject({ state: "completed", output: "Both are written.", runStats: { tool_calls: 2 } })
  const landed = (file) => execFileSync("git", ["show", `dag/k:${file}`], { cwd: project.cwd, encoding: "utf8" })
  expect([landed("first.txt"), landed("second.txt")]).toEqual([`a ${first.pid}\n`, "Be brief.\n"])
  expect(project.read("first.txt")).toBe("")
})

test("an in-process worker's commands get its inputs, its item and its agent's variables, and no outer checkout", async () => {
  const command = 'echo "$(cat "$DAG_INPUTS/a.txt") $DAG_ITEM $COLOUR$GIT_INDEX_FILE"'
  const project = await hostProject(({ toolResults }) => toolResults[0] ?? { tool: "bash", args: { command } })
  commitAll(project)
  const host = await project.host({ env: { GIT_INDEX_FILE: "/nowhere" } })
  const nodes = [
    { id: "a", run: "printf made" },
    { id: "b", dependsOn: ["a"], forEach: ["it's $one"], prompt: "Show {{item}}.", subagent_type: "local" },
  ]
  const definition = {
    key: "k",
    workspace: "worktree",
    agents: { local: { ...agents.local, env: { COLOUR: "red" } } },
    nodes,
  }
  await host.call("workflow", { action: "start", definition })
  const { result } = (await host.call("workflow", { action: "wait", run_id: "k", detach: false })).details
  expect(result.nodes["b[0]"].output.trim()).toBe("made it's $one red")
})

test("outside a host, a plan with an in-process agent is refused with the reason", async () => {
  const { dag, write } = await hostProject()
  const plan = write("plan.json", { agents, nodes: [{ id: "a", prompt: "Go.", subagent_type: "local" }] })
  expect(dag("run", plan).error.message).toContain("works only inside Pi or senpi")
  expect(dag("ls").runs).toEqual([])
})

test("an in-process worker fails with the provider's words or an unknown model's name, and a cancel stops its command", async () => {
  const project = await hostProject(({ user: [prompt] }) =>
    prompt === "Fail."
      ? { error: { message: "The prompt is unwelcome." }, status: 400 }
      : { tool: "bash", args: { command: "echo $$ > pid; exec sleep 600" } },
  )
  const host = await project.host()
  const nodes = [
    { id: "refused", prompt: "Fail." },
    { id: "unknown", prompt: "Go.", model: "nowhere-model" },
    { id: "busy", prompt: "Sleep." },
  ]
  const definition = { key: "k", agents, defaults: { subagent_type: "local" }, nodes }
  const { run_id } = (await host.call("workflow", { action: "start", definition })).details
  const pid = await until(() => Number(project.read("pid")))
  await until(
    async () => (await host.call("workflow", { action: "snapshot", run_id })).details.snapshot.counts.failed === 2,
  )

  const { snapshot } = (await host.call("workflow", { action: "cancel", run_id })).details
  expect(snapshot.nodes.map(({ error }) => error)).toMatchObject([
    { code: "task_error", message: expect.stringContaining("unwelcome") },
    { code: "start_failed", message: expect.stringContaining("nowhere-model") },
    { code: "task_cancelled" },
  ])
  await until(() => !project.isAlive(pid))
})
