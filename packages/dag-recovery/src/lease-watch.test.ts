import { expect, test } from "bun:test"
import { setImmediate as nextTurn } from "node:timers/promises"
import { watchLease } from "./lease-watch.ts"

/** A lease that the test hands from holder to holder. `probe` lets the watch take its next look. */
function watching(holder, row = { status: "paused", pause: { reason: "interrupted" } }) {
  const timers = []
  const closing = new AbortController()
  const scene = {
    holder,
    row,
    claims: 0,
    claim: async () => void (scene.holder = "us"),
    close: () => closing.abort(),
    async probe() {
      for (const callback of timers.splice(0)) callback()
      await nextTurn()
    },
  }
  const lease = {
    isHeld: () => scene.holder !== undefined,
    read: async () => scene.row,
    claim() {
      scene.claims++
      return scene.claim()
    },
  }
  const clock = { after: (_delayMs, callback) => timers.push(callback) }
  return Object.assign(scene, { over: watchLease(lease, () => scene.holder === "us", clock, closing.signal) })
}

test("a run with no owner is claimed at once", async () => {
  const scene = watching(undefined)
  await scene.over
  expect(scene.claims).toBe(1)
})

test("a run that this engine owns is neither waited for nor claimed", async () => {
  const scene = watching("us")
  await scene.over
  expect(scene.claims).toBe(0)
})

test("a live owner is never displaced, and is succeeded at the first look after it has gone", async () => {
  const scene = watching("another", { status: "paused", pause: { reason: "session_shutdown" } })
  for (let looks = 0; looks < 100; looks++) await scene.probe()
  expect(scene.claims).toBe(0)
  scene.holder = undefined
  await scene.probe()
  expect(scene.holder).toBe("us")
  await scene.over
})

test("when another process claims first, the watch goes on", async () => {
  const scene = watching(undefined)
  scene.claim = async () => void (scene.holder = scene.claims === 1 ? "quicker" : "us")
  await scene.probe()
  expect(scene.holder).toBe("quicker")
  scene.holder = undefined
  await scene.probe()
  await scene.over
  expect([scene.holder, scene.claims]).toEqual(["us", 2])
})

test.each([
  ["has completed", { status: "completed" }],
  ["has failed", { status: "failed" }],
  ["was cancelled", { status: "cancelled" }],
  ["a person has paused", { status: "paused", pause: { reason: "user" } }],
])("a run that %s is left alone when its owner goes", async (_how, row) => {
  const scene = watching("another", row)
  scene.holder = undefined
  await scene.probe()
  await scene.over
  expect(scene.claims).toBe(0)
})

test("the watch ends without a claim when the engine closes", async () => {
  const scene = watching("another")
  scene.close()
  await scene.probe()
  await scene.over
  expect(scene.claims).toBe(0)
})

test("the watch claims nothing if the engine closes while it reads the run", async () => {
  const { promise, resolve } = Promise.withResolvers()
  const scene = watching(undefined, promise)
  await scene.probe()
  scene.close()
  resolve({ status: "paused", pause: { reason: "interrupted" } })
  await scene.over
  expect(scene.claims).toBe(0)
})

test("a claim that is refused ends the watch with the cause", async () => {
  const scene = watching(undefined)
  scene.claim = () => Promise.reject(new Error("the disk is full"))
  await expect(scene.over).rejects.toThrow("the disk is full")
})
