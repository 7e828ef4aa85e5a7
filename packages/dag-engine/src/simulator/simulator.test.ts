/** `DAG_SIM_SEEDS=100000` runs more seeds. `DAG_SIM_SEED=7` replays one, and prints its trace. */
import { expect, test } from "bun:test"
import { doubleFold, launchBeforeRecord, missingSync, uncheckedLanding } from "./testing/planted.ts"
import { replayCommand, search, simulate } from "./testing/simulate.ts"

const { DAG_SIM_SEED, DAG_SIM_SEEDS = 2000 } = process.env
const seedCount = Number(DAG_SIM_SEEDS)

/** A simulator that stopped reaching one of these would pass and prove less. */
const MUST_REACH = [
  ...["resume", "pause", "cancel", "retry", "send", "amend", "verify", "finalize", "approve"].map(
    (control) => `applied ${control}`,
  ),
  ...["running", "ended", "unlaunched", "gone"].map((finding) => `found ${finding}`),
  ...["completed", "failed", "cancelled", "blocked", "pending"].map((state) => `running to ${state}`),
  ...["owner killed", "keeper killed", "shut down", "interrupted", "power cut", "start lost", "reply lost"],
  ...["disk fault", "file lost", "write survived", "write torn", "write holed"],
  ...["message missed", "waited for the engine's slot", "completed to pending", "skipped to pending"],
  ...["locate", "identify", "prepare", "capture", "stack", "check", "review", "land"].map(
    (kind) => `performed ${kind}`,
  ),
  ...["lost", "stopped", "setup_failed", "git_failed"].map((mishap) => `mishap ${mishap}`),
  ...["check_failed", "judgment_failed", "merge_conflict", "out_of_bounds"].map((code) => `rejected for ${code}`),
  ...["errand adopted", "landing repeated", "lock handed over", "directory edited", "branch advanced", "branch taken"],
  ...["scheduled to skipped", "dag.acceptance.abandoned", "dag.workspace.stopping"],
  ...["agent waited for", "reviewer waited for", "mishap limited", "waited for its agent", "paused for usage_limit"],
  ...["paused for budget", "dag.budget.charged", "dag.budget.unmetered", "refused budget_spent"],
]

if (DAG_SIM_SEED) {
  test("the replayed seed keeps the promises", async () => {
    expect((await simulate(Number(DAG_SIM_SEED), {}, console.log)).violation).toBeUndefined()
  })
} else {
  test(
    "the promises hold, and every run can finish, under random plans, controls and crashes",
    async () => {
      const { seed, violation, seen } = await search(seedCount)
      if (violation) throw new Error(`Seed ${seed}: ${violation}\nReplay it with: ${replayCommand(seed)}`)
      expect(MUST_REACH.filter((kind) => !seen.has(kind))).toEqual([])
    },
    Math.max(120_000, seedCount * 60),
  )

  test("a seed gives the same trace every time, and tracing changes nothing", async () => {
    for (let seed = 1; seed <= 20; seed++) {
      const traces = [[], []]
      for (const trace of traces) {
        const { runs: _runs, ...verdict } = await simulate(seed)
        expect(await simulate(seed, {}, (line) => trace.push(line))).toMatchObject(verdict)
      }
      expect(traces[0]).not.toBeEmpty()
      expect(traces[1]).toEqual(traces[0])
    }
  })

  test.each([
    ["a missing sync", missingSync, /before (it|its record) was on disk/],
    ["a double fold", doubleFold, /that is not its own|mistook a limit|went (failed|blocked|completed|pending) after/],
    ["a launch before its record", launchBeforeRecord, /was launched before its record was on disk/],
    ["a landing that skips its checks", uncheckedLanding, /(landed|completed) without passing on that tree/],
  ])("%s is caught, and its seed replays it", async (_fault, tampering, expected) => {
    const { seed, violation } = await search(200, tampering)
    expect(violation).toMatch(expected)
    expect((await simulate(seed, tampering)).violation).toBe(violation)
  })
}
