import * as fc from "fast-check"

/** `DAG_FUZZ=50` tries fifty times as much, from another seed. */
const SCALE = Number(process.env.DAG_FUZZ ?? 1)

export const samples = (arbitrary, count) => fc.sample(arbitrary, { seed: SCALE, numRuns: count * SCALE })

/** Text that is made of these pieces, and now and then of any character. */
export function textsOf(pieces: string[], maxLength = 20) {
  const unit = fc.oneof(
    { arbitrary: fc.constantFrom(...pieces), weight: 9 },
    fc.string({ unit: "binary", maxLength: 1 }),
  )
  return fc.string({ unit, maxLength, size: "max" })
}

/** Undefined takes a field away. None of the texts is a program or a path that exists. */
const JUNK = [
  undefined,
  null,
  true,
  0,
  -1,
  1.5,
  1e308,
  "",
  "junk",
  "__proto__",
  "\0",
  [],
  [null],
  [[]],
  {},
  { toString: 1 },
]

/** One of these JSON values, with junk in place of one or two of its parts. */
export function damaged(values: unknown[]) {
  return fc.constantFrom(...values).chain((value) => {
    const edit = fc.tuple(fc.constantFrom(...pathsIn(value)), fc.constantFrom(...JUNK))
    return fc.array(edit, { minLength: 1, maxLength: 2 }).map((edits) => edits.reduce(edited, value))
  })
}

function pathsIn(value) {
  const parts = typeof value === "object" && value !== null ? Object.entries(value) : []
  return parts.flatMap(([key, part]) => [[key], ...pathsIn(part).map((path) => [key, ...path])])
}

function edited(value, [[key, ...rest], junk]) {
  if (key === undefined) return junk
  const part = edited(value?.[key], [rest, junk])
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: part })
}
