import { spawn } from "node:child_process"
import { expect, test } from "bun:test"
import { isAlive, scratchRuns } from "../testing/harness.ts"
import { processTable, psTable } from "./table.ts"
import { stopTree } from "./tree.ts"

const scratch = scratchRuns()

function sleeper() {
  const child = spawn("sleep", ["60"], { detached: true, stdio: "ignore" })
  scratch().defer(() => child.kill())
  return child.pid
}

test("a recorded group is stopped only if its leader is the same process", async () => {
  const pid = sleeper()
  await stopTree({ recordedGroups: [{ id: pid, started: "another boot/1" }] })
  expect(isAlive(pid)).toBe(true)
  await stopTree({ recordedGroups: [{ id: pid, started: processTable.startOf(pid) }] })
  expect(isAlive(pid)).toBe(false)
})

test("ps tells one process from another by its start time", () => {
  const pid = sleeper()
  expect(Date.parse(`${psTable.startOf(pid)} UTC`)).toBeGreaterThan(0)
  expect(psTable.startOf(99_999_999)).toBeUndefined()
})
