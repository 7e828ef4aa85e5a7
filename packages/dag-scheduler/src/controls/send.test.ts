import { expect, test } from "bun:test"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

test("a running agent is steered once the message is on disk", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > send a hello
    steered a (steer)
    sync
    send run.1 id=7 text=hello
    reply nodeId=a taskId=run.1 delivery=steer
    > a succeeds hearing 7 ... ^a:
    a: running -> completed (succeeded)`,
  ))

test("a message that came too late for the agent gets a turn of its own", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > send a first; send a second ...
    > a succeeds hearing 7 ... ^a: running|^start
    a: running -> pending (revived)
    start a run.2 attempt=1 continues=run.1 told=second`,
  ))

test("a message for a queued node goes with its launch", () =>
  transcript(
    specOf({ a: {}, b: {} }, { concurrency: 1 }),
    `
    > resume ...
    > send b hello ... ^reply
    reply nodeId=b delivery=queued queuePosition=1
    > a succeeds ... ^start
    start b run.2 attempt=1 told=hello`,
  ))

test("a queued message waits for its node even if the node is skipped meanwhile", () =>
  transcript(
    specOf({ a: {}, x: {}, b: after("a") }, { concurrency: 1 }),
    `
    > resume ...
    > a succeeds ...
    > send b hello; send a again ...
    > x succeeds ...
    > a fails ... skipped
    b: pending -> skipped (skipped)
    > retry ...
    > a succeeds ... ^start
    start b run.5 attempt=1 told=hello`,
  ))

test("a failed node that is revived on a live run saves its dependents, and the run settles once", () =>
  transcript(
    specOf({ a: {}, b: {}, c: after("a", "b") }),
    `
    > resume ...
    > b fails ...
    > send b again ... revived|^start|^reply
    b: failed -> pending (revived)
    start b run.3 attempt=1 continues=run.2 told=again
    reply nodeId=b taskId=run.2 delivery=revive
    > a succeeds
    a: running -> completed (succeeded)
    sync
    > b succeeds ... ^run|^start
    start c run.4 attempt=1
    > c succeeds ... ^run
    run.completed`,
  ))

test("a revive reopens a failed run, folds once, stores its output and goes on to the dependents", async () => {
  const { state } = await transcript(
    specOf({ a: {}, b: after("a") }),
    `
    > resume ...
    > a fails ...
    > send a again ... ^run|revived
    run.resumed generation=2
    a: failed -> pending (revived)
    b: skipped -> pending (revived)
    > a succeeds; a succeeds ... -> completed|^start
    a: running -> completed (succeeded)
    start b run.3 attempt=1`,
  )
  expect(state.nodes[0].tasks.at(-1).output.text).toBe("run.2")
})

test("reviving a completed node takes its dependents out of the queue until it has completed again", () =>
  transcript(
    specOf({ a: {}, x: {}, b: after("a") }, { concurrency: 1 }),
    `
    > resume ...
    > a succeeds ...
    > send a more ... revived
    a: completed -> pending (revived)
    b: scheduled -> pending (revived)
    > x succeeds ... ^start
    start a run.3 attempt=1 continues=run.1 told=more
    > a succeeds ... ^start
    start b run.4 attempt=1`,
  ))

test("a node that cannot continue refuses a message", () =>
  transcript(
    specOf({ a: {}, b: after("a"), c: after("b"), command: { run: "true" } }),
    `
    > resume ...
    > a succeeds ...
    > send z hello
    refused node_not_found: The run has no node "z".
    > send c hello
    refused node_has_no_task: Node "c" cannot take a message: it has not started.
    > send command hello
    refused node_not_continuable: Node "command" cannot take a message: a command keeps no conversation.
    > send a hello
    refused node_not_continuable: Node "a" cannot take a message: "b" started from its result.
    > cancel b ...
    > send b hello
    refused node_not_continuable: Node "b" cannot take a message: it is being cancelled.
    > b stops ...
    > send b hello
    refused node_not_continuable: Node "b" cannot take a message: it was cancelled.`,
  ))

test("a run that is cancelled or completed refuses a message", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > cancel ...
    > send a hello
    refused node_not_continuable: Node "a" cannot take a message: the run is being cancelled.
    > a stops ...
    > send a hello ... ^refused
    refused node_not_continuable: Node "a" cannot take a message: the run is cancelled.
    > retry ...
    > a succeeds ...
    > send a hello ... ^refused
    refused node_not_continuable: Node "a" cannot take a message: the run is completed.`,
  ))
