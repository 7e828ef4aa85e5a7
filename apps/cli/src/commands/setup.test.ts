import { expect, test } from "bun:test"
import { chmodSync, existsSync, mkdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { project } from "../testing/project.ts"
import { repository } from "../testing/repository.ts"

/** Leaves only these programs on PATH, so that the machine's own agents do not count. */
function narrowPath(p, agents = []) {
  const bin = join(p.root, "bin")
  mkdirSync(bin)
  symlinkSync(Bun.which("git"), join(bin, "git"))
  for (const name of agents) chmodSync(p.write(join(bin, name), "#!/bin/sh\nexit 1"), 0o755)
  p.env.PATH = bin
}

const bySubject = ({ checks }) => Object.fromEntries(checks.map((check) => [check.subject, check]))

test("with nothing set up, doctor gives each fix, and init and run name the installs", async () => {
  const p = project()
  narrowPath(p)
  p.write(p.stateDir, "a file")
  p.write(".omo/dag.yaml", "agents: { mine: { command: ./absent } }")
  const checkup = await p.json("doctor")
  expect(checkup).toMatchObject({ exit: 1, ok: false })
  expect(bySubject(checkup)).toMatchObject({
    state: { status: "problem", fix: expect.stringContaining("DAG_STATE_DIR") },
    git: { status: "warning", fix: expect.stringContaining("git init") },
    "agent:gemini": { status: "absent", fix: "npm install -g @google/gemini-cli" },
    "agent:mine": { status: "problem", message: expect.stringContaining("absent") },
    agents: { status: "problem" },
  })
  expect((await p.json("init")).error.message).toContain("npm install -g opencode-ai")
  expect(existsSync(join(p.cwd, "plan.yaml"))).toBe(false)
  const { error } = await p.json("run", p.plan([{ id: "a", prompt: "Go.", subagent_type: "codex" }]))
  expect(error.message).toContain("npm install -g @agentclientprotocol/codex-acp")
})

test("doctor tells logins without showing them, and init prefers an agent that has one", async () => {
  const p = repository()
  narrowPath(p, ["pi", "claude-agent-acp", "codex-acp", "gemini"])
  p.write(join(p.env.HOME, ".pi/agent/auth.json"), "{}")
  p.write(join(p.env.HOME, ".codex/auth.json"), { key: "hidden" })
  p.env.GOOGLE_API_KEY = "hidden"
  const { code, stdout } = await p.dag("doctor")
  expect(stdout).toMatch(/warning +agent:pi .*\n.*\nwarning +agent:claude .*\n +Fix: claude-agent-acp --cli auth login/)
  expect(stdout).toMatch(/ok +agent:codex .*auth\.json.*\nok +agent:gemini .*\$GOOGLE_API_KEY/)
  expect([code, stdout.includes("hidden"), existsSync(p.stateDir)]).toEqual([0, false, false])
  expect(await p.json("init")).toEqual({ exit: 0, file: "plan.yaml", agent: "codex", workspace: "worktree" })
  expect((await p.json("validate", "plan.yaml")).diagnostics).toEqual([])

  p.write("plan.yaml", "mine")
  expect((await p.json("init")).error.message).toContain("exists already")
  expect(p.read("plan.yaml")).toBe("mine")
  expect((await p.json("init", "b.yaml", "--agent", "opencode")).error.message).toContain("npm install -g opencode-ai")
})

test.each([
  ["a repository", repository, { snapshot: { accepted: true, branch: "dag/plan" } }],
  ["a plain folder", project, { nodes: { test: { state: "completed" } } }],
])("in %s, the starter plan runs the project's own tests", async (_, make, result) => {
  const files = { Makefile: 'test:\n\ttest -e add-test.txt && touch "$$GATES/tested"\n' }
  const p = make === repository ? repository(files) : project()
  p.write("Makefile", files.Makefile)
  p.write(".omo/dag.yaml", { agents: { mine: { command: "sh", args: ["-c", 'cat > "$DAG_NODE_ID.txt"'] } } })
  expect((await p.dag("init", "--agent", "mine")).stdout).toContain("make test\nNext: dag run plan.yaml")
  expect(await p.json("run", "plan.yaml")).toMatchObject({ exit: 0, ...result })
  expect(existsSync(join(p.env.GATES, "tested"))).toBe(true)
})
