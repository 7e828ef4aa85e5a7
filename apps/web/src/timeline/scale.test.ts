import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { scaleOf } from "./scale.ts"

const [MINUTE, HOUR] = [60_000, 3_600_000]

test("a night's wait is cut out, and leaves the work most of the axis", () => {
  const morning = 9 * HOUR
  const { at, cuts } = scaleOf(
    [0, morning + 10 * MINUTE],
    [
      [0, 10 * MINUTE],
      [morning, morning + 10 * MINUTE],
    ],
  )
  expect(cuts).toEqual([[10 * MINUTE, morning]])
  expect(at(10 * MINUTE)).toBeWithin(0.45, 0.5)
})

test("time runs one way from 0 to 1, and no cut holds work or a tick", async () => {
  const stretch = fc.tuple(fc.nat(10 * HOUR), fc.nat(20 * MINUTE)).map(([from, length]) => [from, from + length])
  await fc.assert(
    fc.property(fc.array(stretch, { maxLength: 8 }), fc.nat(HOUR), (work, tailMs) => {
      const endMs = Math.max(1, ...work.flat()) + tailMs
      const { at, cuts, ticks } = scaleOf([0, endMs], work)
      const places = [0, ...work.flat(), ...ticks(8), endMs].sort((a, b) => a - b).map(at)
      expect(places).toEqual(places.toSorted((a, b) => a - b))
      expect([places[0], places.at(-1)]).toEqual([0, 1])
      const isCut = (ms) => cuts.some(([from, to]) => from < ms && ms < to)
      expect([...work.flat(), ...ticks(8)].some(isCut)).toBe(false)
    }),
    { seed: 7 },
  )
})
