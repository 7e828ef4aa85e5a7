import { expect, test } from "bun:test"
import { reconcile, reusable } from "./reconcile.ts"

const taskId = "run.1"
const found = (finding, unlaunched = 0) => reconcile({ unlaunched }, taskId, finding)

test("an attempt that is still running is adopted", () => {
  expect(found({ kind: "running" })).toEqual({ type: "adopt", taskId })
})

test("an attempt that has ended has its own outcome folded", () => {
  const outcome = { kind: "succeeded", output: { text: "done", bytes: 4 } }
  expect(found({ kind: "ended", outcome })).toEqual({ type: "outcome", taskId, outcome })
})

test("a launch that never began is made again three times, and then fails", () => {
  for (const before of [0, 1, 2]) expect(found({ kind: "unlaunched" }, before)).toEqual({ type: "relaunch", taskId })
  expect(found({ kind: "unlaunched" }, 3)).toEqual({
    type: "outcome",
    taskId,
    outcome: { kind: "failed", code: "start_failed", message: "4 launches in a row never began" },
  })
})

test("an attempt that began and left no outcome is lost, and is not launched again", () => {
  expect(found({ kind: "gone" })).toMatchObject({
    type: "outcome",
    taskId,
    outcome: { kind: "failed", code: "task_lost" },
  })
})

test("only nodes that have completed are reused", () => {
  const nodes = ["pending", "scheduled", "running", "blocked", "completed", "failed", "cancelled", "skipped"].map(
    (state) => ({ id: state, state }),
  )
  expect(reusable({ nodes, counts: { total: nodes.length } })).toEqual([{ type: "reuse", nodeId: "completed" }])
})
