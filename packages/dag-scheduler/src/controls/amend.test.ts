import { test } from "bun:test"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

test("a changed node and its descendants run again, in a new generation, and all others keep their results", () =>
  transcript(
    specOf({ a: {}, b: after("a"), x: {} }),
    `
    > resume ...
    > a succeeds; x succeeds ...
    > b succeeds ...
    > amend changed ... ^run|amend|^start|^reply
    run.resumed generation=2
    a: completed -> pending (amend_invalidated)
    b: completed -> pending (amend_invalidated)
    definition.amended changedNodeIds=a invalidatedNodeIds=a,b
    start a run.4 attempt=2
    reply changedNodeIds=a invalidatedNodeIds=a,b reruns=a,b`,
    { changed: specOf({ a: { prompt: "other" }, b: after("a"), x: {} }) },
  ))

test("a node is added to a live run and another removed, and the queue keeps its order", () =>
  transcript(
    specOf({ a: {}, gone: {}, b: {} }, { concurrency: 1 }),
    `
    > resume ...
    > amend next ... ^run|amend
    definition.amended addedNodeIds=added removedNodeIds=gone
    > a succeeds ... ^start
    start b run.2 attempt=1
    > b succeeds ... ^start
    start added run.3 attempt=1`,
    { next: specOf({ added: {}, a: {}, b: {} }, { concurrency: 1 }) },
  ))

test("removing the node that failed completes the run", () =>
  transcript(
    specOf({ a: {}, b: {} }),
    `
    > resume ...
    > a succeeds; b fails ...
    > amend less ... ^run
    run.resumed generation=2
    run.completed`,
    { less: specOf({ a: {} }) },
  ))

test("the same plan writes nothing, and new timeouts alone reopen nothing", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > a fails ...
    > amend same; amend patient
    definition.amended
    sync
    reply
    reply
    owner lets go`,
    { same: specOf({ a: {} }), patient: specOf({ a: { timeout: "9h" } }) },
  ))

test("a wave that finishes in the same commit as an amendment still completes", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > a succeeds; amend more ... ^wave.completed
    wave.completed 0 a`,
    { more: specOf({ a: {}, b: after("a") }) },
  ))

test("a wave completes when an amendment removes its last unfinished member", () =>
  transcript(
    specOf({ a: {}, b: {} }),
    `
    > resume ...
    > a succeeds; relaunch b; amend less ... ^wave.completed|^run
    wave.completed 0 a
    run.completed`,
    { less: specOf({ a: {} }) },
  ))

test("an amendment is refused if it has another key, would disturb what is in flight, or comes during a cancel", () =>
  transcript(
    specOf({ a: {}, b: after("a"), flaky: { retries: 1 } }),
    `
    > resume ...
    > a succeeds; flaky fails ...
    > amend rekeyed
    refused invalid_amendment: The run's key is "k", and this plan's is "other".
    > amend changed
    refused amend_running_node: The amendment would change, remove or invalidate what is in flight: "b".
    > amend invalidated
    refused amend_running_node: The amendment would change, remove or invalidate what is in flight: "b".
    > amend removed
    refused amend_running_node: The amendment would change, remove or invalidate what is in flight: "flaky".
    > cancel ...
    > amend removed
    refused run_still_active: The run is being cancelled, and its agents have yet to stop.`,
    {
      rekeyed: specOf({ a: {} }, { key: "other" }),
      changed: specOf({ a: {}, b: { ...after("a"), prompt: "other" }, flaky: { retries: 1 } }),
      invalidated: specOf({ a: { prompt: "other" }, b: after("a"), flaky: { retries: 1 } }),
      removed: specOf({ a: {}, b: after("a") }),
    },
  ))
