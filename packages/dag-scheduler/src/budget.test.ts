import { expect, test } from "bun:test"
import { after, specOf } from "./testing/rig.ts"
import { transcript } from "./testing/transcript.ts"

const within = (time, nodes) => specOf(nodes, { budget: { time } })

test("a spent budget stops agents, lets commands finish, and holds until a resume raises it", () =>
  transcript(
    within("10s", { agent: {}, command: { run: "true" }, next: after("command") }),
    `
    > resume ... ^wake
    wake in 10000 ms
    > wait 10000
    run.paused reason=budget
    stopping agent (pause)
    sync
    stop run.1
    > agent stops; command succeeds ... ->|^start|^owner
    agent: running -> pending (interrupted)
    command: running -> completed (succeeded)
    owner lets go
    > resume --automatic ... ^run
    > resume ... ^re
    refused budget_spent: The run has been active for 10s, and its budget is 10s. Raise the total: dag resume run --budget time=20s
    > resume 15000 ... ^start|^wake
    start agent run.3 attempt=1 continues=run.1
    start next run.4 attempt=1
    wake in 5000 ms`,
  ))

test("active time adds up across resumes, and neither a pause nor a dead owner's absence counts", () =>
  transcript(
    within("10s", { a: {}, b: after("a"), c: after("b") }),
    `
    > resume ...
    > wait 3000; pause; a succeeds ...
    > wait 60000; resume ... ^wake
    wake in 7000 ms
    > wait 1000; b succeeds ...
    > crash; wait 60000; resume ... ^wake
    wake in 6000 ms`,
  ))

test("what an agent worked while the run had no owner is charged, once", async () => {
  const rig = await transcript(
    within("10s", { a: {}, b: {}, c: after("a", "b") }),
    `
    > resume ...
    > crash; wait 60000; resume ... ^wake
    wake in 10000 ms
    > a succeeds after 4000; b succeeds after 3000 ... ^wake
    wake in 6000 ms`,
  )
  expect(rig.launches.map(({ budgetMs }) => budgetMs)).toEqual([10_000, 10_000, 6000])
})

test("a spent budget stops a reviewer, and the work is not paid for again", () =>
  transcript(
    within("10s", { a: { judgment: "It is good." } }),
    `
    > resume ...
    > a succeeds ...
    > wait 10000 ... ^run|->|^owner
    run.paused reason=budget
    a: running -> pending (interrupted)
    owner lets go
    > resume 20000 ... ^start|-> running
    a: scheduled -> running (started)`,
  ))

test("a run whose last command finishes after its time still completes", () =>
  transcript(
    within("1s", { a: { run: "true" } }),
    `
    > resume ...
    > wait 1000 ...
    > a succeeds ... ^run
    run.completed`,
  ))

test("an amendment raises the budget without changing the work, and the plan as it was does not undo a resume's raise", () => {
  const plans = { same: within("1s", { a: {} }), more: within("9s", { a: {} }) }
  expect(plans.more.fingerprint).toBe(specOf({ a: {} }).fingerprint)
  return transcript(
    plans.same,
    `
    > resume 5000 ... ^wake
    wake in 5000 ms
    > pause ...
    > resume same ... ^wake
    wake in 5000 ms
    > amend more ... ->|^wake
    wake in 9000 ms`,
    plans,
  )
})
