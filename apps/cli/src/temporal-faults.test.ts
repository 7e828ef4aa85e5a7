import { spawnSync } from "node:child_process"
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "bun:test"
import * as fc from "fast-check"
import { cluster, devServer, hasTemporal, sharedServer } from "./testing/cluster.ts"
import { gated, project, sh, signal, statesOf, until } from "./testing/project.ts"
import { after, mark, nodeOf, repository } from "./testing/repository.ts"

const server = sharedServer()
const IMPATIENT = ["--heartbeat-timeout", "6s"]

/** Asks after the whole group, since a shell whose new child is frozen waits for it in another state. */
function isFrozen(group) {
  const { stdout } = spawnSync("ps", ["ax", "-o", "pgid=,state="], { encoding: "utf8" })
  return new RegExp(`^ *${group} +T`, "m").test(stdout)
}

describe.skipIf(!hasTemporal)("on Temporal", () => {
  test("attempts outlive a killed owner: one is adopted, and one whose worker has since left is folded whole", async () => {
    const p = project()
    const c = cluster(p, await server())
    const [, other] = await Promise.all([c.worker(), c.worker({ on: `${c.queue}-other` })])
    const owner = p.start(
      "run",
      p.plan([gated("a"), { ...gated("b"), queue: other.queue }, gated("c", "b")]),
      ...c.flags,
    )
    await Promise.all([p.launched("a"), p.launched("b")])
    await owner.signal("SIGKILL")
    expect((await p.json("status", "plan")).status).toBe("paused")
    p.open("b", "head -c 3000000 /dev/urandom")
    await other.tells("delivered")
    await other.signal("SIGKILL")

    const next = p.start("resume", "plan", "--json")
    await p.launched("c")
    p.open("c", `wc -c < "$DAG_INPUTS/b.txt"`)
    p.open("a")
    const { nodes } = JSON.parse((await next.ended).stdout)
    expect([nodes.a.output, nodes.c.output.trim(), p.launchedIds().toSorted()]).toEqual([
      "did a",
      "3000000",
      ["a", "b", "c"],
    ])
  })

  test("with no owner, a cancel stops what is at work and calls back what waits", async () => {
    const p = project()
    const c = cluster(p, await server())
    await Promise.all([c.worker(), c.worker()])
    const owner = p.start("run", p.plan([gated("a"), { ...gated("b"), queue: `${c.queue}-none` }]), ...c.flags)
    const [{ pid }] = await Promise.all([p.launched("a"), c.node("b", ({ remote }) => remote)])
    await owner.signal("SIGKILL")
    expect([(await p.json("cancel", "plan")).status, p.isAlive(pid)]).toEqual(["cancelled", false])
    expect(statesOf(await p.json("status", "plan"))).toEqual({ a: "cancelled", b: "cancelled" })
  })

  test("whichever events its owners are killed at, each node runs and lands once", async () => {
    const p = repository()
    const c = cluster(p, await server())
    c.hub()
    await Promise.all([c.worker({ slots: 2 }), c.worker({ slots: 2 })])
    const ids = ["a", "b", "c", "d", "e", "f"]
    const script = `echo "$DAG_NODE_ID" | tee -a "$GATES/log" > "$DAG_NODE_ID"`
    const nodes = ids.map((id, at) => ({
      ...sh(id, script, ...ids.slice(0, at).slice(-3, -2)),
      checks: [`test -e ${id}`],
    }))
    const plan = p.plan(nodes, { workspace: "worktree", finalChecks: ["test -e f"] })
    const events = join(p.stateDir, "dag/events")
    const commits = () =>
      (existsSync(events) ? readdirSync(events) : [])
        .map((name) => p.read(join(events, name)))
        .join("")
        .split("\n").length
    for (const more of await fc.sample(fc.integer({ min: 2, max: 9 }), { seed: 8, numRuns: 8 })) {
      const [owner, due] = [p.start("run", plan, ...c.flags), commits() + more]
      await until(() => commits() >= due || owner.child.exitCode !== null)
      signal(owner.pid, "SIGKILL")
      await owner.ended
    }
    const { snapshot } = await p.json("resume", "plan")
    expect([snapshot.accepted, p.log().toSorted(), p.landed().toSorted()]).toEqual([true, ids, ids])
    expect((await p.json("audit", "plan")).exit).toBe(0)
  })

  test("a killed worker's agents stop, its attempts follow `retries` on another, and its successor keeps their work", async () => {
    const p = repository()
    const c = cluster(p, await server())
    const hub = c.hub()
    const first = await c.worker()
    for (const id of ["again", "once"]) p.open(id, `echo "$WORKER" > ${id}; ${mark(`${id}-wrote`)}; ${after("go")}`)
    const nodes = [
      { ...gated("again"), retries: 1 },
      gated("once"),
      { id: "ask", approval: "On?" },
      sh("next", "true", "ask"),
    ]
    const plan = p.plan(nodes, { workspace: "worktree" })
    const owner = p.start("run", plan, "--json", ...c.flags, ...IMPATIENT)
    await until(() => ["again", "once"].every((id) => existsSync(join(p.env.GATES, `${id}-wrote.sh`))))
    await first.signal("SIGKILL")
    await until(() => p.launches().every(({ pid }) => !p.isAlive(pid)))
    // The server goes on listing it for minutes.
    await p.dag("approve", "plan")
    await c.node("next", ({ remote }) => remote?.unserved)
    p.open("go")
    const second = await c.worker()
    const result = JSON.parse((await owner.ended).stdout)
    const lost = { code: "task_lost", message: expect.stringContaining(first.identity) }
    expect(result.nodes).toMatchObject({ again: { state: "completed" }, once: { error: lost } })
    expect([p.git("show", "dag/plan:again"), p.launchedIds().toSorted()]).toEqual([
      second.name,
      ["again", "again", "once"],
    ])

    await c.worker({ name: first.name })
    const [ref] = nodeOf(result, "once").refs
    await until(() => hub.refs().includes(ref))
    expect(p.git("-C", hub.path, "show", `${ref}:once`)).toBe(first.name)
  })

  test("a worker that comes back lands nothing stale, whether it was cut off, suspended or had finished", async () => {
    const p = repository()
    const c = cluster(p, await server())
    c.hub()
    const line = await c.line()
    const stale = await Promise.all(
      [line.address, line.address, undefined].map((address) => c.worker({ address, slots: 1 })),
    )
    const ids = ["a", "b", "c"]
    const plan = p.plan(
      ids.map((id) => ({ ...gated(id), retries: 1, checks: ["true"] })),
      { workspace: "worktree" },
    )
    const owner = p.start("run", plan, "--json", ...c.flags, ...IMPATIENT)
    const [finished, ...atWork] = await Promise.all(
      stale.map(async (worker) => p.launched((await worker.tells("took")).nodeId)),
    )
    const write = `echo "$WORKER" | tee "$DAG_NODE_ID"`
    line.cut()
    signal(stale[2].pid, "SIGSTOP")
    p.open(finished.id, write)
    const fresh = await c.worker()
    await Promise.all(ids.map((id) => p.launched(id, 2)))
    expect(atWork.map(({ pid }) => isFrozen(pid))).toEqual([true, true])

    line.mend()
    signal(stale[2].pid, "SIGCONT")
    await Promise.all(stale.map((worker) => worker.tells("dropped")))
    expect(atWork.filter(({ pid }) => p.isAlive(pid))).toEqual([])
    for (const { id } of atWork) p.open(id, write)
    const { nodes } = JSON.parse((await owner.ended).stdout)
    expect(p.landed().toSorted()).toEqual(ids)
    for (const id of ids)
      expect([nodes[id].output, p.git("show", `dag/plan:${id}`)]).toEqual([`${fresh.name}\n`, fresh.name])
  })

  test("a launch that goes to a suspended worker never began, and so uses no retry", async () => {
    const p = project()
    const c = cluster(p, await server())
    p.open("a")
    const frozen = await c.worker()
    // The first node shows that the worker has begun to poll.
    const plan = p.plan([sh("first", "true"), { id: "ask", approval: "On?" }, gated("a", "ask")])
    await p.dag("run", plan, ...c.flags, ...IMPATIENT)
    signal(frozen.pid, "SIGSTOP")
    await p.dag("approve", "plan")
    await c.node("a", ({ remote }) => remote?.worker === frozen.identity)
    await c.worker()
    expect((await p.dag("wait", "plan")).code).toBe(0)
    signal(frozen.pid, "SIGCONT")
    await frozen.tells("dropped")
    expect(p.launches().filter(({ id }) => id === "a")).toMatchObject([{ attempt: 1 }])
  })

  test.each([
    ["keeps its state", true],
    ["forgets everything", false],
  ])("the run goes on through a long restart of a server that %s", async (_, isDurable) => {
    const p = project({ runtime: isDurable ? "node" : "bun" })
    const own = await devServer({ isDurable })
    p.defer(() => own.remove())
    const c = cluster(p, own)
    await Promise.all([c.worker({ slots: 1 }), c.worker({ slots: 1 })])
    const owner = p.start(
      "run",
      p.plan(["a", "b", "c"].map((id) => gated(id))),
      "--json",
      ...c.flags,
      "--heartbeat-timeout",
      "9s",
    )
    const [during, through] = await until(() => p.launches().length === 2 && p.launches())
    await c.seen(({ nodes }) => nodes.every(({ remote }) => remote))
    await own.kill()
    p.open(during.id)
    await c.seen(({ temporal }) => temporal.unreachable)
    // By then the server is due to time it out.
    await until(() => isFrozen(through.pid))
    await own.start()
    for (const id of ["a", "b", "c"]) p.open(id)
    const { snapshot } = JSON.parse((await owner.ended).stdout)
    expect([snapshot.status, p.launchedIds().toSorted()]).toEqual(["completed", ["a", "b", "c"]])
  })

  test("a cancel is answered while the server is out of reach, and takes effect once it is back", async () => {
    const p = project()
    const c = cluster(p, await server())
    const [line] = await Promise.all([c.line(), c.worker()])
    const owner = p.start("run", p.plan([gated("a")]), "--temporal", line.address, "--queue", c.queue)
    const { pid } = await p.launched("a")
    line.cut()
    expect([(await p.dag("cancel", "plan")).code, p.isAlive(pid)]).toEqual([0, true])
    line.mend()
    expect([(await owner.ended).code, p.isAlive(pid)]).toEqual([1, false])
  })

  test("SIGTERM drains a worker, and a second one stops its attempts", async () => {
    const p = project()
    const c = cluster(p, await server())
    const first = await c.worker()
    const owner = p.start("run", p.plan([gated("a"), gated("b"), gated("c", "a")]), "--json", ...c.flags)
    await Promise.all([p.launched("a"), p.launched("b")])
    signal(first.pid, "SIGTERM")
    await first.tells("draining")
    p.open("a")
    await c.node("c", ({ remote }) => remote?.unserved)
    const second = await c.worker()
    p.open("c", `printf "$WORKER"`)
    await c.node("c", ({ state }) => state === "completed")
    expect((await first.signal("SIGTERM")).code).toBe(0)
    const { nodes, snapshot } = JSON.parse((await owner.ended).stdout)
    expect(statesOf(snapshot)).toEqual({ a: "completed", b: "failed", c: "completed" })
    expect([nodes.b.error.code, nodes.c.output]).toEqual(["task_interrupted", second.name])
  })
})
