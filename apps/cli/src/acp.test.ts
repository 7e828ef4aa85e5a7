import { expect, test } from "bun:test"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { hasGemini, useGemini } from "./testing/gemini.ts"
import { project, until } from "./testing/project.ts"

const SCRIPTED = join(import.meta.dirname, "../../../packages/dag-agents/src/testing/scripted-acp.ts")

test.each(["bun", "node"])(
  "on %s, an ACP agent outlives its owner, and hears a message from the next",
  async (runtime) => {
    const p = project({ runtime })
    const agents = {
      mine: { driver: "acp", command: process.execPath, args: [SCRIPTED], env: { TRAITS: '{"steering":"takes"}' } },
    }
    const owner = p.start("run", p.plan([{ id: "a", prompt: '[{"wait":true}]', subagent_type: "mine" }], { agents }))
    await until(() => p.read("waiting"))
    await owner.signal("SIGKILL")
    await p.dag("resume", "plan", "--detach")
    await p.dag("send", "plan", "a", "Hello.")
    expect(await p.json("wait", "plan")).toMatchObject({ exit: 0, nodes: { a: { output: "steered: Hello." } } })
    await p.quiet()
  },
)

if (hasGemini) {
  test("the real Gemini builds on Pi's work, is kept to its directory, and goes on after a pause", async () => {
    const p = project({ runtime: "node" })
    const shell = (command) => ({ tool: "run_shell_command", args: { command } })
    const calls = [shell("cp seed copy"), shell("touch ../stray")]
    let isThinking = false
    const { url } = await p.pi(async ({ model, user, toolResults }) => {
      if (model === "m") return toolResults[0] ?? { tool: "bash", args: { command: "echo seed | tee seed" } }
      const heard = user.join("\n")
      if (heard.includes("You were interrupted")) return `Has the task: ${heard.includes("Copy the seed.")}`
      if (calls.length > 0) return calls.shift()
      isThinking = true
      await until(() => !isThinking)
      return "Too late."
    })
    p.defer(() => (isThinking = false))
    useGemini(p, url)
    const copy = {
      id: "copy",
      prompt: "Copy the seed.",
      subagent_type: "gemini",
      model: "gemini-2.5-flash",
      dependsOn: ["sow"],
    }
    await p.dag("run", p.plan([{ id: "sow", prompt: "Sow.", subagent_type: "pi" }, copy]), "--detach")
    await until(() => isThinking)
    await p.dag("pause", "plan", "--now")
    expect((await p.dag("logs", "plan", "copy")).stdout).toContain("[refused] touch ../stray")
    expect([p.read("copy"), existsSync(join(p.root, "stray"))]).toEqual(["seed\n", false])
    expect(await p.json("resume", "plan")).toMatchObject({
      exit: 0,
      nodes: { copy: { output: "Has the task: true", runStats: { tool_calls: 2, total_tokens: 120 } } },
    })
    await p.quiet()
  })
}
