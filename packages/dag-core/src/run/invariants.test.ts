import { expect, test } from "bun:test"
import { compilePlan } from "../plan/compile.ts"
import { DEFAULT_SETTINGS } from "../settings.ts"
import { runCreated } from "./events.ts"
import { apply, fold } from "./reducer.ts"

/** `c` needs `a` and `b`, and two nodes may run at once. */
const nodes = [{ id: "a" }, { id: "b" }, { id: "c", dependsOn: ["a", "b"] }, { id: "d" }].map((node) => ({
  ...node,
  run: "true",
}))
const specOf = (count) => ({
  plan: compilePlan({ key: "k", concurrency: 2, nodes: nodes.slice(0, count) }, DEFAULT_SETTINGS).plan,
  agents: {},
  nodeSkills: [],
})
const created = (count = 3) => runCreated(specOf(count), {})
const started = { type: "dag.run.started", generation: 1 }
const paused = { type: "dag.run.paused", reason: "user" }
const resumed = (generation) => ({ type: "dag.run.resumed", generation })
const move = (nodeId, from, to) => ({ type: "dag.node.transitioned", nodeId, from, to, reason: { kind: "started" } })
const queue = (nodeId) => move(nodeId, "pending", "scheduled")
const attach = (nodeId, number) => ({ type: "dag.node.task-attached", nodeId, taskId: `run.${number}` })
const launch = (nodeId, number) => [queue(nodeId), attach(nodeId, number), move(nodeId, "scheduled", "running")]
const end = (nodeId, to) => move(nodeId, "running", to)
const waveCompleted = (waveIndex) => ({ type: "dag.wave.completed", waveIndex })
const amended = (fields) => ({
  type: "dag.definition.amended",
  spec: specOf(3),
  addedNodeIds: [],
  removedNodeIds: [],
  invalidatedNodeIds: [],
  ...fields,
})
const settle = (status, counts) => ({
  type: `dag.run.${status}`,
  counts: {
    total: 3,
    pending: 0,
    blocked: 0,
    scheduled: 0,
    running: 0,
    completed: 0,
    failed: 0,
    cancelled: 0,
    skipped: 0,
    ...counts,
  },
})

const begun = [created(), started]
const bothRunning = [...begun, ...launch("a", 1), ...launch("b", 2)]
const oneFailed = [...bothRunning, end("a", "completed"), end("b", "failed")]
const allFinished = [...oneFailed, move("c", "pending", "skipped")]
const failed = [...allFinished, settle("failed", { completed: 1, failed: 1, skipped: 1 })]

const numbered = (events) =>
  events.map((event, index) => ({ seq: index + 1, at: new Date(index).toISOString(), ...event }))
const replay = (events) => fold("run", undefined, numbered(events))

test("a run that is declared completed while a revived node runs and its dependent waits is rejected", () => {
  const revived = [
    ...bothRunning,
    end("b", "failed"),
    move("b", "failed", "pending"),
    ...launch("b", 3),
    end("a", "completed"),
  ]
  const counts = { pending: 1, running: 1, completed: 1 }
  expect(replay(revived).counts).toMatchObject({ total: 3, ...counts })
  expect(() => replay([...revived, settle("completed", counts)])).toThrow(
    "the run settled with 2 of its nodes unfinished",
  )

  const rest = [end("b", "completed"), ...launch("c", 4), end("c", "completed"), settle("completed", { completed: 3 })]
  expect(replay([...revived, ...rest]).status).toBe("completed")
})

test.each([
  ["seq 9 follows seq 2", begun, { ...paused, seq: 9 }],
  ["the run was created twice", begun, created()],
  ["the run started twice", [...begun, paused], started],
  ["a running run was resumed", begun, resumed(2)],
  ["generation 3 is out of turn", failed, resumed(3)],
  ["dag.run.failed came after the run had settled", failed, failed.at(-1)],
  ["dag.node.transitioned came after the run had settled", failed, move("b", "failed", "pending")],
  ["the run settled with wrong counts", allFinished, settle("failed", { completed: 2, failed: 1 })],
  ["the run completed, though not every node did", allFinished, { ...failed.at(-1), type: "dag.run.completed" }],
  ["wave 0 completed out of turn", bothRunning, waveCompleted(0)],
  ["wave 1 completed out of turn", [...allFinished, waveCompleted(1)], waveCompleted(1)],
  ["node a was amended in flight", bothRunning, amended({ invalidatedNodeIds: ["a"] })],
  ["node b was amended in flight", bothRunning, amended({ removedNodeIds: ["b"] })],
  ["a settled run's nodes were amended", failed, amended({ addedNodeIds: ["d"] })],
  ["node z is not in the plan", begun, queue("z")],
  ["node a moved from running, though it was completed", oneFailed, end("a", "completed")],
  ["node a moved from pending to completed", begun, move("a", "pending", "completed")],
  ["node a ran without a launch", [...begun, queue("a")], move("a", "scheduled", "running")],
  ["node c was scheduled before its dependencies had completed", oneFailed, queue("c")],
  ["node a was skipped, though its dependencies had completed", begun, move("a", "pending", "skipped")],
  [
    "node c was skipped while work was in flight",
    [...bothRunning, end("b", "failed")],
    move("c", "pending", "skipped"),
  ],
  ["node a was launched while running", bothRunning, attach("a", 3)],
  ["node a was launched while completed", oneFailed, attach("a", 3)],
  ["node a was launched while the run was not running", [...begun, queue("a"), paused], attach("a", 1)],
  ["node a was launched under a wrong id", [...begun, queue("a")], attach("a", 2)],
  ["node d was launched without a slot", [created(4), ...bothRunning.slice(1), queue("d")], attach("d", 3)],
  [
    "node c was launched before its dependencies had completed",
    [...bothRunning, end("a", "completed"), end("b", "completed"), queue("c"), move("a", "completed", "pending")],
    attach("c", 3),
  ],
  ["node a was stopped while not running", oneFailed, { type: "dag.node.stopping", nodeId: "a", taskId: "run.1" }],
  ["node b has no such result", oneFailed, { type: "dag.node.reused", nodeId: "b", taskId: "run.2" }],
  ["node a was retried while completed", oneFailed, { type: "dag.node.retried", nodeId: "a" }],
  ["node a was retried while scheduled", [...begun, queue("a")], { type: "dag.node.retried", nodeId: "a" }],
])("a history is rejected, and the run left as it was, where %s", (violation, history, event) => {
  const run = replay(history)
  expect(() => apply(run, numbered([...history, event]).at(-1))).toThrow(violation)
  expect(run).toEqual(replay(history))
})

test("a history must begin with the run's creation", () => {
  expect(() => replay([started])).toThrow("the run begins with dag.run.started at seq 1")
})
