import { expect, test } from "bun:test"
import { allNodes, fold, isTerminal, snapshotOf } from "@omo-dag/core"
import { KeptNodes } from "@omo-dag/store"
import { simulateFlow } from "../simulator/testing/flow/simulate.ts"
import { simulate } from "../simulator/testing/simulate.ts"
import { remainingMsOf } from "./estimate.ts"
import { reportOf } from "./report.ts"
import { timelineOf } from "./timeline.ts"
import { explain } from "./why.ts"

const SEEDS = Number(process.env.DAG_SIM_SEEDS ?? 80)

/** The run after each commit of each simulated journal, with and without an owner. */
async function* moments(simulator) {
  for (let seed = 1; seed <= SEEDS; seed++) {
    for (const { runId, path, disk } of (await simulator(seed)).runs) {
      const lines = Buffer.from(disk.durable(path), "latin1").toString().split("\n").slice(0, -1)
      const kept = new KeptNodes()
      const [commits, events] = [lines.map((line) => kept.unpack(JSON.parse(line).events)), []]
      let run
      for (const [index, commit] of commits.entries()) {
        run = fold(runId, run, commit)
        events.push(...commit)
        const snapshot = snapshotOf(run, index % 3 ? { pid: 1 } : undefined, ({ startedAt }) => startedAt)
        yield { run, events, snapshot, where: `seed ${seed}, seq ${run.lastSeq}` }
      }
    }
  }
}

function faultsOf({ run, events, snapshot }) {
  const faults = []
  const require = (holds, fault) => holds || faults.push(fault)
  const timeline = timelineOf(run, snapshot, events)
  const report = reportOf(run, snapshot, events)
  const explanations = allNodes(run).map((node) => explain(run, snapshot, events, node))

  const words = [report.verdict, ...report.needs.flatMap(({ message, command }) => [message, command])]
  for (const { nodeId, causes, next } of explanations) {
    words.push(
      ...next,
      ...causes.flatMap(({ message, history = [] }) => [message, ...history.map((each) => each.message)]),
    )
    require(causes[0].nodeId === nodeId && next.length > 0, `${nodeId} is not explained`)
  }
  for (const text of words) require(!/undefined|NaN|\[object|  | ,|^$/.test(text), `"${text}" has a gap`)

  if (!events.some(({ type }) => type === "dag.node.stopping"))
    require(!words.some((text) => text.includes("stopped by a pause")), "it tells of a stop that never was")

  for (const span of timeline.spans) {
    require(!span.endedAt || span.endedAt >= span.startedAt, "a span ends before it starts")
    require(span.endedAt || !isTerminal(run.status), `a ${span.kind} span outlasts the run`)
  }
  for (const { id, state, tasks } of allNodes(run)) {
    const own = timeline.spans.filter(({ nodeId }) => nodeId === id)
    const launches = tasks.filter(({ taskId }) => !/answer|by-hand/.test(taskId))
    require(own.filter(({ kind }) => kind === "attempt").length === launches.length, `${id} has launches with no span`)
    require(!isTerminal(state) || own.every(({ endedAt }) => endedAt), `${id} has ended, and a span of it has not`)
  }
  const isStuck = snapshot.status !== "running" && snapshot.status !== "completed" && snapshot.status !== "pending"
  require(!isStuck || report.needs.length > 0, `it is ${snapshot.status}, and says that it needs nothing`)
  require(report.landed.length === run.landings.length || !run.origin.branch, "a landing is left out")
  run.landings.forEach(({ nodeId, checks }, index) => {
    const shown = report.landed[index].evidence.filter(({ command }) => command)
    require(shown.length === checks.length, `${nodeId} landed with evidence that is not shown`)
  })
  require((remainingMsOf(run, run.updatedAt) ?? 0) >= 0, "the estimate is no duration")
  return faults
}

test.each([
  ["checks, limits and accidents", simulate],
  ["fan-outs and approvals", simulateFlow],
])("every moment of simulated runs with %s is explained in full", async (_name, simulator) => {
  let count = 0
  for await (const moment of moments(simulator)) {
    const faults = faultsOf(moment)
    if (faults.length > 0) expect(faults).toEqual([moment.where])
    count++
  }
  expect(count).toBeGreaterThan(SEEDS * 10)
})
