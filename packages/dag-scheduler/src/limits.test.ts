import { expect, test } from "bun:test"
import { activeMsOf, snapshotOf } from "@omo-dag/core"
import { after, specOf } from "./testing/rig.ts"
import { transcript } from "./testing/transcript.ts"

const other = { subagent_type: "other" }
const judged = { judgment: { criterion: "It is good.", subagent_type: "judge" } }
const DAY_MS = 86_400_000

test("a limited node frees its slot and holds back only its own agent, and goes on first at the reset", async () => {
  const rig = await transcript(
    specOf({ a: {}, b: {}, c: other, d: after("a") }, { concurrency: 1 }),
    `
    > resume ...
    > a limited 5000 ... ^agent|->|^start|^wake
    agent.limited pi until 5000
    a: running -> blocked (usage_limit)
    c: scheduled -> running (started)
    start c run.2 attempt=1
    wake in 5000 ms
    > c succeeds; wait 4999 ... ^start|skipped`,
  )
  const wait = { agent: "pi", message: "limit reached", until: new Date(5000).toISOString() }
  const { nodes, limits } = snapshotOf(rig.state, {}, () => "")
  expect([nodes[0].blocked, limits]).toEqual([{ reason: "usage_limit", ...wait }, [wait]])
  await transcript(
    rig,
    `
    > wait 1 ... ^agent|^start
    agent.released agent=pi to=open
    start a run.3 attempt=1 continues=run.1
    > a succeeds ... ^agent|^start
    agent.released agent=pi to=recovered
    start b run.4 attempt=1`,
  )
})

test("a wait survives a kill, and uses none of the node's retries", () =>
  transcript(
    specOf({ a: { subagent_type: "command", retries: 1 } }),
    `
    > resume ...
    > a limited 5000 ...
    > crash; wait 2000; resume ... ^start|^wake
    wake in 3000 ms
    > wait 3000 ... ^start
    start a run.2 attempt=1 continues=run.1
    > a fails ... ->
    a: running -> blocked (failed task_error)`,
  ))

test("with no reset the wait doubles, limits met together count once, and one probe goes ahead of the rest", () =>
  transcript(
    specOf({ a: {}, b: {}, c: {} }),
    `
    > resume ...
    > a limited; b limited; c limited ... ^agent
    agent.limited pi until 1000 (a guess)
    > wait 1000 ... ^agent|^start
    agent.released agent=pi to=probing
    start a run.4 attempt=1 continues=run.1
    > a limited ... ^agent|^start
    agent.limited pi until 3000 (a guess)
    > wait 2000 ... ^start
    start a run.5 attempt=1 continues=run.1
    > wait 60000 ... ^agent|^start
    agent.released agent=pi to=open
    start b run.6 attempt=1 continues=run.2
    start c run.7 attempt=1 continues=run.3`,
  ))

test("back-offs stay within a quarter of an hour, and add up to a pause after a day", async () => {
  const rig = await transcript(specOf({ a: {} }), "> resume ...")
  let [waitedMs, longestMs] = [0, 0]
  while (rig.state.status === "running") {
    await transcript(rig, "> a limited ...")
    const waitMs = Date.parse(rig.state.limits.get("pi").wait.until) - waitedMs
    const stepMs = Math.min(waitMs, DAY_MS - waitedMs)
    await transcript(rig, `> wait ${stepMs} ...`)
    waitedMs += stepMs
    longestMs = Math.max(longestMs, waitMs)
  }
  expect([rig.state.pauseReason, waitedMs, longestMs]).toEqual(["usage_limit", DAY_MS, 900_000])
})

test("a day of waiting pauses the run; only a person's resume lifts that, and it tries at once", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > a limited ${3 * DAY_MS} ...
    > wait ${DAY_MS} ... ^run|^owner
    run.paused reason=usage_limit
    owner lets go
    > resume --automatic ... ^run|^start
    > resume ... ^agent|^start
    agent.released agent=pi to=probing
    start a run.2 attempt=1 continues=run.1
    > a limited ${3 * DAY_MS} ... ^run|^wake
    wake in ${DAY_MS} ms`,
  ))

test("a limit that nothing waits for any more pauses nothing", () =>
  transcript(
    specOf({ a: {}, b: other }),
    `
    > resume ...
    > a limited ${3 * DAY_MS}; cancel a ...
    > wait ${DAY_MS} ... ^run|^agent
    agent.released agent=pi to=recovered`,
  ))

test("a retry of a waiting node tries it now, in the same conversation", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > a limited 5000 ...
    > retry a ... ^start
    start a run.2 attempt=1 continues=run.1`,
  ))

test("a run that only waits uses none of its time", async () => {
  const rig = await transcript(
    specOf({ a: {} }, { budget: { time: "10s" } }),
    `
    > resume ...
    > wait 1000; a limited 61000 ...
    > wait 60000 ... ^run|^start
    start a run.2 attempt=1 continues=run.1`,
  )
  expect(activeMsOf(rig.state, rig.state.updatedAt)).toBe(1000)
})

test("a limited node keeps its work and its worktree", () =>
  transcript(
    specOf({ a: {}, b: other }, { workspace: "worktree", concurrency: 1 }),
    `
    > resume ...
    > a limited 5000 ... ^do|blocked
    do a capture
    a: running -> blocked (usage_limit)
    do b prepare in=agent-2 tip=base
    > b succeeds ...
    > wait 5000 ... ^do
    do a prepare in=agent-1 tip=base+b1 carry=a1`,
  ))

test("a correction that falls due while its agent is limited waits with no slot", () =>
  transcript(
    specOf({ a: { checks: ["test"] }, b: {} }, { workspace: "worktree" }),
    `
    > resume ...
    > a succeeds; b limited 5000 ...
    > a flunks ... ^start|^a: running
    a: running -> pending (interrupted)
    > wait 5000 ... ^start a
    start a run.12 attempt=2`,
  ))

test.each(["shared", "worktree"])(
  "in %s mode a limited reviewer is waited for, and no author runs again",
  (workspace) =>
    transcript(
      specOf({ a: judged }, { workspace }),
      `
    > resume ...
    > a succeeds ...
    > a aborts limited 5000 ... ^agent|->
    agent.limited judge until 5000
    a: running -> blocked (usage_limit)
    > wait 5000 ... ^start|-> running
    a: scheduled -> running (started)
    > a passes ... ^start|^run
    run.completed accepted`,
    ),
)

test("a limited final reviewer is waited for too", () =>
  transcript(
    specOf({ a: {} }, { finalJudgment: judged.judgment }),
    `
    > resume ...
    > a succeeds ...
    > final aborts limited 5000 ... ^agent|^acceptance|^run
    agent.limited judge until 5000
    acceptance.abandoned
    > wait 5000 ... ^acceptance|^start
    acceptance.began
    > final passes ... ^run
    run.completed accepted`,
  ))

test("an agent that is full stands in no other's way, and its concurrency is no part of the work", () => {
  const nodes = { a: {}, b: {}, c: {}, d: other, e: { run: "true" } }
  const plans = { two: specOf(nodes, { agents: { pi: { concurrency: 2 } } }) }
  expect(plans.two.fingerprint).toBe(specOf(nodes).fingerprint)
  return transcript(
    specOf(nodes, { agents: { pi: { concurrency: 1 } } }),
    `
    > resume ... ^start
    start a run.1 attempt=1
    start d run.2 attempt=1
    start e run.3 attempt=1
    > a succeeds ... ^start
    start b run.4 attempt=1
    > resume two ... ^start
    start c run.5 attempt=1`,
    plans,
  )
})

test("reviews count against their agent's concurrency", () =>
  transcript(
    specOf({ a: judged, b: judged }, { workspace: "worktree", agents: { judge: { concurrency: 1 } } }),
    `
    > resume ...
    > a succeeds; b succeeds ... ^do . review
    do a review in=agent-1 change=base,base+a1
    > a passes ... ^do . review
    do b review in=agent-2 change=base+a1,base+a1+b1`,
  ))
