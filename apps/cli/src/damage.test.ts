import { appendFileSync, rmSync } from "node:fs"
import { describe, expect, test } from "bun:test"
import { gated, project, sh } from "./testing/project.ts"

/** Starts `dag` so that a write fails once its file has reached 32 KiB, as it would on a full disk. */
const onFullDisk = (p, ...words) =>
  p.launch(["sh", "-c", `trap '' XFSZ; ulimit -f 64; exec "$@"`, "sh", ...p.command, ...words])

test("damage inside a journal is named by file and offset, and affects that run alone", async () => {
  const p = project()
  await p.dag("run", p.write("other.json", { nodes: [sh("a", "true")] }))
  const { runId } = await p.json("run", p.plan([sh("a", "false")]))
  const file = p.journal(runId)
  const damaged = p.read(file).replace("dag.run.started", "dag.run.stArted")
  p.write(file, damaged)
  const error = { code: "journal_corrupt", file, offset: Buffer.byteLength(damaged.split("\n")[0]) + 1 }

  for (const words of [
    ["status", "plan"],
    ["retry", "plan"],
    ["resume", "plan"],
    ["run", "plan.json"],
  ]) {
    expect(await p.json(...words)).toMatchObject({ exit: 2, error })
  }
  expect(await p.json("audit", "plan")).toMatchObject({ exit: 1, ok: false, violations: [error] })
  expect(await p.json("ls")).toMatchObject({ exit: 0, runs: [{ runKey: "other" }], damaged: [{ runId }] })
  expect([(await p.json("wait", "other")).status, (await p.json("run", "plan.json", "--fresh")).status]).toEqual([
    "completed",
    "failed",
  ])
  expect(p.read(file)).toBe(damaged)
})

test("a torn tail is set aside, and the run goes on", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  await p.launched("a")
  await owner.signal("SIGKILL")
  const before = await p.events()
  const file = p.journal(before[0].runId)
  appendFileSync(file, '{"crc":"0123')
  p.open("a")
  expect((await p.json("resume", "plan")).status).toBe("completed")
  expect([(await p.events()).slice(0, before.length), p.read(`${file}.torn`)]).toEqual([before, '{"crc":"0123'])
})

describe.each(["bun", "node"])("on %s", (runtime) => {
  test("a full disk stops the run with its cause, and with room again nothing runs twice", async () => {
    const p = project({ runtime })
    const ids = Array.from({ length: 30 }, (_, index) => `n${index}`)
    for (const id of ids) p.open(id, "seq 200")
    const { code, stdout } = await onFullDisk(
      p,
      "run",
      p.plan(
        ids.map((id) => gated(id)),
        { concurrency: 2 },
      ),
      "--json",
    ).ended
    const stopped = JSON.parse(stdout)
    expect(stopped).toMatchObject({
      status: "paused",
      error: { code: "store_failed", message: expect.stringContaining("EFBIG") },
    })
    expect(code).toBe(3)
    expect(stopped.snapshot.counts.completed).toBeGreaterThan(0)
    await p.quiet()

    const before = await p.events()
    expect(await onFullDisk(p, "cancel", "plan").ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("EFBIG"),
    })
    expect((await p.json("resume", "plan")).status).toBe("completed")
    expect([(await p.events()).slice(0, before.length), p.launchedIds().sort()]).toEqual([before, ids.sort()])
  })

  test("an output that the disk cannot hold fails its node with the cause", async () => {
    const p = project({ runtime })
    const { stdout } = await onFullDisk(p, "run", p.plan([sh("big", "seq 99999"), sh("small", "true")]), "--json").ended
    expect(JSON.parse(stdout).nodes).toMatchObject({
      big: { state: "failed", error: { message: expect.stringContaining("EFBIG") } },
      small: { state: "completed" },
    })
  })

  test("a plan that the disk cannot hold is refused, and leaves no run behind", async () => {
    const p = project({ runtime })
    p.open("a")
    p.plan([{ ...gated("a"), description: "long ".repeat(20_000) }])
    expect(await onFullDisk(p, "run", "plan.json").ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("EFBIG"),
    })
    expect([await p.json("ls"), p.launches()]).toEqual([{ exit: 0, runs: [] }, []])
    expect((await p.json("run", "plan.json")).status).toBe("completed")
  })
})

test("a fresh start that fails leaves the key with its earlier run", async () => {
  const p = project()
  p.open("a")
  const { runId } = await p.json("run", p.plan([{ ...gated("a"), description: "long ".repeat(20_000) }]))
  expect((await onFullDisk(p, "run", "plan.json", "--fresh").ended).code).toBe(2)
  expect((await p.json("status", "plan")).runId).toBe(runId)
  expect([(await p.json("run", "plan.json")).runId, p.launchedIds()]).toEqual([runId, ["a"]])
})

test("when the state folder vanishes, the owner and those who follow it say so, and the agents are stopped", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  await p.launched("a")
  const follower = p.start("events", "plan", "--follow")
  await follower.says("running")
  rmSync(p.stateDir, { recursive: true })
  expect(await owner.ended).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("was deleted or moved"),
    stderr: "",
  })
  expect(await follower.ended).toMatchObject({ code: 2, stderr: expect.stringMatching(/^dag: .*\nTry: dag ls\n$/) })
  await p.quiet()
  expect(await p.json("ls")).toEqual({ exit: 0, runs: [] })
})

test("with no owner, a keeper whose state folder vanishes stops its agents and goes", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  const { pid } = await p.launched("a")
  await owner.signal("SIGKILL")
  rmSync(p.stateDir, { recursive: true, maxRetries: 5 })
  await p.quiet()
  expect(p.isAlive(pid)).toBe(false)
})
