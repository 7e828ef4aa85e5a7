import { expect, test } from "bun:test"
import { join } from "node:path"
import { gated, project, until } from "../testing/project.ts"

const TOOL = "mcp__dag__workflow"
const BLANKS = { definition: "", run_id: "", node_id: "", node_ids: "", message: "", detach: "", offset: "" }

test("Pi starts a run and is killed as it waits; the run goes on, and a new Pi sees it through", async () => {
  const p = project()
  const nodes = [gated("a"), { id: "b", dependsOn: ["a"], prompt: "Do b.", subagent_type: "pi" }]
  const calls = {
    "Begin.": [
      { action: "start", definition: JSON.stringify({ key: "plan", nodes }) },
      { action: "wait", run_id: "plan" },
    ],
    "Go on.": [
      { ...Object.fromEntries(Object.keys(BLANKS).map((name) => [name, null])), action: "list" },
      { action: "launch" },
      { action: "wait", run_id: "plan" },
      { action: "output", run_id: "plan", node_id: "b" },
    ],
  }
  const pi = await p.pi(({ user, toolResults }) => {
    const call = calls[user.at(-1)]?.[toolResults.length]
    return call ? { tool: TOOL, args: { ...BLANKS, ...call } } : "Done."
  })
  const [command, ...words] = p.command
  p.write(join(pi.env.PI_CODING_AGENT_DIR, "mcp.json"), {
    mcpServers: { dag: { command, args: [...words, "mcp", "--max-wait", "600"], exposure: "direct" } },
  })

  const first = p.launch(["pi", "--mode", "json", "Begin."])
  await first.says("tool_execution_update")
  const servers = p.processes().filter(({ parent }) => parent === first.pid)
  expect(servers).not.toBeEmpty()
  await first.signal("SIGKILL")
  await until(() => !servers.some(({ pid }) => p.isAlive(pid)))
  p.open("a")

  expect((await p.launch(["pi", "-p", "Go on."]).ended).code).toBe(0)
  expect(pi.requests.findLast(({ user }) => user.at(-1) === "Go on.").toolResults).toEqual([
    expect.stringContaining('"plan"'),
    expect.stringContaining("The actions are: start, attach"),
    expect.stringContaining("2/2 completed"),
    "Done.",
  ])
  expect(p.launchedIds()).toEqual(["a"])
  // The worker reads the same mcp.json.
  const worker = pi.requests.find(({ user }) => user.at(-1).includes("Do b."))
  expect(worker.tools).not.toContain(TOOL)
})
