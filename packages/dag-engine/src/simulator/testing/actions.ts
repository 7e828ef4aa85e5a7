import type { Control, NodeStatus } from "@omo-dag/core"
import { filesOf, treeOf } from "./git.ts"
import { Engine } from "./owner.ts"
import { amended, NODE_IDS, retuned, specOf } from "./plans.ts"
import type { Machine, Run } from "./run.ts"

/** Something that a person or an accident does between two steps. */
export type Action = (run: Run, machine: Machine) => void

const asking =
  (controlFor: (run: Run) => Control): Action =>
  (run) =>
    run.ask(controlFor(run))

/** Mostly a node in one of `states`, so that controls are accepted more often than refused. */
function aNode({ world: { random }, oracle }: Run, ...states: NodeStatus[]): string {
  const fitting = oracle.history.inState(...states)
  const candidates = fitting.length > 0 && random.chance(0.9) ? fitting : [...oracle.history.nodes.values()]
  return candidates.length > 0 && random.chance(0.95) ? random.pick(candidates).plan.id : random.pick(NODE_IDS)
}

const aRetryable = (run: Run): string => aNode(run, "failed", "cancelled", "skipped")

const send = (...states: NodeStatus[]): Action =>
  asking((run) => ({ type: "send", nodeId: aNode(run, ...states), message: newText(run) }))

const newText = ({ runId, oracle }: Run): string => `text ${runId}-${oracle.history.controls.size}`

/** The engine's process ends in some way, and another is there for the next control. */
function replaceEngine(machine: Machine, how: string, end: (run: Run) => void): void {
  machine.world.note(how)
  for (const run of machine.runs) end(run)
  machine.engine = new Engine(machine.engine.capacity)
}

const killOwners: Action = (_run, machine) => replaceEngine(machine, "owner killed", (run) => run.owner?.end())

const leave =
  (stopAttempts: boolean): Action =>
  (_run, machine) =>
    replaceEngine(machine, stopAttempts ? "interrupted" : "shut down", (run) => run.owner?.leave(stopAttempts))

const killKeeper: Action = (run) => {
  run.world.note("keeper killed", run.runId)
  run.killKeeper()
}

const cutPower: Action = (_run, machine) => {
  replaceEngine(machine, "power cut", (run) => {
    run.owner?.end()
    run.killReader()
    for (const attempt of run.attempts.values()) attempt.kill()
    run.site.killErrands()
  })
  machine.disk.cutPower()
}

export const approve = asking(({ draft, site }) => ({
  type: "approve",
  subject: draft.workspace ? site.git.tip : site.shared.identity,
}))

/** An edit, or the undoing of one. */
const editDirectory: Action = ({ world }, { directory }) => {
  world.note("directory edited")
  directory.edit({ notes: world.random.pick([undefined, "draft", "final"]) })
}

const commitOnBranch: Action = ({ world, site: { git } }) => {
  world.note("branch advanced")
  git.tip = git.commit(treeOf({ ...filesOf(git.treeAt(git.tip)), y: `by hand on ${git.tip}` }), git.tip)
}

const takeOrFreeBranch: Action = ({ world, site: { git } }) => {
  git.isBranchTaken = !git.isBranchTaken
  world.note(git.isBranchTaken ? "branch taken" : "branch freed")
}

const BUDGETS = ["budgetMs", "budgetTokens", "budgetUsd"]

export const ACTIONS: [weight: number, action: Action][] = [
  [5, asking(() => ({ type: "resume" }))],
  [3, asking(() => ({ type: "resume", automatic: true }))],
  [1, asking((run) => ({ type: "resume", spec: specOf(retuned(run.world.random, run.draft)) }))],
  [2, asking(({ world: { random } }) => ({ type: "resume", [random.pick(BUDGETS)]: random.pick([20, 200, 9000]) }))],
  [1, asking((run) => ({ type: "retry", nodeIds: [aNode(run, "blocked")] }))],
  [1, asking(() => ({ type: "pause" }))],
  [2, asking(() => ({ type: "pause", now: true }))],
  [1, asking(() => ({ type: "cancel", reason: "enough" }))],
  [2, asking((run) => ({ type: "cancel", nodeId: aNode(run, "pending", "scheduled", "running", "blocked") }))],
  [2, asking(() => ({ type: "retry" }))],
  [2, asking((run) => ({ type: "retry", nodeIds: [aRetryable(run), aRetryable(run)] }))],
  [2, asking((run) => ({ type: "retry", nodeIds: [aRetryable(run)], prompt: newText(run) }))],
  [4, send("running")],
  [3, send("scheduled", "blocked")],
  [4, send("completed", "failed")],
  [
    4,
    asking((run) => ({
      type: "amend",
      spec: specOf((run.draft = amended(run.world.random, run.draft))),
      diagnostics: [],
    })),
  ],
  [1, asking((run) => ({ type: "amend", spec: specOf(retuned(run.world.random, run.draft)), diagnostics: [] }))],
  [3, asking((run) => ({ type: "verify", nodeId: aNode(run, "failed", "cancelled") }))],
  [1, asking(() => ({ type: "finalize" }))],
  [2, approve],
  [3, editDirectory],
  [1, commitOnBranch],
  [1, takeOrFreeBranch],
  [3, (run) => run.world.spawn(run.read())],
  [1, leave(false)],
  [1, leave(true)],
  [3, killOwners],
  [2, killKeeper],
  [3, cutPower],
]
