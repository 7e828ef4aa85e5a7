import { expect, test } from "bun:test"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

const request = (nodes) => ({
  ...specOf(nodes, { concurrency: 1, onFailure: "stop", defaults: { checks: ["true"] } }),
  autoDag: {},
})

test("a request takes the first ready task in declared order, and shows a worker only its direct dependencies", async () => {
  const rig = await transcript(
    request({ c: after("b"), b: after("a"), a: {}, z: {} }),
    `
    > resume ... ^start
    start a run.2 attempt=1
    > a succeeds ... ^start
    start b run.6 attempt=1
    > b succeeds ... ^start
    start c run.9 attempt=1`,
  )
  expect(rig.launches[2].prompt).toBe(
    `do c\n\n<dependency-output node="b">\nrun.6\n</dependency-output>\n\nThe workspace now: ${JSON.stringify(rig.workspace.identity)}`,
  )
})

test("drift stops a request before a worker, and a retry goes on only once it is undone", () =>
  transcript(
    request({ a: {}, b: {} }),
    `
    > resume ...
    > pause; edit work; a succeeds ...
    > edit drift; intervene retry b ... failed|^start
    b: running -> failed (failed workspace_drifted)
    run.failed error=b
    > edit work; intervene retry b ... ^start
    start b run.7 attempt=1`,
  ))

test("drift stops a request before final acceptance, and finalizing takes the workspace as it is", () =>
  transcript(
    request({ a: {} }),
    `
    > resume ...
    > pause; a succeeds ...
    > edit drift; resume ... ^run.(failed|completed)
    run.failed error=workspace_drifted
    > intervene finalize ... ^run.(failed|completed)
    run.completed accepted`,
  ))

test("a task has two workers at most, retries included, until it is replaced", () =>
  transcript(
    request({ a: { checks: ["false"] }, b: {} }),
    `
    > resume ...
    > a fails ... ^start
    > intervene retry b ... ^re
    refused node_not_retryable: Task "b" needs no attention. The request stopped at "a".
    > intervene retry a ... ^start
    start a run.5 attempt=2
    > a succeeds ... ^start|^run
    run.failed error=a
    > intervene retry a ... ^re
    refused node_not_retryable: Task "a" has had its 2 workers. Repair the work and verify it, or replace the task.
    > intervene replace b other ... ^start|^run.failed
    run.failed error=a
    > intervene replace a better ... ^start
    start a run.9 attempt=3
    > a succeeds ... ^start
    start a run.13 attempt=4`,
    {
      other: request({ a: { checks: ["false"] }, b: { prompt: "other" } }),
      better: request({ a: { checks: ["false"], prompt: "better" }, b: { prompt: "other" } }),
    },
  ))

test("a task that no worker began can be done by hand and verified", () =>
  transcript(
    request({ a: {}, b: {} }),
    `
    > resume ...
    > pause; a succeeds ...
    > edit by-hand; intervene verify b ... ^start|-> completed|^run.completed
    b: running -> completed (succeeded)
    run.completed accepted`,
  ))

test("no automatic resume takes up a request, and no plain amendment changes one", () =>
  transcript(
    request({ a: {} }),
    `
    > resume ...
    > crash; resume --automatic ... ^run
    run.paused reason=interrupted
    > amend plain ... ^re
    refused invalid_amendment: The run is an Auto DAG request. Use auto_dag_resume with "replace".`,
    { plain: specOf({ a: {} }) },
  ))
