import { expect, test } from "bun:test"
import { after, specOf } from "./testing/rig.ts"
import { transcript } from "./testing/transcript.ts"

test("one node's events come in the inherited order, and it starts only after they are synced", async () => {
  const { journal } = await transcript(
    specOf({ a: {} }),
    `
    > resume
    run.started generation=1
    a: pending -> scheduled (scheduled)
    wave.started 0 a
    task-attached a run.1
    a: scheduled -> running (started)
    sync
    start a run.1 attempt=1
    reply
    > a succeeds
    a: running -> completed (succeeded)
    wave.completed 0 a
    run.completed
    sync
    owner lets go`,
  )
  expect(journal[0]).toMatchObject({ type: "dag.run.created", runKey: "k", nodeCount: 1, edgeCount: 0 })
  expect(journal.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9])
})

test("a node starts once its own dependencies have completed, whatever else of their wave still runs", () =>
  transcript(
    specOf({ a: {}, slow: {}, b: after("a"), both: after("b", "slow") }),
    `
    > resume ... ^start
    start a run.1 attempt=1
    start slow run.2 attempt=1
    > a succeeds ... ^start
    start b run.3 attempt=1
    > b succeeds ... ^start
    > slow succeeds ... ^start
    start both run.4 attempt=1`,
  ))

test("without estimates, ready nodes go first in, first out, and ties go in declared order", () =>
  transcript(
    specOf({ late: after("z"), z: {}, y: {}, x: {} }, { concurrency: 1 }),
    `
    > resume ... -> scheduled|^start
    z: pending -> scheduled (scheduled)
    y: pending -> scheduled (task_queued 1)
    x: pending -> scheduled (task_queued 2)
    start z run.1 attempt=1
    > z succeeds ... -> scheduled|^start
    late: pending -> scheduled (task_queued 2)
    start y run.2 attempt=1
    > y succeeds ... ^start
    start x run.3 attempt=1
    > x succeeds ... ^start
    start late run.4 attempt=1`,
  ))

test("with estimates, the longest remaining path goes first, even past nodes that were ready earlier", () =>
  transcript(
    specOf(
      {
        short: { estimate: "2s" },
        long: { estimate: "5s" },
        head: { estimate: "1s" },
        tail: { estimate: "9s", ...after("head") },
      },
      { concurrency: 1 },
    ),
    `
    > resume ... ^start
    start head run.1 attempt=1
    > head succeeds ... ^start
    start tail run.2 attempt=1
    > tail succeeds ... ^start
    start long run.3 attempt=1`,
  ))

test("a wave starts with each admission, and completes once, in whatever order its members finish", () =>
  transcript(
    specOf({ a: {}, b: {}, c: after("a"), d: after("b"), e: after("c") }),
    `
    > resume ... ^wave
    wave.started 0 a,b
    > a succeeds ... ^wave
    wave.started 1 c
    > c succeeds ... ^wave
    wave.started 2 e
    > e fails ... ^wave
    wave.completed 2 e
    > b succeeds ... ^wave
    wave.completed 0 a,b
    wave.started 1 d
    > d succeeds ... ^wave
    wave.completed 1 c,d`,
  ))

test("other branches go on after a failure, and its dependents are skipped only once nothing is in flight", () =>
  transcript(
    specOf({ a: {}, b: after("a"), c: after("b"), x: {}, y: after("x") }),
    `
    > resume ...
    > a fails
    a: running -> failed (failed task_error)
    sync
    > x succeeds ... skipped|^start
    start y run.3 attempt=1
    > y succeeds
    y: running -> completed (succeeded)
    b: pending -> skipped (skipped)
    c: pending -> skipped (skipped)
    wave.completed 1 b,y
    wave.completed 2 c
    run.failed error=a
    sync
    owner lets go`,
  ))

test("a failed run's error is the first by wave, then by declared order, and not the first in time", () =>
  transcript(
    specOf({ deep: after("root"), root: {}, first: {}, second: {} }),
    `
    > resume ...
    > root succeeds ...
    > deep fails ...
    > second fails ...
    > first fails ... ^run
    run.failed error=first`,
  ))

test("a launch carries the goal, and an agent gets default timeouts that a command does not", async () => {
  const nodes = { agent: {}, quiet: { subagent_type: "command" }, command: { run: "true" }, own: { timeout: "90s" } }
  const { launches } = await transcript(specOf(nodes, { goal: "Ship it." }), "> resume ...")
  expect(launches[0].prompt).toBe("The goal of the whole plan: Ship it.\n\nYour task:\ndo agent")
  expect(launches.map(({ timeoutMs, idleTimeoutMs }) => [timeoutMs, idleTimeoutMs])).toEqual([
    [7_200_000, 1_800_000],
    [7_200_000, undefined],
    [undefined, undefined],
    [90_000, 1_800_000],
  ])
})
