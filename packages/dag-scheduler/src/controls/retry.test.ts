import { expect, test } from "bun:test"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

test("a retry reopens a settled run as a new generation, with one more terminal event, and skipped descendants come back", () =>
  transcript(
    specOf({ done: {}, a: {}, b: after("a"), c: after("b") }),
    `
    > resume ...
    > done succeeds; a fails ...
    > retry ... ^run|retried|^start|^reply
    run.resumed generation=2
    retried a execAttempt=1
    b: skipped -> pending (retried)
    c: skipped -> pending (retried)
    start a run.3 attempt=2
    reply nodeIds=a
    > a succeeds ... ^wave.completed|^start
    wave.completed 0 done,a
    start b run.4 attempt=1
    > b succeeds ...
    > c succeeds ... ^run
    run.completed`,
  ))

test("a retry on a live run stays in its generation, so a wave does not complete twice", () =>
  transcript(
    specOf({ a: {}, x: {}, b: after("a"), y: after("x") }),
    `
    > resume ...
    > a fails; x succeeds ... ^wave.completed
    wave.completed 0 a,x
    > retry a ... ^run|^start
    start a run.4 attempt=2
    > a succeeds ... ^wave.completed|^start
    start b run.5 attempt=1`,
  ))

test("a cancelled run of which only some nodes are retried does not end completed", () =>
  transcript(
    specOf({ a: {}, b: {} }),
    `
    > resume ...
    > cancel; a stops; b stops ...
    > retry a ...
    > a succeeds ... ^run
    run.cancelled`,
  ))

test("a retry gives a node all of its retries back", () =>
  transcript(
    specOf({ a: { retries: 1 } }),
    `
    > resume ...
    > a fails ...
    > wait 500 ...
    > a fails ...
    > retry ...
    > a fails ... ^wake
    wake in 500 ms`,
  ))

test("a retry does not lift a person's pause", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > pause; a fails ...
    > retry ... ^retried|^start|^owner
    retried a execAttempt=1
    owner lets go`,
  ))

test("a retry with a prompt is an amendment", async () => {
  const { launches } = await transcript(
    specOf({ a: {}, b: after("a") }),
    `
    > resume ...
    > a fails ...
    > retry a --prompt try harder ... ^retried|amend|^start
    retried a execAttempt=1 promptChanged=true
    b: skipped -> pending (amend_invalidated)
    definition.amended changedNodeIds=a invalidatedNodeIds=a,b
    start a run.2 attempt=2`,
  )
  expect(launches.map(({ prompt }) => prompt)).toEqual(["do a", "try harder"])
})

test("a retry that cannot be applied whole is refused, and writes nothing", () =>
  transcript(
    specOf({ done: {}, live: {}, command: { run: "false" } }),
    `
    > resume ...
    > retry
    refused node_not_retryable: No node of the run has failed or was cancelled.
    > done succeeds; command fails ...
    > retry command done
    refused node_not_retryable: Node "done" is completed. Only a failed, cancelled or skipped node can be retried.
    > retry live
    refused node_not_retryable: Node "live" is running. Only a failed, cancelled or skipped node can be retried.
    > retry z
    refused node_not_found: The run has no node "z".
    > retry --prompt again
    refused invalid_arguments: A new prompt is for exactly one node. Name it.
    > retry command --prompt again
    refused invalid_arguments: Node "command" runs a command, so it has no prompt. Amend the plan instead.
    > cancel ...
    > retry command
    refused run_still_active: The run is being cancelled, and its agents have yet to stop.`,
  ))
