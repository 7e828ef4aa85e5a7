import { expect, test } from "bun:test"
import { randomUUID } from "node:crypto"
import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { compilePlan, DEFAULT_SETTINGS, runCreated } from "@omo-dag/core"
import { listRuns } from "./checkpoints.ts"
import { encodeCommit } from "./commit-line.ts"
import { bindKey, checkActiveRuns, runOfKey } from "./keys.ts"
import { claimLock } from "./lock.ts"
import { attemptResults } from "./results.ts"
import { prune } from "./retention.ts"
import { openRun, RunReader } from "./run-journal.ts"
import { StateFolder } from "./state-folder.ts"
import { scratchFolders } from "./testing/folders.ts"

const scratch = scratchFolders()
const at = "2026-01-01T00:00:00.000Z"
const counts = {
  total: 1,
  pending: 0,
  blocked: 0,
  scheduled: 0,
  running: 0,
  completed: 0,
  failed: 0,
  cancelled: 1,
  skipped: 0,
}
const CANCELLATION = [
  {
    seq: 2,
    at,
    type: "dag.node.transitioned",
    nodeId: "a",
    from: "pending",
    to: "cancelled",
    reason: { kind: "cancelled" },
  },
  { seq: 3, at, type: "dag.run.cancelled", counts },
]

async function newFolder() {
  const folder = new StateFolder(join(scratch(), "a state", "folder"))
  await folder.create()
  return folder
}

async function addRun(folder, key, later = []) {
  const runId = `dag_${randomUUID()}`
  const { plan } = compilePlan({ key, nodes: [{ id: "a", run: "true" }] }, DEFAULT_SETTINGS)
  const spec = { plan, fingerprint: "f", agents: {}, skillTexts: {}, nodeSkills: [] }
  const created = runCreated(spec, { cwd: "/", project: "/", parentSessionId: "s", rootSessionId: "s" })
  await bindKey(folder, "s", key, runId)
  const { journal } = await openRun(folder.journal(runId), runId, [{ seq: 1, at, ...created }])
  await journal.append(later)
  await journal.close()
  writeFileSync(attemptResults(folder.results(runId)).pathOf("task", "out"), "", { mode: 0o600 })
  return runId
}

const everythingIn = ({ root }) => readdirSync(root, { recursive: true }).map((name) => join(root, name))

test("a folder that does not exist reads as empty, and one that cannot be made says what to do", async () => {
  const file = join(scratch(), "state")
  expect(await listRuns(new StateFolder(file))).toEqual({ runs: [], damaged: [] })
  writeFileSync(file, "")
  await expect(new StateFolder(file).create()).rejects.toThrow("Set DAG_STATE_DIR")
})

test("everything is private to the user", async () => {
  const folder = await newFolder()
  const runId = await addRun(folder, "k")
  await listRuns(folder)
  using _lock = await claimLock(folder.lock(runId, "owner"))
  expect([folder.root, ...everythingIn(folder)].filter((path) => statSync(path).mode & 0o077)).toEqual([])
})

test("a checkpoint that is deleted, garbage or stale changes nothing", async () => {
  const folder = await newFolder()
  const runId = await addRun(folder, "k")
  const listing = await listRuns(folder)
  expect(listing.runs).toMatchObject([{ runId, status: "paused", pause: { reason: "interrupted" } }])
  const file = folder.checkpoint(runId)
  const saved = readFileSync(file, "utf8")
  for (const garbage of [
    "",
    "null",
    "{}",
    saved.slice(0, -9),
    saved.replace("paused", "failed"),
    saved.replace("runKey", "runKez"),
  ]) {
    writeFileSync(file, garbage)
    expect(await listRuns(folder)).toEqual(listing)
  }
  rmSync(file)
  expect(await listRuns(folder)).toEqual(listing)
  appendFileSync(folder.journal(runId), encodeCommit(CANCELLATION))
  expect((await listRuns(folder)).runs).toMatchObject([{ status: "cancelled" }])
})

test("the digest of many runs hides no change to any of them", async () => {
  const folder = await newFolder()
  const runIds = []
  for (let index = 0; index < 40; index++) runIds.push(await addRun(folder, `k${index}`))
  const [cancelled, damaged, removed, owned] = runIds
  const listing = await listRuns(folder)
  expect([await listRuns(folder), await listRuns(folder)]).toEqual([listing, listing])
  expect(readFileSync(folder.digest(), "utf8")).toContain(removed)

  appendFileSync(folder.journal(cancelled), encodeCommit(CANCELLATION))
  appendFileSync(folder.journal(damaged), `junk\n${encodeCommit([])}`)
  rmSync(folder.journal(removed))
  using _lock = await claimLock(folder.lock(owned, "owner"))
  const changed = await listRuns(folder)
  expect([changed.runs.length, changed.damaged.length]).toEqual([38, 1])
  rmSync(folder.path("runs"), { recursive: true })
  expect(await listRuns(folder)).toEqual(changed)
})

test("a damaged run hides no other, and its reader names the same place each time", async () => {
  const folder = await newFolder()
  const [sound, damaged] = [await addRun(folder, "a"), await addRun(folder, "b")]
  const offset = statSync(folder.journal(damaged)).size
  appendFileSync(folder.journal(damaged), `junk\n${encodeCommit([])}`)
  expect(await listRuns(folder)).toMatchObject({
    runs: [{ runId: sound }],
    damaged: [{ runId: damaged, code: "journal_corrupt", offset }],
  })
  const reader = new RunReader(folder, damaged)
  for (const _ of [1, 2]) expect(await reader.read().catch((error) => error.details.offset)).toBe(offset)
})

test("a key may be any text, belongs to its scope, and names its newest run", async () => {
  const folder = await newFolder()
  const key = `../${"経路".repeat(500)}`
  await bindKey(folder, "s", key, "old")
  await bindKey(folder, "s", key, "new")
  expect([runOfKey(folder, "s", key), runOfKey(folder, "other", key)]).toEqual(["new", undefined])
})

test("only a scope's owned runs count as active", async () => {
  const folder = await newFolder()
  using _elsewhere = await claimLock(folder.lock("a", "owner"), "other")
  using _keeper = await claimLock(folder.lock("b", "keeper"), "s")
  writeFileSync(folder.lock("killed", "owner"), "1\ns")
  expect(() => checkActiveRuns(folder, "s", 1)).not.toThrow()
  using _owner = await claimLock(folder.lock("b", "owner"), "s")
  expect(() => checkActiveRuns(folder, "s", 1)).toThrow("max_runs_per_session allows 1")
})

test("retention removes all of an old settled run, and nothing of any other", async () => {
  const folder = await newFolder()
  const settled = (key) => addRun(folder, key, CANCELLATION)
  const [expired, superseded, owned, damaged] = [
    await settled("a"),
    await settled("b"),
    await settled("c"),
    await settled("d"),
  ]
  const paused = await addRun(folder, "e")
  appendFileSync(folder.journal(damaged), `junk\n${encodeCommit([])}`)
  for (const runId of folder.runIds()) utimesSync(folder.journal(runId), 1, 1)
  const recent = await settled("b")
  using _lock = await claimLock(folder.lock(owned, "owner"))
  const pruning = { beforeMs: 2000, allows: () => true }

  await prune(folder, { ...pruning, dryRun: true })
  await prune(folder, { ...pruning, allows: () => false })
  expect(folder.runIds()).toHaveLength(6)
  expect((await prune(folder, pruning)).map(({ runId }) => runId).toSorted()).toEqual([expired, superseded].toSorted())
  expect(folder.runIds().toSorted()).toEqual([owned, damaged, paused, recent].toSorted())
  expect(everythingIn(folder).filter((path) => path.includes(expired))).toEqual([])
  expect([runOfKey(folder, "s", "a"), runOfKey(folder, "s", "b")]).toEqual([undefined, recent])
})
