import { existsSync } from "node:fs"
import { describe, expect, test } from "bun:test"
import { gated, project, sh } from "./testing/project.ts"

/** One message on stderr with a next step, or with `--json` one error on stdout. */
async function expectRefusal(p, words, code, cause) {
  const [plain, json] = await Promise.all([p.dag(...words), p.json(...words)])
  expect(json).toMatchObject({ exit: 2, error: { code, message: expect.stringContaining(cause) } })
  expect(plain).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/^dag: [^]*\nTry: dag .*\n$/m) })
  expect(plain.stderr).toContain(cause)
  expect(plain.stderr).not.toMatch(/^\s+at /m)
  return json.error
}

describe.each(["bun", "node"])("on %s", (runtime) => {
  test("bad usage is refused", async () => {
    const p = project({ runtime })
    await expectRefusal(p, [], "invalid_arguments", "Name a command")
    expect((await expectRefusal(p, ["stauts", "x"], "invalid_arguments", "status")).next).toEqual(["dag --help"])
    expect((await expectRefusal(p, ["run"], "invalid_arguments", "plan")).next).toEqual(["dag run --help"])
    await expectRefusal(p, ["ls", "--every"], "invalid_arguments", "--every")
    await expectRefusal(p, ["status", "a", "b"], "invalid_arguments", "many arguments")
    await expectRefusal(p, ["run", "plan.json", "--concurrency", "0"], "invalid_arguments", "1 or more")
    await expectRefusal(p, ["gc", "--older-than", "soon"], "invalid_arguments", "soon")
    await expectRefusal(p, ["wait", "nothing"], "run_not_found", "nothing")
    expect(existsSync(p.stateDir)).toBe(false)
  })

  test("a plan that cannot run is refused, and writes and launches nothing", async () => {
    const p = project({ runtime })
    const refused = (plan, cause) => expectRefusal(p, ["run", plan], "invalid_definition", cause)
    await refused("missing.yaml", "missing.yaml")
    await refused(".", "plan")
    await refused(p.write("broken.yaml", "nodes: [\n"), "broken.yaml:")
    await refused(p.write("typo.yaml", "nodes:\n  - id: a\n    run: ls\n    dependOn: []\n"), "typo.yaml:4")
    await refused(p.plan([gated("ok"), gated("a", "b"), gated("b", "a")]), "wait for each other")
    await refused(p.plan([gated("ok"), { id: "a", prompt: "Go.", subagent_type: "nobody" }]), "nobody")
    const agents = { mine: { driver: "command", command: "no-such-program" } }
    await refused(
      p.plan([gated("ok"), { id: "a", prompt: "Go.", subagent_type: "mine" }], { agents }),
      "no-such-program",
    )
    expect([existsSync(p.stateDir), p.launches()]).toEqual([false, []])
  })
})

test("bad settings and an unusable state folder are refused", async () => {
  const p = project()
  p.write(p.stateDir, "a file")
  await expectRefusal(p, ["run", p.plan([gated("a")])], "store_failed", "DAG_STATE_DIR")
  await expectRefusal(p, ["ls"], "store_failed", p.stateDir)
  p.write(".omo/dag.yaml", "retention_day: 3")
  await expectRefusal(p, ["gc"], "invalid_settings", "retention_days")
  expect(p.launches()).toEqual([])
})

test("a next step names the run and the plan, wherever the options stand", async () => {
  const p = project()
  await p.dag("run", p.plan([sh("a", "true")]))
  const { error } = await p.json("run", "--concurrency", "2", p.plan([sh("a", "false")]))
  expect(error.next).toEqual([`dag amend ${error.runId.slice(0, 12)} plan.json --dry-run`, "dag run plan.json --fresh"])
  expect((await p.json("logs", "--attempt", "1", "plan", "b")).error.next).toEqual([
    expect.stringMatching(/^dag status (plan|dag_)/),
  ])
})

test("validate compiles a plan whose agents are not installed", async () => {
  const p = project()
  const agents = { mine: { driver: "command", command: "no-such-program" } }
  expect(
    await p.json(
      "validate",
      p.plan([{ id: "a", prompt: "Go.", subagent_type: "mine" }, sh("b", "true", "a")], { agents }),
    ),
  ).toEqual({
    exit: 0,
    definitionFingerprint: expect.stringMatching(/^[\da-f]{64}$/),
    edges: [{ from: "a", to: "b" }],
    waves: [
      { index: 0, nodeIds: ["a"] },
      { index: 1, nodeIds: ["b"] },
    ],
    criticalPath: ["a", "b"],
    bottlenecks: [
      { nodeId: "a", blockedCount: 1 },
      { nodeId: "b", blockedCount: 0 },
    ],
    diagnostics: [],
  })
  expect(existsSync(p.stateDir)).toBe(false)
})

test("help and the version succeed", async () => {
  const p = project()
  expect(await p.dag("--version")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) })
  expect(await p.dag("retry", "--help")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Example:\n  dag retry"),
  })
})
