import { expect, onTestFinished, spyOn, test } from "bun:test"
import { Guard } from "./guard.ts"

test("an errand's clock stands still from when its time runs out until it is extended", () => {
  const now = spyOn(performance, "now")
  onTestFinished(() => now.mockRestore())
  const guard = new Guard(() => new Promise(() => {}))
  const at = (ms, { extend = false } = {}) => {
    now.mockReturnValue(ms)
    if (extend) guard.extend("run.1", 10)
    return guard.nowMs("run.1")
  }
  const extend = true
  expect([at(0, { extend }), at(5, { extend }), at(15), at(90), at(100, { extend }), at(103)]).toEqual([
    0, 5, 15, 15, 15, 18,
  ])
})
