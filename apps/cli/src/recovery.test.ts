import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import { gated, project, sh, signal, statesOf, until } from "./testing/project.ts"

test("a restarted owner adopts a running agent without waiting for it", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("long"), gated("short"), gated("next", "short"), gated("spare")]))
  await Promise.all(["long", "short", "spare"].map((id) => p.launched(id)))
  await owner.signal("SIGKILL")
  const orphan = await p.json("status", "plan")
  expect([orphan.status, orphan.pause, orphan.leaseHolderPid]).toEqual(["paused", { reason: "interrupted" }, undefined])

  await p.dag("resume", "plan", "--detach")
  expect((await p.json("status", "plan")).status).toBe("running")
  p.open("short")
  p.open("next")
  await p.reached("next", "completed")
  expect(await p.json("cancel", "plan", "spare")).toMatchObject({ exit: 0, status: "running" })

  p.open("long")
  expect((await p.json("wait", "plan")).nodes.long).toMatchObject({ state: "completed", output: "did long" })
  expect((await p.events()).filter(({ nodeId, from }) => nodeId === "long" && from === "running")).toHaveLength(1)
  expect(p.launchedIds().sort()).toEqual(["long", "next", "short", "spare"])
})

test("a successor takes over once the old owner has gone, with no further command", async () => {
  const p = project()
  const old = p.start("run", p.plan([gated("a"), sh("b", "true", "a")]))
  await p.launched("a")
  const successor = p.start("run", "plan.json", "--json")
  await successor.says("Joined")
  // Its own request has been answered by the time a later one has, so only the watch on the lease is left to it.
  await p.dag("resume", "plan", "--detach")
  signal(old.pid, "SIGSTOP")
  p.open("a")
  expect((await p.json("status", "plan")).leaseHolderPid).toBe(old.pid)
  await old.signal("SIGKILL")
  expect(JSON.parse((await successor.ended).stdout).status).toBe("completed")
  expect(p.launchedIds()).toEqual(["a"])
})

test("a successor that starts while the old owner hangs takes over when that one has gone", async () => {
  const p = project()
  const old = p.start("run", p.plan([gated("a")]))
  await p.launched("a")
  signal(old.pid, "SIGSTOP")
  const successor = p.start("resume", "plan")
  await successor.says("Joined")
  p.open("a")
  await old.signal("SIGKILL")
  expect([(await successor.ended).code, p.launchedIds()]).toEqual([0, ["a"]])
})

test("nodes that were queued when the owner died simply run, using no attempt", async () => {
  const p = project()
  const ids = Array.from({ length: 60 }, (_, index) => `n${index}`)
  const owner = p.start(
    "run",
    p.plan(
      ids.map((id) => gated(id)),
      { concurrency: 3 },
    ),
  )
  await until(() => p.launches().length === 3)
  await owner.signal("SIGKILL")
  for (const id of ids) p.open(id)

  const { status, snapshot } = await p.json("resume", "plan")
  expect({ status, completed: snapshot.counts.completed }).toEqual({ status: "completed", completed: 60 })
  expect(
    p
      .launches()
      .map(({ id, attempt }) => `${id} ${attempt}`)
      .sort(),
  ).toEqual(ids.map((id) => `${id} 1`).sort())
})

test.each(["bun", "node"])(
  "on %s, a killed keeper's attempt is lost, and its processes go before the next starts",
  async (runtime) => {
    const p = project({ runtime })
    const script = `if [ "$DAG_ATTEMPT" = 1 ]; then trap '' TERM; sleep 600 & echo $$,$! > pids; wait; fi
    ps -o state= -p "$(cat pids)" | grep -v Z || echo none left`
    const owner = p.start("run", p.plan([{ ...sh("a", script), retries: 1 }]), "--json")
    await until(() => p.read("pids"))
    signal(await p.keeper(), "SIGKILL")
    expect(JSON.parse((await owner.ended).stdout).nodes.a).toMatchObject({ state: "completed", output: "none left\n" })
    expect((await p.events()).flatMap(({ error }) => error?.code ?? [])).toEqual(["task_lost"])
    await p.quiet()
  },
)

test("an earlier attempt's result is not taken for that of a lost one", async () => {
  const p = project()
  p.open("a", "seq 9000")
  p.open("b")
  await p.dag("run", p.plan([gated("a"), gated("b", "a")]))
  p.shut("a")
  await p.dag("amend", "plan", p.plan([{ ...gated("a"), label: "changed" }, gated("b", "a")]))
  const { pid } = await p.launched("a", 2)
  signal((await p.json("status", "plan")).leaseHolderPid, "SIGKILL")
  signal(await p.keeper(), "SIGKILL")

  const { snapshot, nodes } = await p.json("resume", "plan")
  expect([statesOf(snapshot), nodes.a.error.code]).toEqual([{ a: "failed", b: "skipped" }, "task_lost"])
  expect([(await p.dag("output", "plan", "a")).stdout, p.isAlive(pid)]).toEqual(["", false])
})

test("a command that is suspended while it waits for a lock succeeds once the lock is free", async () => {
  const p = project()
  p.write(
    "hold.ts",
    `import { lockKeys, StateFolder } from ${JSON.stringify(join(import.meta.dirname, "../../../packages/dag-store/src/index.ts"))}
    const folder = StateFolder.of(".")
    await folder.create()
    await lockKeys(folder)
    require("node:fs").rmdirSync(folder.path("runs"))
    console.log("held")
    setInterval(() => {}, 1000)`,
  )
  const holder = p.launch([process.execPath, "hold.ts"])
  await holder.says("held")
  const waiter = p.start("run", p.plan([sh("a", "true")]))
  // Making the state folder whole is the last thing that a start does before it asks for the lock.
  await until(() => existsSync(join(p.stateDir, "dag", "runs")))
  signal(waiter.pid, "SIGSTOP")
  // The length of the suspension is the input here, not a wait for something.
  await Bun.sleep(2500)
  expect(readdirSync(join(p.stateDir, "dag", "events"))).toEqual([])
  await holder.signal("SIGKILL")
  expect((await waiter.signal("SIGCONT")).code).toBe(0)
})

test("deleting the checkpoints changes nothing", async () => {
  const p = project()
  await p.dag("run", p.plan([sh("a", "true"), sh("b", "false")]))
  const before = [await p.json("ls"), await p.json("status", "plan")]
  await p.launch(["rm", "-r", join(p.stateDir, "dag", "runs")]).ended
  expect([await p.json("ls"), await p.json("status", "plan")]).toEqual(before)
})
