import { test } from "bun:test"
import { specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

const judgment = { criterion: "It is good.", subagent_type: "pi" }

test("a gated node works alone, and final acceptance checks again what a later node may have broken", () =>
  transcript(
    specOf({ a: { checks: ["test"] }, b: {} }),
    `
    > resume ... ^start
    start a run.2 attempt=1
    > a succeeds ... ^(do|start)
    do a capture
    do a check run=test
    > a passes ... ^start
    start b run.5 attempt=1
    > edit later; b succeeds ... ^do
    do final identify
    do final check run=test
    > final flunks ... ^run
    run.failed error=check_failed
    > edit repaired; finalize ... ^do final check
    do final check run=test
    > final passes ... ^run
    run.completed accepted
    `,
  ))

test("an approval stands in for the final judgment, and only on a tree that has passed its checks", () =>
  transcript(
    specOf({ a: {} }, { finalChecks: ["test"], finalJudgment: judgment }),
    `
    > resume ...
    > a succeeds ...
    > final passes ...
    > final flunks ... ^run
    run.failed error=judgment_failed
    > edit other; approve ... ^refused
    refused invalid_workspace: The final checks have not all passed on what the workspace holds now. Finalize the run first.
    > edit base; approve ... ^run.completed
    run.completed accepted
    `,
  ))

test("a review counts only for the tree that it saw", () =>
  transcript(
    specOf({ a: { checks: ["test"], judgment } }),
    `
    > resume ...
    > a succeeds ...
    > a passes ...
    > edit second; a passes ... ^do
    do a check run=test
    > edit third; a passes ... ^do|^a:
    do a review change=base,third
    `,
  ))

test("a reviewer is shown all of a conversation's work, and not only what came after a pause", () =>
  transcript(
    specOf({ a: { judgment } }),
    `
    > resume ...
    > edit half; pause --now; a stops ...
    > resume ...
    > edit whole; a succeeds ... ^do a review
    do a review change=base,whole
    `,
  ))

test.each([
  ["a pause", "pause --now; a stops"],
  ["a late message", "send a more; a succeeds"],
  ["an error that would be retried", "a fails"],
])("a forbidden commit is not forgotten over %s", (_what, commands) =>
  transcript(
    specOf({ a: { retries: 1 } }, { commitsAllowed: false }),
    `
    > resume ...
    > commit; ${commands} ... ^a:
    a: running -> failed (failed workspace_changed)
    `,
  ),
)

test("sound work is not done again when an amendment drops the rule that held it up", () =>
  transcript(
    specOf({ a: {} }, { protect: ["test"] }),
    `
    > resume ...
    > pause --now; a succeeds ...
    > amend free; resume ... ^start|-> completed
    a: running -> completed (succeeded)
    `,
    { free: specOf({ a: {} }) },
  ))

test("a run that stops on a failure takes up the nodes that it held back at the retry", () =>
  transcript(
    specOf({ a: {}, b: {} }, { onFailure: "stop", concurrency: 1 }),
    `
    > resume ...
    > a fails ... ^b:|^start
    b: scheduled -> skipped (skipped)
    > retry a ... ^b:
    b: skipped -> pending (retried)
    b: pending -> scheduled (task_queued 1)
    `,
  ))
