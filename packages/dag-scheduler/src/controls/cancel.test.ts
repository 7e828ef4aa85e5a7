import { test } from "bun:test"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

test("a cancel keeps finished results, and settles the run only once its agents have stopped", () =>
  transcript(
    specOf({ done: {}, a: {}, b: after("a") }),
    `
    > resume ...
    > done succeeds ...
    > cancel
    run.cancelling
    stopping a (cancel)
    b: pending -> cancelled (cancelled task_cancelled)
    wave.completed 1 b
    sync
    stop run.2
    reply nodeIds=a,b
    > a stops
    a: running -> cancelled (cancelled task_cancelled)
    wave.completed 0 done,a
    run.cancelled
    sync
    owner lets go`,
  ))

test("a cancel does nothing to a settled run, and refuses a node that is not there", () =>
  transcript(
    specOf({ build: {} }),
    `
    > resume ...
    > build fails ...
    > cancel; cancel build; cancel biuld
    reply
    reply
    refused node_not_found: The run has no node "biuld". Did you mean "build"?
    owner lets go`,
  ))

test("when one node is cancelled the others go on, and its dependents are skipped", () =>
  transcript(
    specOf({ a: {}, b: after("a"), x: {} }),
    `
    > resume ...
    > cancel a ... ^stop\\b|^run
    stop run.1
    > a stops ... skipped
    > x succeeds ... skipped|^run
    b: pending -> skipped (skipped)
    run.cancelled`,
  ))

test("an attempt that succeeds before it can be stopped keeps its result, and one that fails is not retried", () =>
  transcript(
    specOf({ a: {}, b: { retries: 1 } }),
    `
    > resume ...
    > cancel ...
    > a succeeds; b fails ... running ->
    a: running -> completed (succeeded)
    b: running -> cancelled (cancelled task_cancelled)`,
  ))

test("a cancel ends a back-off for good", () =>
  transcript(
    specOf({ a: { retries: 1 }, x: {} }),
    `
    > resume ...
    > a fails ...
    > cancel a ... ^a:
    a: blocked -> cancelled (cancelled task_cancelled)
    > wait 500`,
  ))

test("a cancel outranks a pause, whichever comes first", () =>
  transcript(
    specOf({ a: {}, b: {} }),
    `
    > resume ...
    > cancel a; pause --now; cancel b ...
    > a stops; b stops ... running ->
    a: running -> cancelled (cancelled task_cancelled)
    b: running -> cancelled (cancelled task_cancelled)`,
  ))

test("the next owner finishes a cancel that a crash cut short", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > cancel ...
    > crash; adopt a ... ^stop\\b
    stop run.1
    > a stops ... ^run
    run.cancelled`,
  ))
