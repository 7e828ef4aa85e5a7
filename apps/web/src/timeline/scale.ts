// A night's wait for a person would squeeze an hour's work into a sliver, so long lulls are cut out of the axis.

export type Stretch = [fromMs: number, toMs: number]

/** A lull is cut if it is longer than this share of all the work, and then takes `CUT_SHARE` of what is not cut. */
const LULL_SHARE = 0.5
const CUT_SHARE = 0.08
const SHORTEST_CUT_MS = 5000
const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000]
const STEPS_MS = [
  ...[10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12, 24, 168].map((count) => count * HOUR),
]

export interface Scale {
  /** From 0 to 1. */
  at: (ms: number) => number
  cuts: Stretch[]
  /** About `count` round times after the start, none of them in a cut. */
  ticks: (count: number) => number[]
}

export function scaleOf([startMs, endMs]: Stretch, work: Stretch[]): Scale {
  const lulls: Stretch[] = []
  let reachedMs = startMs
  for (const [fromMs, toMs] of [...work.toSorted(([a], [b]) => a - b), [endMs, endMs] as Stretch]) {
    if (fromMs > reachedMs) lulls.push([reachedMs, fromMs])
    reachedMs = Math.max(reachedMs, toMs)
  }
  const workMs = lulls.reduce((left, [fromMs, toMs]) => left - (toMs - fromMs), endMs - startMs)
  const isLong = ([fromMs, toMs]: Stretch): boolean => toMs - fromMs > Math.max(SHORTEST_CUT_MS, LULL_SHARE * workMs)
  const cuts = workMs > 0 ? lulls.filter(isLong) : []

  const cutWidthMs = CUT_SHARE * cuts.reduce((left, [fromMs, toMs]) => left - (toMs - fromMs), endMs - startMs)
  const shownMs = (ms: number): number =>
    cuts.reduce((sum, [fromMs, toMs]) => {
      const passedMs = Math.min(Math.max(ms, fromMs), toMs) - fromMs
      return sum - passedMs + (passedMs / (toMs - fromMs)) * cutWidthMs
    }, ms - startMs)
  const wholeMs = shownMs(endMs) || 1

  function ticks(count: number): number[] {
    const stepMs = STEPS_MS.find((step) => step >= wholeMs / count) ?? STEPS_MS.at(-1)!
    const bounds = [startMs, ...cuts.flat(), endMs]
    const found: number[] = []
    for (let index = 0; index < bounds.length; index += 2) {
      const firstMs = startMs + Math.ceil((bounds[index]! - startMs) / stepMs) * stepMs
      // Its label needs room before the next cut.
      for (let ms = firstMs; ms + stepMs / 2 < bounds[index + 1]!; ms += stepMs) found.push(ms)
    }
    return found
  }
  return { at: (ms) => Math.min(1, Math.max(0, shownMs(ms) / wholeMs)), cuts, ticks }
}
