import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import { scratchRuns, sh } from "./testing/harness.ts"
import { arrive, depart, envLender } from "./travel.ts"

const scratch = scratchRuns()
const acp = {
  driver: "acp",
  name: "acp",
  command: process.execPath,
  args: [join(import.meta.dirname, "testing/scripted-acp.ts")],
}

test.each([
  ["goes on where it was", "", /^1 before; More\.$/],
  [
    "begins again elsewhere, with its task and its transcript",
    "other",
    /^0 before; The task\.[^]*ends:[^]*0 before; The task\.[^]*More\.$/,
  ],
])("an ACP conversation %s", async (_, folder, reply) => {
  const { launch, runner, heard, results, cwd } = scratch().local()
  const first = launch(acp, { prompt: "The task." })
  runner.start(arrive(first, results))
  await heard.outcome(first)
  await depart(first, results)

  mkdirSync(join(cwd, folder), { recursive: true })
  const messages = [{ id: 5, text: "More." }]
  const next = launch(acp, { prompt: "The task.", cwd: join(cwd, folder), conversation: first.taskId, messages })
  runner.start(arrive(next, results))
  expect((await heard.outcome(next)).output.text).toMatch(reply)
})

test("a worker lends its own env to an agent of that name, and to no command", () => {
  const lend = envLender([{ agents: { pi: { env: { KEY: "pi's" } }, test: { env: { KEY: "own", MODE: "slow" } } } }])
  const envOf = (agent, prompt) => lend({ agent, prompt }).agent.env
  expect(envOf({ ...sh(""), env: { MODE: "fast" } }, "Go.")).toEqual({ KEY: "own", MODE: "fast" })
  expect(envOf({ ...sh(""), driver: "pi", name: "reviewer" }, "Go.")).toEqual({ KEY: "pi's" })
  expect(envOf(sh(""), "")).toBeUndefined()
})
