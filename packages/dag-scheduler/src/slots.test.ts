import { expect, test } from "bun:test"
import { SlotPool } from "./slots.ts"
import { Rig, specOf } from "./testing/rig.ts"
import { transcript } from "./testing/transcript.ts"

test("runs that share slots get them first come, first served", async () => {
  const slots = new SlotPool(1)
  const first = new Rig(specOf({ a: {}, b: {}, c: { dependsOn: ["a"] } }), slots)
  const second = new Rig(specOf({ x: {} }), slots)
  await transcript(first, "> resume ... ^start\nstart a run.1 attempt=1")
  await transcript(second, "> resume ... ^start")
  await transcript(
    first,
    `
    > a succeeds ... ^start
    start b run.2 attempt=1
    > b succeeds ... ^start`,
  )
  await transcript(
    second,
    `
    > nothing ... ^start
    start x run.1 attempt=1
    > x succeeds ...`,
  )
  await transcript(first, "> nothing ... ^start\nstart c run.3 attempt=1")
})

test("a run that pauses gives up its place in the line", async () => {
  const slots = new SlotPool(1)
  const [holder, paused, last] = [1, 2, 3].map(() => new Rig(specOf({ a: {} }), slots))
  await transcript(holder, "> resume ...")
  await transcript(paused, "> resume ...\n> pause ...")
  await transcript(last, "> resume ... ^start")
  await transcript(holder, "> a succeeds ...")
  await transcript(last, "> nothing ... ^start\nstart a run.1 attempt=1")
})

test("adopted attempts may exceed the slots, and nothing starts until they no longer fill them", () => {
  const slots = new SlotPool(2)
  let grants = 0
  const [adopter, waiter] = [slots.join(() => {}), slots.join(() => grants++)]
  adopter.update(3, 0)
  expect(waiter.update(0, 1)).toBe(0)
  adopter.update(2, 0)
  expect(grants).toBe(0)
  adopter.update(1, 0)
  expect([grants, waiter.update(0, 1)]).toEqual([1, 1])
})
