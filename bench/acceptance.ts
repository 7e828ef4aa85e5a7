// How soon independent, checked nodes are accepted in worktrees, over doing and checking them one at a time.
import { elapsedMs, medians, type Options, type Row, times } from "./measure.ts"
import { Project, RUNTIMES } from "./product.ts"

const NODES = 16
const SLOTS = 8
const AGENT_SECONDS = 2
const CHECK_SECONDS = 1
const ONE_AT_A_TIME_MS = NODES * (AGENT_SECONDS + CHECK_SECONDS) * 1000

export async function* acceptance({ rounds = 3, serial }: Options): AsyncIterable<Row> {
  const result = await medians(rounds, {
    measured: () => acceptedMs({ workspace: "worktree", concurrency: SLOTS }, { once: false }),
    // Final acceptance would repeat every check here too, and flatter the ratio.
    baseline: async () =>
      serial ? acceptedMs({ workspace: "shared", concurrency: 1 }, { once: true }) : ONE_AT_A_TIME_MS,
  })
  yield { name: `16 nodes / one at a time, ${serial ? "measured" : "computed"}`, target: 0.25, ...result }
}

async function acceptedMs(mode: object, checkOptions: { once: boolean }): Promise<number> {
  using project = new Project()
  await project.initRepository()
  const work = `sleep ${AGENT_SECONDS} && cat > "$DAG_NODE_ID.txt"`
  const plan = project.writePlan({
    key: "acceptance",
    ...mode,
    agents: { writer: { driver: "command", command: "sh", args: ["-c", work] } },
    // Each check differs from the others, so that no node reuses another's pass.
    nodes: times(NODES, (index) => ({
      id: `n${index}`,
      prompt: `Write file ${index}.`,
      subagent_type: "writer",
      checks: [{ command: "sh", args: ["-c", `sleep ${CHECK_SECONDS} && test -s n${index}.txt`], ...checkOptions }],
    })),
  })
  const ms = await elapsedMs(() => project.dag(RUNTIMES.Node, "run", plan))
  const status = await project.dag(RUNTIMES.Node, "status", "acceptance", "--json")
  if (!(JSON.parse(status) as { accepted?: boolean }).accepted) throw new Error("The run was not accepted.")
  return ms
}
