import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { formatDuration, MAX_DURATION_MS, parseDuration } from "./duration.ts"

test.each([
  ["250ms", 250],
  ["90s", 90_000],
  ["1h30m", 5_400_000],
  ["1 h 30 m", 5_400_000],
  ["1.1h", 3_960_000],
  ["2d", 172_800_000],
])("%s is %d milliseconds", (text, ms) => expect(parseDuration(text)).toBe(ms))

test.each(["", "90", "-1s", "1,5s", "30m1h", "1s1s", "1M", "2 hours", "1e3s"])("%j is not a duration", (text) =>
  expect(parseDuration(text)).toBeUndefined(),
)

test("a formatted duration reads back as nearly the same", async () => {
  await fc.assert(
    fc.property(fc.oneof(fc.nat(4_000_000), fc.nat(MAX_DURATION_MS)), (ms) => {
      expect(Math.abs(parseDuration(formatDuration(ms))! - ms)).toBeLessThanOrEqual(ms / 20)
    }),
    { seed: 1, numRuns: 500 },
  )
})
