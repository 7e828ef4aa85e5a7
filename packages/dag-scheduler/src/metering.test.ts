import { expect, test } from "bun:test"
import { after, specOf } from "./testing/rig.ts"
import { transcript } from "./testing/transcript.ts"

test("what agents use side by side adds up as they work, and a spent budget stops them but no command", () =>
  transcript(
    specOf({ a: {}, b: {}, c: { run: "true" } }, { budget: { tokens: 100 } }),
    `
    > resume ...
    > a uses 30 1; b uses 30 1; a uses 60 2 ... ^run|^stop
    > b uses 40 2 ... ^run|^stop
    run.paused reason=budget
    stopping a (pause)
    stopping b (pause)
    stop run.1
    stop run.2
    > a stops; b stops; c succeeds ...
    > crash; resume ... ^re
    refused budget_spent: The run has used 100 tokens, and its budget is 100 tokens. Raise the total: dag resume run --budget tokens=200
    > resume tokens 200 ... ^start
    start a run.4 attempt=1 continues=run.1
    start b run.5 attempt=1 continues=run.2`,
  ))

test("a report is not counted again at the end, and attempts, lost launches and reviews all count", async () => {
  const rig = await transcript(
    specOf({ a: { judgment: "It is good." }, b: after("a") }, { budget: { usd: 9 } }),
    `
    > resume ...
    > a uses 1 0.1; a spent 2 0.2 ...
    > a aborts spent 4 0.4 ...
    > a passes spent 8 0.8 ...
    > b uses 16 1.6; b vanishes ...`,
  )
  expect(rig.state.spent).toEqual({ tokens: 30, usd: 3 })
})

test("a pause that lets agents finish does not let them pass the budget", () =>
  transcript(
    specOf({ a: {} }, { budget: { usd: 1 } }),
    `
    > resume ...
    > pause ...
    > a uses 10 1 ... ^stop run
    stop run.1`,
  ))

test("a model with no price pauses a run that has a budget in dollars", () =>
  transcript(
    specOf({ a: {} }, { budget: { usd: 1 } }),
    `
    > resume ...
    > a uses 10 0 ... unmetered|^run|^stop run
    budget.unmetered message=The agent "pi" reports tokens but no price, so the "usd" budget cannot hold. Give its model a price, or amend the budget; then resume.
    run.paused reason=budget
    stop run.1
    > a stops ...
    > resume ... ^start
    start a run.2 attempt=1 continues=run.1`,
  ))

test("no resume or amendment brings a budget together with an agent that cannot report it", () => {
  const refusal = (unit, what) =>
    `refused invalid_arguments: A "${unit}" budget would not hold, since "command" cannot report ${what}. Use another agent, or a "time" budget.`
  const mixed = specOf({ a: {}, b: { subagent_type: "command" } })
  return Promise.all([
    transcript(mixed, `> resume usd 5 ... ^re\n${refusal("usd", "cost")}`),
    transcript(specOf({ a: {} }), `> resume tokens 5 ...\n> amend mixed ... ^re\n${refusal("tokens", "tokens")}`, {
      mixed,
    }),
  ])
})

test("budgets are no part of the work, and a run with none journals no reports", () => {
  const plain = specOf({ a: {} })
  expect(specOf({ a: {} }, { budget: { tokens: 1, usd: 1 } }).fingerprint).toBe(plain.fingerprint)
  return transcript(plain, "> resume ...\n> a uses 10 1")
})
