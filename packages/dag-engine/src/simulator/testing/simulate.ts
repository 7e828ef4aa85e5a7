/**
 * One seed is one simulation: the real step, loop, slots, journal and recovery, on a fake clock, disk, runner and git.
 *
 *   world      time, chance and the verdict          actions   controls and accidents
 *   disk       loses and tears what was not synced   plans     random graphs and amendments
 *   attempt    an agent at work                      owner     wires the real code to the fakes
 *   runner     the line to the keeper                run       a journal, its lock and its callers
 *   git        trees, commits and the result branch  site      a run's worktrees, and what truly happened in them
 *   workspace  performs orders on the site           lock      the lock on the shared directory
 *   provider   usage limits, tokens and prices
 *
 * Five judges: `history` checks each durable event, `job-history` those of checks, landing and acceptance,
 * `limit-history` those of usage limits, agents' concurrency and budgets,
 * `inspector` each deed in a directory or on the branch, and `oracle` all else, after every step.
 */
import { setImmediate as callbacksDone } from "node:timers/promises"
import type { Control } from "@omo-dag/core"
import { ACTIONS, approve } from "./actions.ts"
import { FakeDisk } from "./disk.ts"
import { Directory } from "./git.ts"
import { FakeLock } from "./lock.ts"
import { Engine, type Tampering } from "./owner.ts"
import { type Machine, Run } from "./run.ts"
import { CALM, World } from "./world.ts"

const MAX_STEPS = 20_000
const AMPLE = 1e9

/** Work from the storm may still conflict once, and that can halt a run before other such work has had its turn. */
const MAX_ROUNDS = 3

export interface Verdict {
  violation?: string
  seen: Set<string>
  runs?: Run[]
}

export async function simulate(
  seed: number,
  tampering: Tampering = {},
  print?: (line: string) => void,
): Promise<Verdict> {
  const world = new World(seed, print)
  const engine = new Engine(world.random.pick([1, 2, 3, Infinity]))
  const machine: Machine = {
    world,
    disk: new FakeDisk(world),
    directory: new Directory("/"),
    lock: new FakeLock(world),
    tampering,
    engine,
    runs: [],
  }
  for (const name of world.random.pick([["one"], ["one", "two"]])) machine.runs.push(new Run(machine, name))
  try {
    await storm(machine)
    await finish(machine)
  } catch (error) {
    world.require(false, `the simulation threw: ${(error as Error).stack}`)
  }
  return { violation: world.violation, seen: world.seen, runs: machine.runs }
}

/** Simulates the seeds from 1 on, and stops at the first that breaks a promise. */
export async function search(seedCount: number, tampering?: Tampering): Promise<Verdict & { seed: number }> {
  const seen = new Set<string>()
  for (let seed = 1; ; seed++) {
    const verdict = await simulate(seed, tampering)
    for (const kind of verdict.seen) seen.add(kind)
    if (verdict.violation || !(seed < seedCount)) return { seed, violation: verdict.violation, seen }
  }
}

export function replayCommand(seed: number): string {
  return `DAG_SIM_SEED=${seed} bun test packages/dag-engine/src/simulator`
}

/** Controls and accidents fall between any two steps. Each seed leaves some kinds out, so that others get further. */
export async function storm(machine: Machine, choices = ACTIONS): Promise<void> {
  const { world, runs } = machine
  const { random } = world
  const share = random.pick([0.3, 0.7])
  const actions = choices.filter((_action, index) => index === 0 || random.chance(share))
  const actionsPerStep = random.pick([0.04, 0.1, 0.3])
  for (const run of runs) run.ask({ type: "resume" })
  await check(machine)
  for (let left = random.between(1, 30); left > 0 && !world.violation; await check(machine)) {
    if (!random.chance(actionsPerStep) && world.advance()) continue
    random.weighted(actions)(random.pick(runs), machine)
    left--
  }
  await runOut(machine)
  // Few runs are held up by a final judgment at the very moment that an action falls.
  for (const run of runs) if (run.draft.finalJudgment && random.chance(0.5)) approve(run, machine)
  await runOut(machine)
}

/** Whatever came before, once nothing more goes wrong a resume settles each run, and a retry or a finalize completes it. */
async function finish(machine: Machine): Promise<void> {
  const { world, runs } = machine
  world.odds = CALM
  world.note("calm")
  for (const { site } of runs) site.git.isBranchTaken = false
  // What agents did in the storm may pause a run once more for a budget, and once for a limit.
  for (let round = 0; round < MAX_ROUNDS; round++) {
    for (const run of runs) {
      const { pauseReason } = run.oracle.history.limits
      if (round === 0 || pauseReason === "budget" || pauseReason === "usage_limit") run.ask(ampleResume(run))
    }
    await runOut(machine)
  }
  for (let round = 0; round < MAX_ROUNDS; round++) {
    for (const run of runs) {
      const { history } = run.oracle
      world.require(history.isSettled, `${run.runId} did not settle once it was resumed`)
      if (history.status === "completed") continue
      run.ask({ type: history.inState("failed", "cancelled").length > 0 ? "retry" : "finalize" })
      run.ask(ampleResume(run))
    }
    await runOut(machine)
  }
  for (const { runId, oracle, owner, unanswered } of runs) {
    world.require(oracle.history.status === "completed", `${runId} did not complete once it was retried`)
    world.require(!owner, `${runId} is still owned`)
    world.require(unanswered === 0, `${runId} never answered a control`)
  }
}

export function ampleResume({ oracle }: Run): Control {
  const { time, tokens, usd } = oracle.history.limits.caps
  return { type: "resume", budgetMs: time && AMPLE, budgetTokens: tokens && AMPLE, budgetUsd: usd && AMPLE }
}

export async function runOut(machine: Machine): Promise<void> {
  const { world } = machine
  await check(machine)
  for (let steps = 0; !world.violation && world.advance(); steps++) {
    await check(machine)
    world.require(steps < MAX_STEPS, "it never comes to rest")
  }
}

async function check({ world, runs, lock }: Machine): Promise<void> {
  // An owner that reads a long journal yields to the real event loop on the way.
  do await callbacksDone()
  while (runs.some(({ owner }) => owner && !owner.state) && world.isQuiet)
  lock.afterStep()
  for (const { oracle } of runs) oracle.afterStep()
}
