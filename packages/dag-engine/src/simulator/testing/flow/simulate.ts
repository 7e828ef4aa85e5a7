/** A second family of seeds on the same machine, for templates, schemas, fan-outs and approvals. */
import { type Action, ACTIONS } from "../actions.ts"
import { FakeDisk } from "../disk.ts"
import { Directory } from "../git.ts"
import { FakeLock } from "../lock.ts"
import { Engine } from "../owner.ts"
import { specOf } from "../plans.ts"
import type { Machine, Run } from "../run.ts"
import { ampleResume, runOut, storm, type Verdict } from "../simulate.ts"
import { CALM, World } from "../world.ts"
import { relisted } from "./plans.ts"
import { FlowRun } from "./run.ts"

/** Each of a chain of approvals may need a round, and so may each conflict. */
const MAX_ROUNDS = 16

const asking = ({ oracle }: Run): string[] =>
  oracle.history.inState("blocked").flatMap(({ plan }) => (plan.approval ? plan.id : []))

const answer: Action = (run, { world: { random } }) =>
  run.ask({ type: "answer", nodeId: random.pick(asking(run)) ?? "a", approved: random.chance(0.7) })

const relist: Action = (run, { world: { random } }) => {
  run.draft = relisted(random, run.draft)
  run.ask({ type: "amend", spec: specOf(run.draft), diagnostics: [] })
}

export async function simulateFlow(seed: number, print?: (line: string) => void): Promise<Verdict> {
  const world = new World(seed, print)
  const machine: Machine = {
    world,
    disk: new FakeDisk(world),
    directory: new Directory("/"),
    lock: new FakeLock(world),
    tampering: {},
    engine: new Engine(world.random.pick([1, 2, 3, Infinity])),
    runs: [],
  }
  const run = new FlowRun(machine, "one")
  machine.runs.push(run)
  try {
    for (let left = 2; left > 0; left--) await storm(machine, [...ACTIONS, [6, answer], [6, answer], [6, relist]])
    await finish(machine, run)
  } catch (error) {
    world.require(false, `the simulation threw: ${(error as Error).stack}`)
  }
  return { violation: world.violation, seen: world.seen, runs: machine.runs }
}

/** Once nothing more goes wrong, answers, retries and a finalize complete the run. */
async function finish(machine: Machine, run: FlowRun): Promise<void> {
  const { world } = machine
  const { history } = run.oracle
  world.odds = CALM
  world.note("calm")
  run.site.git.isBranchTaken = false
  run.ask(ampleResume(run))
  await runOut(machine)
  for (let round = 0; round < MAX_ROUNDS && history.status !== "completed"; round++) {
    const awaitsPerson = ["approval", "budget", "usage_limit"].includes(history.pauseReason!)
    world.require(history.isSettled || awaitsPerson, "it neither settled nor asked")
    if (!history.isSettled) for (const nodeId of asking(run)) run.ask({ type: "answer", nodeId, approved: true })
    else run.ask({ type: history.inState("failed", "cancelled").length > 0 ? "retry" : "finalize" })
    // Only these need a resume. An answer must take the run up again by itself.
    if (history.isSettled || history.pauseReason !== "approval") run.ask(ampleResume(run))
    await runOut(machine)
  }
  world.require(history.status === "completed", "it did not complete once it was answered and retried")
  world.require(!run.owner && run.unanswered === 0, "it is still owned, or never answered a control")
}
