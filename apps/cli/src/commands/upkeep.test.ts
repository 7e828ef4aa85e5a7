import { readdirSync, utimesSync } from "node:fs"
import { expect, test } from "bun:test"
import { gated, project, sh } from "../testing/project.ts"

/** Runs from a month ago: one completed, with an output in a file, and one paused. */
async function withOldRuns() {
  const p = project()
  const done = await p.json("run", p.plan([sh("a", "seq 9000")], { key: "done" }))
  const paused = await p.json("run", p.plan([gated("a")], { key: "paused" }), "--detach")
  await p.dag("pause", "paused", "--now")
  await p.quiet()
  const monthAgo = new Date(Date.now() - 30 * 86_400_000)
  for (const { runId } of [done, paused]) utimesSync(p.journal(runId), monthAgo, monthAgo)
  return { ...p, done, keys: async () => (await p.json("ls")).runs.map(({ runKey }) => runKey) }
}

test("audit passes a sound run", async () => {
  const p = project()
  const { runId, snapshot } = await p.json("run", p.plan([sh("a", "false")]))
  expect(await p.json("audit", "plan")).toEqual({
    exit: 0,
    runId,
    ok: true,
    events: snapshot.lastSeq,
    commits: 0,
    violations: [],
  })
})

test("gc removes every file of an old settled run, and keeps a paused one", async () => {
  const p = await withOldRuns()
  expect((await p.json("gc", "--older-than", "60d")).removed).toEqual([])
  expect((await p.json("gc", "--dry-run")).removed).toMatchObject([{ runKey: "done" }])
  expect(await p.keys()).toEqual(["paused", "done"])

  expect(await p.json("gc")).toMatchObject({ exit: 0, removed: [{ runKey: "done" }] })
  expect(await p.keys()).toEqual(["paused"])
  expect(readdirSync(p.stateDir, { recursive: true }).filter((name) => name.includes(p.done.runId))).toEqual([])
})

test("retention runs behind a start, by the setting retention_days", async () => {
  const p = await withOldRuns()
  p.write(".omo/dag.yaml", "retention_days: 60")
  await p.dag("run", p.plan([sh("a", "true")], { key: "first" }))
  expect(await p.keys()).toEqual(["first", "paused", "done"])
  p.write(".omo/dag.yaml", "")
  await p.dag("run", p.plan([sh("a", "true")], { key: "second" }), "--detach")
  expect(await p.keys()).toEqual(["second", "first", "paused"])
})
