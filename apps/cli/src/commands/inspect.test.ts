import { randomBytes } from "node:crypto"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "bun:test"
import { gated, jsonLines, project, sh, until } from "../testing/project.ts"

test("a run is named by its id, a unique prefix or its key", async () => {
  const p = project()
  expect(await p.json("ls")).toEqual({ exit: 0, runs: [] })
  const old = await p.json("run", p.plan([sh("a", "true")]))
  const { runId } = await p.json("run", "plan.json", "--fresh")
  for (const name of [runId, runId.slice(0, 12), runId.slice(4, 12), "plan"])
    expect((await p.json("status", name)).runId).toBe(runId)
  expect((await p.json("status", old.runId)).runId).toBe(old.runId)
  expect((await p.json("status", "dag_")).error).toMatchObject({
    code: "invalid_arguments",
    message: expect.stringContaining(runId),
  })
  expect((await p.json("status", "../plan")).error.code).toBe("run_not_found")
  expect((await p.json("ls")).runs).toMatchObject([
    { runId, runKey: "plan", name: "plan", status: "completed", counts: { total: 1, completed: 1 } },
    { runId: old.runId },
  ])
})

test("status shows that an agent has fallen silent", async () => {
  const p = project()
  await p.dag("run", p.plan([sh("a", "echo written; sleep 600"), sh("b", "true", "a")]), "--detach")
  const shown = await until(async () => {
    const { stdout } = await p.dag("status", "plan")
    return stdout.includes("silent for") ? stdout : Bun.sleep(300)
  })
  expect(shown).toMatch(/a +running .* silent for \d.*\n.*b +pending +waits for a/)
})

test("events are one a line, in the inherited order, and --since skips", async () => {
  const p = project()
  const { runId } = await p.json("run", p.plan([sh("a", "true")]))
  const events = await p.events()
  expect(events.map(({ type, to }) => to ?? type.slice(4))).toEqual([
    "run.created",
    "run.started",
    "scheduled",
    "wave.started",
    "node.task-attached",
    "running",
    "completed",
    "wave.completed",
    "run.completed",
  ])
  expect(events).toMatchObject(
    events.map((_, index) => ({ schemaVersion: 1, runId, seq: index + 1, lane: "boundary" })),
  )
  expect(jsonLines((await p.dag("events", "plan", "--since", "7", "--json")).stdout)).toEqual(events.slice(7))
  expect((await p.dag("events", "plan")).stdout.trimEnd().split("\n")).toHaveLength(events.length)
})

test("logs --attempt gives an earlier transcript, and a node that never ran has none", async () => {
  const p = project()
  await p.dag("run", p.plan([{ ...sh("a", 'echo "try $DAG_ATTEMPT" >&2; exit 1'), retries: 1 }, sh("b", "true", "a")]))
  expect((await p.dag("logs", "plan", "a")).stdout).toBe("try 2\n")
  expect(await p.json("logs", "plan", "a", "--attempt", "1")).toMatchObject({ nodeId: "a", transcript: "try 1\n" })
  for (const words of [
    ["logs", "plan", "a", "--attempt", "3"],
    ["logs", "plan", "b"],
    ["output", "plan", "b"],
  ]) {
    expect(await p.json(...words)).toMatchObject({ exit: 2, error: { code: "node_has_no_task" } })
  }
})

test("logs --follow ends with its attempt, though the run has no owner and another attempt goes on", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a"), gated("slow")]))
  await Promise.all([p.launched("a"), p.launched("slow")])
  await owner.signal("SIGKILL")
  const follower = p.start("logs", "plan", "a", "--follow")
  p.open("a")
  await until(() => follower.child.exitCode !== null)
  expect(await follower.ended).toMatchObject({ code: 0, stdout: "did a" })
})

describe.each(["bun", "node"])("on %s", (runtime) => {
  test("events --follow and logs --follow print as things happen, and end by themselves", async () => {
    const p = project({ runtime })
    await p.dag(
      "run",
      p.plan([gated("a"), sh("b", "echo early; until [ -e go ]; do sleep 0.03; done; echo late", "a")]),
      "--detach",
    )
    const [events, logs] = [p.start("events", "plan", "--follow", "--json"), p.start("logs", "plan", "b", "--follow")]
    await events.says("task-attached")
    p.open("a")
    await logs.says("early")
    p.write("go", "")
    expect(await logs.ended).toMatchObject({ code: 0, stdout: "early\nlate\n" })
    expect(jsonLines((await events.ended).stdout)).toEqual(await p.events())
  })

  test("output is byte for byte, binary or large, and a result carries only its start", async () => {
    const p = project({ runtime })
    const files = {
      binary: Buffer.from([0, 255, 254, 13, 10, 27]),
      large: randomBytes(5_000_000),
      text: Buffer.from("é€".repeat(400_000)),
    }
    for (const [name, bytes] of Object.entries(files)) writeFileSync(join(p.cwd, name), bytes)
    const { nodes, snapshot } = await p.json("run", p.plan(Object.keys(files).map((name) => sh(name, `cat ${name}`))))
    for (const [name, bytes] of Object.entries(files))
      expect((await p.dag("output", "plan", name)).bytes.equals(bytes)).toBe(true)
    expect((await p.json("output", "plan", "text")).output === files.text.toString()).toBe(true)
    expect([nodes.text.outputBytes, Buffer.byteLength(nodes.text.output), snapshot.nodes[2].output.length]).toEqual([
      2_000_000,
      2 ** 20 - 1,
      2000,
    ])

    await p.launch(["sh", "-c", '"$@" > copy', "sh", ...p.command, "output", "plan", "large"]).ended
    expect(readFileSync(join(p.cwd, "copy")).equals(files.large)).toBe(true)
  })

  test("a reader that has gone stops neither a run nor makes a complaint", async () => {
    const p = project({ runtime })
    const owner = p.start("run", p.plan([gated("a"), sh("b", "head -c 3000000 /dev/zero", "a")]))
    await owner.says("a started")
    owner.child.stdout.destroy()
    p.open("a")
    expect(await owner.ended).toMatchObject({ code: 0, stderr: "" })
    for (const words of [
      ["output", "plan", "b"],
      ["events", "plan"],
      ["wait", "plan", "--json"],
    ]) {
      const reader = p.start(...words)
      reader.child.stdout.destroy()
      expect(await reader.ended).toMatchObject({ code: 0, stderr: "" })
    }
  })

  test("output that cannot be written in full is not passed off as a success", async () => {
    const p = project({ runtime })
    await p.dag("run", p.plan([sh("a", "head -c 300000 /dev/zero")]))
    for (const words of [
      ["output", "plan", "a"],
      ["wait", "plan", "--json"],
    ]) {
      const limited = p.launch([
        "sh",
        "-c",
        `trap '' XFSZ; ulimit -f 100; exec "$@" > copy`,
        "sh",
        ...p.command,
        ...words,
      ])
      expect(await limited.ended).toMatchObject({ code: 2, stderr: expect.stringMatching(/^dag: .*EFBIG.*\n$/) })
    }
  })
})

test("escape codes in users' and agents' text never reach a terminal", async () => {
  const p = project()
  const nasty = "\u001B]0;title\u0007\u001B[2J\u009B31m\u202E\rtext"
  p.write("nasty", nasty)
  p.plan([{ ...sh("a\u001B[2J", "cat nasty; cat nasty >&2; exit 1"), label: nasty }, sh("b", "cat nasty")], {
    name: nasty,
  })
  const commands = [
    ["validate", "plan.json"],
    ["run", "plan.json"],
    ["status", "plan"],
    ["ls"],
    ["events", "plan"],
    ["logs", "plan", "b"],
    ["output", "plan", "b"],
    ["output", "plan", nasty],
  ]
  for (const words of commands) {
    let shown = ""
    const terminal = { data: (_, bytes) => (shown += Buffer.from(bytes).toString()) }
    const child = Bun.spawn([...p.command, ...words], { cwd: p.cwd, env: { ...p.env, TERM: "dumb" }, terminal })
    await child.exited
    await until(() => /text|Next|RUN/.test(shown))
    child.terminal.close()
    expect([words[0], shown.replaceAll("\r\n", "")]).toEqual([words[0], expect.not.stringMatching(/[\p{Cc}\u202E]/u)])
  }
})
