import { test } from "bun:test"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

test("a pause starts nothing new and lets attempts finish, and a resume begins the next generation", () =>
  transcript(
    specOf({ a: {}, b: after("a") }),
    `
    > resume ...
    > pause
    run.paused reason=user
    sync
    reply
    > a succeeds
    a: running -> completed (succeeded)
    wave.completed 0 a
    sync
    owner lets go
    > resume ... ^run|^start
    run.resumed generation=2
    start b run.2 attempt=1`,
  ))

test("after a pause that stops attempts, an agent continues its conversation, and a command runs again only by its retries", () =>
  transcript(
    specOf({ agent: {}, command: { run: "true" }, safe: { run: "true", retries: 1 } }),
    `
    > resume ...
    > pause --now ... ^stop\\b
    stop run.1
    stop run.2
    stop run.3
    > agent stops; command stops; safe stops ... running ->|^owner
    agent: running -> pending (interrupted)
    command: running -> failed (interrupted task_interrupted)
    safe: running -> blocked (interrupted task_interrupted)
    owner lets go
    > resume ... ^start
    start agent run.4 attempt=1 continues=run.1
    > wait 500 ... ^start
    start safe run.5 attempt=2`,
  ))

test("an automatic resume lifts a shutdown and an interruption, but not a person's pause", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > leave ...
    > resume --automatic ... ^run
    run.resumed generation=2
    > crash; resume --automatic ... ^run
    run.paused reason=interrupted
    run.resumed generation=3
    > pause ...
    > crash; resume --automatic ... ^run
    > resume ... ^run
    run.resumed generation=4`,
  ))

test("a pause or a resume that changes nothing writes nothing", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > resume
    reply
    > a succeeds ...
    > pause; resume
    reply
    reply
    owner lets go`,
  ))

test("an owner that shuts down leaves attempts to the keeper, and waits only for those in its own process to stop", () =>
  transcript(
    specOf({ kept: {}, own: { subagent_type: "function" } }),
    `
    > resume ...
    > leave
    run.paused reason=session_shutdown
    stopping own (pause)
    sync
    stop run.2
    > own stops
    own: running -> failed (interrupted task_interrupted)
    sync
    owner lets go`,
  ))

test("an owner that is interrupted stops every attempt, as a person's pause", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > leave --now
    run.paused reason=user
    stopping a (pause)
    sync
    stop run.1
    > a stops ... ^owner
    owner lets go`,
  ))

test("a resume with the same work brings its slots", () =>
  transcript(
    specOf({ a: {}, b: {} }, { concurrency: 1 }),
    `
    > resume ...
    > resume wider ... ^start
    start b run.2 attempt=1`,
    { wider: specOf({ a: {}, b: {} }, { concurrency: 2 }) },
  ))
