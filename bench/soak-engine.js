// `RUNTIME --expose-gc soak-engine.js WARM RUNS`, in a git repository: one engine takes runs of every kind, four at a
// time. It prints what it holds after the first WARM of them, and after RUNS more.
import { execFileSync } from "node:child_process"
import { readdirSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"

/** @type {typeof import("../packages/dag-engine/src/index.ts")} */
const { openEngine } = await import(new URL("../dist/index.js", import.meta.url).href)

const AT_ONCE = 4
const MOST_WAITS = 100
/** Every process that the engine starts inherits this. */
const MARK = (process.env.DAG_SOAK = crypto.randomUUID())

const engine = await openEngine({
  agents: {
    quick: async ({ prompt }) => JSON.stringify([prompt.slice(0, 9), "x".repeat(10_000)]),
    broken: () => Promise.reject(new Error("It broke.")),
    slow: ({ signal }) => sleep(60_000, "late", { signal }),
  },
})

const by = (/** @type {string} */ agent, id = agent, fields = {}) => ({
  id,
  prompt: "Go.",
  subagent_type: agent,
  ...fields,
})
const chain = [by("quick"), by("quick", "each", { dependsOn: "quick", forEach: "nodes.quick.output" })]
const agents = { cat: { command: "cat" }, writer: { command: "tee", args: ["written.txt"] } }

/** @typedef {(runId: string) => Promise<unknown>} Control */
/** @type {Control} */
const cancel = (runId) => engine.cancel({ runId })
/** @type {Control} */
const retry = (runId) => engine.wait({ runId }).then(() => engine.retry({ runId }))
/** @type {Control} */
const pauseAndCancel = (runId) => engine.pause({ runId, now: true }).then(() => cancel(runId))

/** @type {[status: string, plan: import("../packages/dag-engine/src/index.ts").PlanDefinition, control?: Control][]} */
const KINDS = [
  ["completed", { nodes: chain }],
  ["failed", { nodes: [by("broken"), by("quick", "after", { dependsOn: "broken" })] }, retry],
  ["cancelled", { nodes: [by("slow")] }, cancel],
  ["completed", { agents, nodes: [by("cat"), { id: "fed", dependsOn: "cat", run: "true" }] }],
  ["completed", { nodes: [by("quick", "typed", { output: { type: "array" } })] }],
  ["cancelled", { nodes: [by("slow"), { id: "ask", approval: "Go on?" }] }, pauseAndCancel],
  [
    "failed",
    {
      nodes: [
        { id: "late", run: "sleep 60", timeout: "10ms" },
        { id: "broken", run: "false" },
      ],
    },
  ],
  ["completed", { nodes: chain, budget: { time: "1h" } }],
  ["cancelled", { nodes: [{ id: "long", run: "sleep 60" }] }, cancel],
  ["completed", { agents, workspace: "worktree", nodes: [by("writer", "w", { checks: "test -s written.txt" })] }],
]

let started = 0
for (const count of process.argv.slice(2).map(Number)) {
  const last = started + count
  const takeTurns = async () => {
    while (started < last) await runOne(started++)
  }
  await Promise.all(Array.from({ length: AT_ONCE }, takeTurns))
  console.log(JSON.stringify(await holdings()))
}
await engine.close()

/** @param {number} index */
async function runOne(index) {
  const [expected, plan, control] = /** @type {(typeof KINDS)[number]} */ (KINDS[index % KINDS.length])
  const { runId } = await engine.start({ ...plan, key: `run-${index}` })
  // Every third subscriber leaves early.
  const following = (async () => {
    for await (const _ of await engine.subscribe({ runId })) if (index % 3 === 0) break
  })()
  await control?.(runId)
  const { status } = await engine.wait({ runId })
  await following
  if (status !== expected) throw new Error(`Run ${index} ended as ${status}.`)
}

async function holdings() {
  // A keeper leaves just after its owner.
  for (let waits = 0; waits < MOST_WAITS && markedProcesses() > 0; waits++) await sleep(100)
  for (let pass = 0; pass < 3; pass++) await sleep(50).then(() => globalThis.gc?.())
  const { heapUsed, external } = process.memoryUsage()
  return {
    heapMB: (heapUsed + external) / 2 ** 20,
    descriptors: readdirSync("/dev/fd").length,
    processes: markedProcesses(),
    worktrees: execFileSync("git", ["worktree", "list"], { encoding: "utf8" }).trim().split("\n").length - 1,
  }
}

function markedProcesses() {
  const table = execFileSync("ps", ["axeww"], { encoding: "utf8", env: { PATH: process.env.PATH }, maxBuffer: 2 ** 28 })
  return table.split("\n").filter((line) => line.includes(MARK)).length
}
