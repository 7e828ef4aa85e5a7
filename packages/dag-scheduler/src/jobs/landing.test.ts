import { test } from "bun:test"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

const inWorktrees = (nodes, fields = {}) => specOf(nodes, { workspace: "worktree", ...fields })
const checked = { checks: ["test"] }

test("a node is checked on the merged tree, and lands before its dependent starts", () =>
  transcript(
    inWorktrees({ a: checked, b: after("a") }),
    `
    > resume ... ^(do|start)
    do a prepare in=agent-1 tip=base
    start a run.2 attempt=1
    > a succeeds ... ^do
    do a capture
    do a stack work=a1 onto=base
    do a check run=test in=check-1 on=base+a1
    > a passes ... ^do|-> completed
    do a land to=base+a1
    a: running -> completed (succeeded)
    do b prepare in=agent-1 tip=base+a1
    `,
  ))

test("a failure behind a candidate that fails costs no attempt, and a correction starts from the rejected work", () =>
  transcript(
    inWorktrees({ a: checked, b: checked }),
    `
    > resume ...
    > a succeeds ...
    > b succeeds ... ^do b check
    do b check run=test in=check-2 on=base+a1+b1
    > b flunks ... ^do|rejected
    > a flunks ... ^do|rejected|^start
    rejected a (check_failed)
    do b stack work=b1 onto=base
    do a prepare in=agent-1 tip=base carry=a1
    do b check run=test in=check-2 on=base+b1
    start a run.14 attempt=2
    > b passes ... land to
    do b land to=base+b1
    > a succeeds ...
    > a flunks ... ^a:
    a: running -> failed (failed check_failed)
    `,
  ))

test("a conflict goes back to its author three times, and uses no attempt", () =>
  transcript(
    inWorktrees({ a: {} }),
    `
    > hold stack; resume ...
    > a succeeds ...
    > a conflicts ... ^start
    start a run.6 attempt=1 continues=run.2
    > a succeeds ...
    > a conflicts ...
    > a succeeds ...
    > a conflicts ... ^start
    start a run.14 attempt=1 continues=run.2
    > a succeeds ...
    > a conflicts ... ^a:|^start
    a: running -> failed (failed merge_conflict)
    `,
  ))

test("a landing is repeated after a crash, and a pause in a check runs no agent again", () =>
  transcript(
    inWorktrees({ a: checked }),
    `
    > hold land; resume ...
    > a succeeds ...
    > pause --now ... ^abort
    abort a
    > a aborts ...
    > resume ... ^(do|start)
    do a stack work=a1 onto=base
    do a check run=test in=check-1 on=base+a1
    > a passes ...
    > crash; resume ... ^(do|start)
    do a land to=base+a1
    `,
  ))

test("a retry of a failed landing takes up the user's commits, though the run has not settled", () =>
  transcript(
    inWorktrees({ a: {}, b: {} }),
    `
    > hold land; resume ...
    > a succeeds ...
    > branch mine; a breaks ... ^a:
    a: running -> failed (failed landing_failed)
    > retry ... ^(do|start)
    do a locate
    do a stack work=a1 onto=mine
    do a land to=mine+a1
    `,
  ))

test("a conversation that could not go on for a moved branch keeps its work at the retry", () =>
  transcript(
    inWorktrees({ a: {} }),
    `
    > hold locate; resume ...
    > a fails ...
    > send a again ...
    > a breaks ... ^a:
    a: running -> failed (failed landing_failed)
    > retry ...
    > a passes ... ^(do|start)
    do a prepare in=agent-1 tip=base carry=a1
    start a run.7 attempt=1 continues=run.2
    `,
  ))

test("a node is not revived once its dependent's worktree is being prepared", () =>
  transcript(
    inWorktrees({ a: {}, b: after("a") }),
    `
    > resume ...
    > hold prepare; a succeeds ...
    > send a more ... ^(refused|reply)
    refused node_not_continuable: Node "a" cannot take a message: "b" started from its result.
    `,
  ))

test("work that was rejected is not carried again once its correction has landed", () =>
  transcript(
    inWorktrees({ a: { ...checked, retries: 1 } }),
    `
    > hold land; resume ...
    > a succeeds ...
    > a flunks ...
    > a succeeds ...
    > a passes ...
    > send a more; a passes ... ^do
    do a prepare in=agent-1 tip=base+a2
    > a fails ...
    > wait 500 ... ^do
    do a prepare in=agent-1 tip=base+a2
    `,
  ))

test("verifying a node whose work has landed checks the tip, and does not land the work again", () =>
  transcript(
    inWorktrees({ a: checked, b: {} }),
    `
    > resume ...
    > a succeeds ...
    > a passes ...
    > b succeeds; pause ...
    > send a more; cancel a ...
    > verify a; resume ... ^do
    do a stack work=base+a1 onto=base+a1+b1
    do a check run=test in=check-1 on=base+a1+b1
    `,
  ))

test("authors who were reviewed in each other's worktrees do not wait for each other after a conflict", () => {
  const judgment = { criterion: "It is good.", subagent_type: "pi" }
  const withEstimates = (a, b, c) =>
    inWorktrees({
      a: { judgment, estimate: a },
      b: { judgment, estimate: b },
      c: { ...checked, attempts: 1, estimate: c },
    })
  return transcript(
    withEstimates("3s", "2s", "1s"),
    `
    > resume ...
    > pause --now; a succeeds; b succeeds; c succeeds ...
    > resume reversed ... review in
    do b review in=agent-1 change=base+c1,base+c1+b1
    do a review in=agent-2 change=base+c1+b1,base+c1+b1+a1
    > a passes; b passes ...
    > hold stack; c flunks ...
    > b conflicts ...
    > a conflicts ... prepare in
    do b prepare in=agent-2 tip=base carry=b1
    do a prepare in=agent-1 tip=base carry=a1
    `,
    { reversed: withEstimates("1s", "2s", "3s") },
  )
})

test("work does not give way to an author who is waiting for its worktree", () =>
  transcript(
    inWorktrees({ a: {} }),
    `
    > overlap; hold stack; resume ...
    > a succeeds ...
    > a breaks ...
    > retry ...
    > amend larger ... ^do
    do b prepare in=agent-1 tip=base
    > a conflicts ... ^do
    > b succeeds ... ^do
    do b capture
    do b stack work=b1 onto=base
    > b passes ... prepare in
    do a prepare in=agent-1 tip=base+b1 carry=a1
    `,
    { larger: inWorktrees({ a: {}, b: {} }) },
  ))
