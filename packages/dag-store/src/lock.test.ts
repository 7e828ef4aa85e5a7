import { afterEach, beforeAll, expect, test } from "bun:test"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"
import { claimLock, holderOf } from "./lock.ts"
import { scratchFolders } from "./testing/folders.ts"

const scratch = scratchFolders()
const source = join(import.meta.dirname, "testing", "lock-main.ts")
// Inside the package, so that Node finds the native module.
const bundle = join(import.meta.dirname, "..", "node_modules", ".cache", `lock-main-${process.pid}.mjs`)
const children = []

beforeAll(async () => {
  const { outputs } = await Bun.build({ entrypoints: [source], target: "node", external: ["fs-native-extensions"] })
  await Bun.write(bundle, outputs[0])
  return () => rmSync(bundle)
})
afterEach(() => children.splice(0).forEach((child) => child.kill("SIGKILL")))

async function start(runtime, role, path) {
  const child = spawn(runtime === "bun" ? process.execPath : "node", [bundle, role, path], {
    stdio: ["pipe", "pipe", "inherit"],
  })
  children.push(child)
  const exited = once(child, "exit")
  await once(child.stdout, "data")
  return { child, exited }
}

test.each(["bun", "node"])("a lock held by %s excludes others until its holder is killed", async (runtime) => {
  const path = join(scratch(), "lock")
  const { child, exited } = await start(runtime, "hold", path)
  expect(await claimLock(path)).toBeUndefined()
  expect(holderOf(path)).toMatchObject({ pid: child.pid })
  child.kill("SIGKILL")
  await exited
  expect(holderOf(path)).toBeUndefined()
  using lock = await claimLock(path)
  expect(lock).toBeDefined()
})

test("probes never make a claim fail", async () => {
  const path = join(scratch(), "lock")
  await Promise.all([start("bun", "probe", path), start("node", "probe", path)])
  for (let claims = 0; claims < 300; claims++) {
    // As a killed holder leaves it, so that there is a file to probe.
    await Bun.write(path, "")
    using lock = await claimLock(path)
    expect(lock).toBeDefined()
  }
})

test("there are never two holders, though each deletes the file as it lets go", async () => {
  const path = join(scratch(), "lock")
  const gate = await claimLock(path)
  const rivals = await Promise.all(["bun", "node", "bun", "node"].map((runtime) => start(runtime, "contend", path)))
  gate.release()
  expect(await Promise.all(rivals.map(async ({ exited }) => (await exited)[0]))).toEqual([0, 0, 0, 0])
  expect(existsSync(path)).toBe(false)
})

test("a lock excludes its own process too, and a probe from there does not free it", async () => {
  const path = join(scratch(), "lock")
  using _lock = await claimLock(path, "two\nlines")
  expect(holderOf(path)).toEqual({ pid: process.pid, scope: "two\nlines" })
  expect(await claimLock(path)).toBeUndefined()
})

test("a holder whose file was deleted knows it, and leaves the next holder's file alone", async () => {
  const path = join(scratch(), "lock")
  const first = await claimLock(path)
  rmSync(path)
  using second = await claimLock(path)
  expect(first.isInPlace()).toBe(false)
  first.release()
  expect(second.isInPlace()).toBe(true)
})
