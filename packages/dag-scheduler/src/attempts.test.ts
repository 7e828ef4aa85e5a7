import { test } from "bun:test"
import { after, specOf } from "./testing/rig.ts"
import { transcript } from "./testing/transcript.ts"

test("each retry waits twice as long as the last, and the node fails when they are spent", () =>
  transcript(
    specOf({ a: { retries: 2 } }),
    `
    > resume ...
    > a fails
    a: running -> blocked (failed task_error)
    sync
    wake in 500 ms
    > wait 499
    > wait 1 ... ^retried|^start
    retried a execAttempt=1
    start a run.2 attempt=2
    > a vanishes
    a: running -> blocked (lost task_lost)
    sync
    wake in 1000 ms
    > wait 1000 ... ^start
    start a run.3 attempt=3
    > a fails ... ^a:|^run
    a: running -> failed (failed task_error)
    run.failed error=a`,
  ))

test("a back-off lasts five minutes at most", () =>
  transcript(
    specOf({ a: { retries: 20 } }),
    `
    > resume ...
    ${"> a fails ...\n> wait 300000 ...\n".repeat(10)}
    > a fails ... ^wake
    wake in 300000 ms`,
  ))

test("a back-off holds no slot, and holds off the skip cascade", () =>
  transcript(
    specOf({ flaky: { retries: 1 }, a: {}, b: after("a") }, { concurrency: 1 }),
    `
    > resume ...
    > flaky fails ... ^start
    start a run.2 attempt=1
    > a fails ... skipped
    > wait 500 ...
    > flaky succeeds ... skipped
    b: pending -> skipped (skipped)`,
  ))

test("the next owner waits out only what is left of a back-off", () =>
  transcript(
    specOf({ a: { retries: 1 } }),
    `
    > resume ...
    > a fails ...
    > crash; wait 200; resume ... ^wake|^start
    wake in 300 ms
    > wait 300 ... ^start
    start a run.2 attempt=2`,
  ))

test("an outcome is folded once, and never into a later launch", () =>
  transcript(
    specOf({ a: { retries: 1 } }),
    `
    > resume ...
    > run.1 fails; run.1 fails ... ^a:
    a: running -> blocked (failed task_error)
    > wait 500 ...
    > run.1 succeeds
    > run.2 succeeds ... ^a:
    a: running -> completed (succeeded)`,
  ))

test("a new owner asks after what was running, and starts other nodes without waiting for the answer", () =>
  transcript(
    specOf({ a: {}, long: {}, b: after("a") }),
    `
    > resume ...
    > pause; a succeeds ...
    > crash; reuse a; reuse long; resume ... ^(reused|run|attach|start)
    reused a run.1
    run.resumed generation=2
    attach run.2
    start b run.3 attempt=1`,
  ))

test("a launch that never began is made again under a new id, using no attempt", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > relaunch a ... ^a: running|^start
    a: running -> pending (resumed)
    start a run.2 attempt=1`,
  ))

test("a launch that never began is not made again if it has been cancelled", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > cancel a ...
    > relaunch a ... ^a:|^start
    a: running -> cancelled (cancelled task_cancelled)`,
  ))

test("an adopted attempt is told again what the last owner may not have passed on", () =>
  transcript(
    specOf({ a: {}, b: {} }),
    `
    > resume ...
    > send a hello; cancel b ...
    > crash; resume ...
    > adopt a; adopt b
    send run.1 id=10 text=hello
    stop run.2`,
  ))
