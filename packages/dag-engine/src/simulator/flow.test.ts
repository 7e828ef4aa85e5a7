/** `DAG_FLOW_SEEDS=100000` runs more seeds. `DAG_FLOW_SEED=7` replays one, and prints its trace. */
import { expect, test } from "bun:test"
import { simulateFlow } from "./testing/flow/simulate.ts"

const { DAG_FLOW_SEED, DAG_FLOW_SEEDS = 400 } = process.env
const seeds = DAG_FLOW_SEED
  ? [Number(DAG_FLOW_SEED)]
  : Array.from({ length: Number(DAG_FLOW_SEEDS) }, (_, at) => at + 1)

const MUST_REACH = [
  ...["cancel", "send", "verify"].map((control) => `applied ${control} to an item`),
  ...["completed", "failed", "cancelled", "pending"].map((state) => `parent running to ${state}`),
  ...["failed", "skipped", "cancelled"].map((state) => `parent pending to ${state}`),
  ...["parent completed to pending", "item kept", "item kept elsewhere", "applied answer", "paused for approval"],
]

test(
  "fan-outs, approvals and templates keep their promises under random plans, controls and crashes",
  async () => {
    const missing = new Set(DAG_FLOW_SEED ? [] : MUST_REACH)
    for (const seed of seeds) {
      const { violation, seen } = await simulateFlow(seed, DAG_FLOW_SEED && console.log)
      if (violation) throw new Error(`Seed ${seed}: ${violation}\nReplay it with DAG_FLOW_SEED=${seed}`)
      for (const kind of seen) missing.delete(kind)
    }
    expect([...missing]).toEqual([])
  },
  Math.max(120_000, seeds.length * 200),
)
