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
    const plan = p.plan(nodes, { workspace: "worktree" })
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
    const plan = p.plan([{ ...gated("again"), retries: 1 }, gated("once")], { workspace: "worktree" })
    const owner = p.start("run", plan, "--json", ...c.flags, ...IMPATIENT)
    await until(() => ["again", "once"].every((id) => existsSync(join(p.env.GATES, `${id}-wrote.sh`))))
    const second = await c.worker()
    await first.signal("SIGKILL")
    await until(() =>
      p
        .launches()
        .slice(0, 2)
        .every(({ pid }) => !p.isAlive(pid)),
    )
    p.open("go")
    const result = JSON.parse((await owner.ended).stdout)
    expect(result.nodes).toMatchObject({ again: { state: "completed" }, once: { error: { code: "task_lost" } } })
    expect([p.git("show", "dag/plan:again"), p.launchedIds().toSorted()]).toEqual([
      second.name,
      ["again", "again", "once"],
    ])

    await c.worker({ name: first.name })
    const [ref] = nodeOf(result, "once").refs
    await until(() => hub.refs().includes(ref))
    expect(p.git("-C", hub.path, "show", `${ref}:once`)).toBe(first.name)
  })

  test.each(["cut off", "suspended"])("a worker that is %s and comes back lands nothing stale", async (fault) => {
    const p = repository()
    const c = cluster(p, await server())
    c.hub()
    const line = await c.line()
    const stale = await c.worker({ address: line.address })
    const plan = p.plan([{ ...gated("a"), retries: 1, checks: ["true"] }], { workspace: "worktree" })
    const owner = p.start("run", plan, "--json", ...c.flags, ...IMPATIENT)
    const { pid } = await p.launched("a")
    const fresh = await c.worker()
    if (fault === "cut off") line.cut()
    else signal(stale.pid, "SIGSTOP")
    await p.launched("a", 2)
    expect(isFrozen(pid)).toBe(true)

    line.mend()
    signal(stale.pid, "SIGCONT")
    await stale.tells("dropped")
    expect(p.isAlive(pid)).toBe(false)
    p.open("a", `echo "$WORKER" | tee file`)
    const { nodes } = JSON.parse((await owner.ended).stdout)
    expect([nodes.a.output, p.git("show", "dag/plan:file"), p.landed()]).toEqual([`${fresh.name}\n`, fresh.name, ["a"]])
  })

  test("a result that a cut-off worker had finished is not taken once its attempt is lost", async () => {
    const p = project()
    const c = cluster(p, await server())
    const line = await c.line()
    const [stale] = await Promise.all([c.worker({ address: line.address }), c.worker({ on: `${c.queue}-other` })])
    const owner = p.start(
      "run",
      p.plan([gated("a"), { ...gated("b"), queue: `${c.queue}-other` }]),
      "--json",
      ...c.flags,
      ...IMPATIENT,
    )
    await p.launched("a")
    line.cut()
    p.open("a")
    await p.reached("a", "failed")
    line.mend()
    await stale.tells("dropped")
    p.open("b")
    expect(JSON.parse((await owner.ended).stdout).nodes.a).toMatchObject({ error: { code: "task_lost" } })
  })

  test("a launch that goes to a suspended worker never began, and so uses no retry", async () => {
    const p = project()
    const c = cluster(p, await server())
    p.open("first")
    p.open("a")
    const frozen = await c.worker()
    const owner = p.start(
      "run",
      p.plan([gated("first"), gated("gate", "first"), gated("a", "gate")]),
      "--json",
      ...c.flags,
      ...IMPATIENT,
    )
    await p.launched("gate")
    await owner.signal("SIGKILL")
    p.open("gate")
    await until(() => frozen.news().filter(({ type }) => type === "delivered").length === 2)
    signal(frozen.pid, "SIGSTOP")
    const next = p.start("resume", "plan")
    await c.node("a", ({ remote }) => remote?.worker === frozen.identity)
    await c.worker()
    expect((await next.ended).code).toBe(0)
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
    await until(async () => (await p.json("status", "plan")).nodes.every(({ remote }) => remote))
    await own.kill()
    p.open(during.id)
    await until(async () => (await p.json("status", "plan")).temporal.unreachable)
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
    await p.reached("c", "completed")
    expect((await first.signal("SIGTERM")).code).toBe(0)
    const { nodes, snapshot } = JSON.parse((await owner.ended).stdout)
    expect(statesOf(snapshot)).toEqual({ a: "completed", b: "failed", c: "completed" })
    expect([nodes.b.error.code, nodes.c.output]).toEqual(["task_interrupted", second.name])
  })
})
