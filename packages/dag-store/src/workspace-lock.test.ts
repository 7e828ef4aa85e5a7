import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterEach, expect, test } from "bun:test"
import { claimLock } from "./lock.ts"
import { StateFolder } from "./state-folder.ts"
import { workspaceLock } from "./workspace-lock.ts"

const cleanups = []
afterEach(() => {
  while (cleanups.length > 0) cleanups.pop()()
})

async function until(condition) {
  while (!condition()) await Bun.sleep(5)
}

async function scratch() {
  const folder = new StateFolder(mkdtempSync(join(tmpdir(), "dag-lock-")))
  cleanups.push(() => rmSync(folder.root, { recursive: true, force: true }))
  await folder.create()
  function open(runId, workspace = "/w") {
    const lock = workspaceLock(folder, { workspace, runId }, () => lock.changes++)
    cleanups.push(() => lock.close())
    return Object.assign(lock, { changes: 0 })
  }
  /** A process in which `script` can use `lock`, and `granted(hold)` to wait for it. */
  function spawn(runId, script) {
    const program = `import { StateFolder, workspaceLock } from ${JSON.stringify(join(import.meta.dir, "index.ts"))}
      let wake
      const lock = workspaceLock(new StateFolder("."), { workspace: "/w", runId: "${runId}" }, () => wake?.())
      async function granted(hold) {
        while (!lock.update(undefined, hold)) await new Promise((resolve) => (wake = resolve))
        lock.update(hold, undefined)
      }
      ${script}`
    const child = Bun.spawn([process.execPath, "-e", program], { cwd: folder.root })
    cleanups.push(() => child.kill("SIGKILL"))
    return child
  }
  return { folder, open, spawn }
}

test("runs share the lock, each workspace has its own, and nothing is left behind", async () => {
  const { folder, open } = await scratch()
  const locks = [open("a"), open("b"), open("c", "/other")]
  expect(locks.map((lock, index) => lock.update(undefined, index < 2 ? "shared" : "alone"))).toEqual([true, true, true])
  expect(locks[0].update("shared", "shared")).toBe(true)
  expect(locks[0].update("shared", "alone")).toBe(false)
  expect(locks[2].update("alone", "alone")).toBe(false)
  for (const lock of locks) lock.update(undefined, undefined)
  expect(folder.names("locks")).toEqual([])
})

test("turns go first in, first out, and a busy run gives way", async () => {
  const { open } = await scratch()
  const [busy, writer, late] = [open("busy"), open("writer"), open("late")]
  expect(busy.update(undefined, "shared")).toBe(true)
  expect([writer.update(undefined, "alone"), late.update(undefined, "shared")]).toEqual([false, false])
  await until(() => !busy.update("shared", "shared"))
  expect(busy.update(undefined, "shared")).toBe(false)
  await until(() => writer.changes > 0)
  expect(writer.update(undefined, "alone")).toBe(true)
  writer.update("alone", "alone")
  expect(writer.update(undefined, "alone")).toBe(false)
  await until(() => busy.changes > 0 && late.changes > 0)
  expect([busy.update(undefined, "shared"), late.update(undefined, "shared")]).toEqual([true, true])
})

test("a run that was told to wait is told when its rival has left", async () => {
  const { open } = await scratch()
  const [busy, writer] = [open("busy"), open("writer")]
  busy.update("shared", "shared")
  writer.update(undefined, "alone")
  await until(() => !busy.update("shared", "shared"))
  writer.close()
  await until(() => busy.changes > 0)
  expect(busy.update("shared", "shared")).toBe(true)
})

test("a killed owner's hold lasts as long as its keeper", async () => {
  const { folder, open, spawn } = await scratch()
  const keeper = await claimLock(folder.lock("dead", "keeper"))
  await spawn("dead", `await granted("alone"); process.kill(process.pid, "SIGKILL")`).exited
  const other = open("other")
  expect(other.update(undefined, "shared")).toBe(false)
  keeper.release()
  await until(() => other.changes > 0)
  expect(other.update(undefined, "shared")).toBe(true)
})

test("the next owner takes over a hold, or ends it if the work is over", async () => {
  const { folder, open } = await scratch()
  using _keeper = await claimLock(folder.lock("run", "keeper"))
  for (const owner of [open("run"), open("run")]) {
    owner.update("shared", undefined)
    owner.close()
    const other = open("other")
    expect(other.update(undefined, "alone")).toBe(false)
    other.close()
  }
  open("run").update(undefined, undefined)
  expect(open("other").update(undefined, "alone")).toBe(true)
})

test("a state folder that vanishes excludes nobody", async () => {
  const { folder, open } = await scratch()
  const [first, second] = [open("a"), open("b")]
  first.update("alone", undefined)
  second.update(undefined, "alone")
  rmSync(folder.root, { recursive: true })
  await until(() => second.update(undefined, "alone"))
  expect(first.update(undefined, "shared")).toBe(true)
})

test("no process works while another holds the lock alone", async () => {
  const { folder, spawn } = await scratch()
  const script = (turn) => `for (let turn = ${turn}; turn < ${turn + 6}; turn++) {
      const hold = turn % 3 ? "shared" : "alone"
      await granted(hold)
      require("node:fs").appendFileSync("log", "+" + hold + "\\n")
      await Bun.sleep(30)
      require("node:fs").appendFileSync("log", "-" + hold + "\\n")
    }
    lock.update(undefined, undefined)`
  expect(await Promise.all([0, 1, 2].map((turn) => spawn(`run${turn}`, script(turn)).exited))).toEqual([0, 0, 0])
  const log = (await Bun.file(join(folder.root, "log")).text()).trim().split("\n")
  const holders = { shared: 0, alone: 0 }
  for (const line of log) {
    holders[line.slice(1)] += line[0] === "+" ? 1 : -1
    if (holders.alone > 0) expect(holders).toEqual({ shared: 0, alone: 1 })
  }
  expect(log).toHaveLength(36)
})
