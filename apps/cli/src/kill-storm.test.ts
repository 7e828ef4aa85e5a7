// DAG_STORM_KILLS sets the least number of kills, and DAG_STORM_SEED the graphs, the victims and the delays.
import { expect, test } from "bun:test"
import { jsonLines, project, sh, signal } from "./testing/project.ts"

const KILLS = Number(process.env.DAG_STORM_KILLS ?? 30)
const SEED = Number(process.env.DAG_STORM_SEED ?? 1)
const NODES = 16

/** Notes its launch and any process of an earlier one that is still alive, and leaves a straggler of its own. */
const script = (seconds) => `echo "$DAG_NODE_ID $DAG_ATTEMPT $$" >> "$GATES/launches"
echo "$DAG_NODE_ID $DAG_TASK_ID" >> tasks
for pid in $(cat "$DAG_NODE_ID.pids" 2>/dev/null); do
  ps eww -o command= -p $pid | grep -F "GATES=$GATES" | grep -qw "DAG_NODE_ID=$DAG_NODE_ID" && echo "$DAG_NODE_ID" >> overlaps
done
sleep 600 > /dev/null 2>&1 &
echo $$ $! >> "$DAG_NODE_ID.pids"
sleep ${seconds}
echo "$DAG_TASK_ID"`

function seeded(seed) {
  let draws = 0
  return (below) => Number(Bun.hash(`${seed} ${draws++}`) % BigInt(below))
}

/** Takes a random graph to its end under fire, checks the promises, and gives the roles of the processes killed. */
async function storm(seed, roles, runtime) {
  const random = seeded(seed)
  const p = project({ runtime })
  const nodes = Array.from({ length: NODES }, (_, index) =>
    sh(
      `n${index}`,
      script(0.05 + random(30) / 100),
      ...Array.from({ length: index && random(3) }, () => `n${random(index)}`),
    ),
  )
  p.plan(nodes, { concurrency: 3 })
  const killed = []
  const acknowledged = []
  const followers = []
  const isCalm = () => killed.length >= 15
  let owner
  let result
  while (result?.status !== "completed") {
    if (!owner) {
      if (result?.status === "failed") acknowledged.push(await p.json("retry", "plan"))
      owner = p.start("run", "plan.json", "--json")
    }
    const ended = await Promise.race([owner.ended, ...(isCalm() ? [] : [Bun.sleep(random(400))])])
    if (ended) {
      expect([0, 1, "SIGKILL"], ended.stdout + ended.stderr).toContain(ended.code)
      result = ended.code === "SIGKILL" ? undefined : JSON.parse(ended.stdout)
      expect(result?.error).toBeUndefined()
      owner = undefined
      continue
    }
    if (followers.at(-1)?.child.exitCode !== null) followers.push(p.start("events", "plan", "--follow", "--json"))
    const role = roles[random(roles.length)]
    const alive = p.processes()
    const agents = new Set(p.launches().map(({ pid }) => pid))
    const victims = alive.filter((each) =>
      role === "agent" ? agents.has(each.pid) : each.role === role || (role === "owner" && each.pid === owner.pid),
    )
    if (victims.length > 0 && signal(victims[random(victims.length)].pid, "SIGKILL")) killed.push(role)
  }
  await p.quiet()

  const events = await p.events()
  expect(await p.json("audit", "plan")).toMatchObject({ ok: true, events: events.length })
  expect((await p.json("ls")).runs).toHaveLength(1)
  // Nothing that was told to a follower or acknowledged to a caller is lost.
  for (const { ended } of followers) {
    const told = jsonLines((await ended).stdout).filter(({ seq }) => seq)
    expect(told).toEqual(events.slice(0, told.length))
  }
  expect(events.flatMap(({ type, nodeId }) => (type === "dag.node.retried" ? nodeId : []))).toEqual(
    acknowledged.flatMap(({ nodeIds }) => nodeIds),
  )

  expect(p.read("overlaps")).toBe("")
  const launches = p
    .read("tasks")
    .trim()
    .split("\n")
    .map((line) => line.split(" "))
  const recorded = new Set(events.flatMap(({ type, taskId }) => (type === "dag.node.task-attached" ? taskId : [])))
  expect(launches.filter(([, taskId]) => !recorded.delete(taskId))).toEqual([])
  for (const { id } of nodes) {
    const { taskId, output } = result.nodes[id]
    // A node's result is that of its last launch, so it never ran again once it had finished.
    expect([launches.findLast(([nodeId]) => nodeId === id)[1], output]).toEqual([taskId, `${taskId}\n`])
    expect(events.filter(({ nodeId, to }) => nodeId === id && to === "completed")).toHaveLength(1)
  }
  if (roles.every((role) => role === "owner")) expect([launches.length, acknowledged]).toEqual([NODES, []])
  return killed
}

test.each([
  ["when only owners are killed, every node launches exactly once", ["owner"], 1 / 3],
  [
    "when owners, keepers and agents are killed, nothing is lost, repeated, doubled or left behind",
    ["owner", "keeper", "agent"],
    2 / 3,
  ],
])(
  "%s",
  async (_, roles, share) => {
    const killed = []
    for (let seed = SEED; killed.length < KILLS * share; seed++) {
      const runtime = seed % 2 ? "bun" : "node"
      killed.push(
        ...(await storm(seed, roles, runtime).catch((cause) =>
          Promise.reject(new Error(`DAG_STORM_SEED=${seed} failed`, { cause })),
        )),
      )
    }
    console.log(
      `Killed: ${roles.map((role) => `${killed.filter((each) => each === role).length} ${role}s`).join(", ")}`,
    )
  },
  120_000 + KILLS * 5000,
)
