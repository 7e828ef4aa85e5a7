import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { hrefOf, routeOf } from "./route.ts"

const name = fc.string({ unit: "grapheme", minLength: 1 }).chain((text) => fc.constantFrom(text, `${text}/?&#%+= [0]`))

test("a route comes back from its address, whatever its names hold", async () => {
  const routes = fc.record(
    { run: name, view: name, node: name, tab: name, attempt: fc.integer({ min: 1 }) },
    { requiredKeys: ["run"] },
  )
  await fc.assert(
    fc.property(
      routes,
      (route) => void expect(routeOf(new URL(hrefOf(route), "http://localhost").hash)).toEqual({ ...route }),
    ),
    { seed: 7 },
  )
})

test("a mangled address gives what can be read of it", () => {
  expect(routeOf("")).toEqual({})
  expect(routeOf("#/%E0%/graph/more?attempt=-1&node=a")).toEqual({ run: "\uFFFD%", view: "graph", node: "a" })
})
