import { expect, test } from "bun:test"
import { snapshotOf, statsOf } from "@omo-dag/core"
import { after, specOf } from "../testing/rig.ts"
import { transcript } from "../testing/transcript.ts"

test("a final judgment can be made of a plan with an approval", async () => {
  const finalJudgment = { criterion: "It is good.", subagent_type: "pi" }
  const rig = await transcript(
    specOf({ go: { approval: "Go on?" } }, { finalJudgment }),
    `
    > resume ...
    > yes go ... ^acceptance
    acceptance.began`,
  )
  expect(rig.state.acceptance.lead.order.operation.kind).toBe("review")
})

test("an owner that leaves in the turn of an answer launches nothing", () =>
  transcript(
    specOf({ go: { approval: "Go on?" }, b: after("go") }),
    `
    > resume ...
    > yes go; leave ... ^run|^start|^owner
    run.paused reason=session_shutdown
    owner lets go
    > resume --automatic ... ^start
    start b run.1 attempt=1`,
  ))

test("an owner that leaves keeps a pause for approval as it is", () =>
  transcript(
    specOf({ go: { approval: "Go on?" } }),
    `
    > resume ...
    > leave ... ^run`,
  ))

test("a reply that does not fit completes nothing, though a message and a cancel arrive as it ends", () =>
  transcript(
    specOf({ a: { output: { type: "object" } } }),
    `
    > resume ...
    > send a more; cancel a ...
    > a succeeds ... ->
    a: running -> cancelled (cancelled task_cancelled)`,
  ))

test("a node that was bound but never launched is bound anew, since its source may have gone on", async () => {
  const rig = await transcript(
    specOf({ a: {}, b: { ...after("a"), prompt: "use {{nodes.a.output}}" } }),
    `
    > resume ...
    > a succeeds ...
    > pause; relaunch b ...
    > send a more; resume ...
    > a succeeds ...`,
  )
  expect(rig.launches.at(-1).prompt).toBe(`use ${rig.taskOf("a")}`)
})

test("what dropped items cost stays in the run's total", async () => {
  const over = (...forEach) => specOf({ a: { forEach }, b: {} })
  const plans = { other: over("y", "z"), plain: specOf({ a: {}, b: {} }) }
  const spentMs = ({ state }) => statsOf(snapshotOf(state, undefined, () => "").nodes)?.runtime_ms
  const rig = await transcript(
    over("x", "y"),
    `
    > resume ...
    > a[0] succeeds after 1; a[1] succeeds after 10 ...
    > a succeeds ...
    > amend other ... ^start
    start a[1] run.5 attempt=1`,
    plans,
  )
  expect(spentMs(rig)).toBe(11)
  await transcript(rig, "> a[1] succeeds after 100 ...\n> a succeeds ...\n> amend plain ...", plans)
  expect(spentMs(rig)).toBe(111)
})

test("a node that takes the name of a former item is a new node", () =>
  transcript(
    specOf({ a: { forEach: ["x"] } }),
    `
    > resume ...
    > a[0] succeeds ...
    > a succeeds ...
    > amend named ... ^start
    start a[0] run.3 attempt=1`,
    { named: specOf({ "a[0]": {} }) },
  ))
