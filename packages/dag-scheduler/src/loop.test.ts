import { expect, test } from "bun:test"
import { after, Rig, specOf } from "./testing/rig.ts"
import { transcript } from "./testing/transcript.ts"

function holdNextSync(rig) {
  const { promise, resolve, reject } = Promise.withResolvers()
  rig.sync = () => promise
  return { finish: resolve, fail: reject }
}

test("a link of a chain costs one sync", () =>
  transcript(
    specOf({ a: {}, b: after("a") }),
    `
    > resume ...
    > a succeeds
    a: running -> completed (succeeded)
    wave.completed 0 a
    b: pending -> scheduled (scheduled)
    wave.started 1 b
    task-attached b run.2
    b: scheduled -> running (started)
    sync
    start b run.2 attempt=1`,
  ))

test("nothing is launched, answered or seen during a sync, and all that arrives meanwhile shares the next", async () => {
  const rig = await transcript(specOf({ a: {}, b: {}, c: {}, d: after("a") }), "> resume ...")
  const sync = holdNextSync(rig)
  await transcript(rig, "> a succeeds; send b hello ... ^(sync|start|send|reply)")
  void rig.loop.watch(() => rig.lines.push("seen"))
  await transcript(rig, "> b fails\n> c succeeds")
  sync.finish()
  await transcript(
    rig,
    `
    > nothing ... ^(sync|start|send|reply|seen|b:|c:)
    sync
    send run.2 id=14 text=hello
    start d run.4 attempt=1
    seen
    reply nodeId=b taskId=run.2 delivery=steer
    b: running -> failed (failed task_error)
    c: running -> completed (succeeded)
    sync`,
  )
})

test("after a failed sync nothing is launched, and everyone who waits is told why", async () => {
  const rig = new Rig(specOf({ a: {} }))
  const sync = holdNextSync(rig)
  await transcript(rig, "> resume ...\n> pause")
  const seen = rig.loop.watch((run) => run.status)
  sync.fail(new Error("the disk is full"))
  await transcript(
    rig,
    `
    > nothing
    refused internal_error: the disk is full
    refused internal_error: the disk is full
    owner stops: the disk is full`,
  )
  expect(await seen).toBeUndefined()
})

test("a refusal does not disturb the controls that share its commit", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > cancel z; pause
    run.paused reason=user
    sync
    refused node_not_found: The run has no node "z".
    reply`,
  ))

test("a control that is repeated under its id gets the same reply and is not applied again, even by a later owner", () =>
  transcript(
    specOf({ a: {} }),
    `
    > resume ...
    > a fails ...
    > retry #1 ... ^start|^reply
    start a run.2 attempt=2
    reply nodeIds=a
    > a fails ...
    > retry #1
    reply nodeIds=a
    owner lets go`,
  ))

test("an owner that is leaving folds what ends, launches nothing, and passes controls on to the next", () =>
  transcript(
    specOf({ a: {}, b: after("a") }),
    `
    > resume ...
    > leave; a succeeds; cancel
    run.paused reason=session_shutdown
    a: running -> completed (succeeded)
    wave.completed 0 a
    sync
    ask the next owner
    owner lets go`,
  ))
