import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { hasSpentShare } from "./budget.ts"

test("launches that are all within their shares are together within what was left", async () => {
  const launch = fc.record({ counted: fc.integer({ min: 1, max: 500 }), more: fc.nat(500) })
  const property = fc.property(
    fc.integer({ min: 1, max: 3000 }),
    fc.array(launch, { minLength: 1, maxLength: 6 }),
    (tokens, launches) => {
      const counted = launches.map((each, id) => [id, { tokens: each.counted, usd: 0 }])
      const bequest = { left: { tokens }, counted, atMs: 0 }
      const stopped = launches.map((each, id) =>
        hasSpentShare(bequest, id, { tokens: each.counted + each.more, usd: 0 }, 0),
      )
      const total = launches.reduce((sum, { more }) => sum + more, 0)
      if (!stopped.includes(true)) expect(total).toBeLessThan(tokens)
      if (!stopped.includes(false)) expect(total).toBeGreaterThanOrEqual(tokens)
    },
  )
  await fc.assert(property, { seed: 8, numRuns: 500 })
})

test("time runs from the owner's last word, and an agent that reports no cost cannot be held to one", () => {
  const timed = { left: {}, counted: [], leftMs: 500, atMs: 1000 }
  expect([1499, 1500].map((nowMs) => hasSpentShare(timed, "a", undefined, nowMs))).toEqual([false, true])
  const priced = { left: { usd: 5 }, counted: [], atMs: 0 }
  const reports = [undefined, { tokens: 9, usd: 0.1 }, { tokens: 9, usd: 0 }]
  expect(reports.map((spending) => hasSpentShare(priced, "a", spending, 0))).toEqual([false, false, true])
})
