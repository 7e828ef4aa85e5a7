import { createHash } from "node:crypto"
import { chmodSync, cpSync, existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, test } from "bun:test"
import { held, library } from "@omo-dag/engine/testing"
import { cluster, devServer, hasTemporal, sharedServer } from "./testing/cluster.ts"
import { gated, project, sh, statesOf, until } from "./testing/project.ts"
import { after, agent, check, judged, mark, nodeOf, repository } from "./testing/repository.ts"

const server = sharedServer()
const sha = (bytes) => createHash("sha256").update(bytes).digest("hex")
const pi = (id, prompt, fields = {}) => ({ id, prompt, subagent_type: "pi", ...fields })
const bash = (command) => ({ tool: "bash", args: { command } })

test("without Temporal's packages a local run works, and the rest says what to install", async () => {
  const p = project({ runtime: "node" })
  const [dist, bare] = [dirname(p.command[1]), join(p.root, "install")]
  cpSync(dist, join(bare, "dist"), { recursive: true })
  p.write(join(bare, "package.json"), { type: "module" })
  for (const name of Object.keys(JSON.parse(p.read(join(dist, "../package.json"))).dependencies)) {
    mkdirSync(dirname(join(bare, "node_modules", name)), { recursive: true })
    symlinkSync(realpathSync(join(dist, "../node_modules", name)), join(bare, "node_modules", name))
  }
  const dag = (...args) => p.launch(["node", join(bare, "dist/dag.cjs"), ...args]).ended
  const plan = p.plan([sh("a", "true")])
  for (const args of [["run", plan], ["worker"]]) {
    const { code, stderr } = await dag(...args, "--temporal", "127.0.0.1:1")
    expect([code, stderr]).toEqual([2, expect.stringContaining("npm install @temporalio/client")])
  }
  expect((await dag("run", plan)).code).toBe(0)
})

test("what cannot run on Temporal is refused with its reason, and leaves no run", async () => {
  const p = repository()
  const refusal = async (...args) => (await p.json(...args)).error
  const closed = ["--temporal", "127.0.0.1:1"]
  const checked = [{ ...sh("a", "true"), checks: ["true"] }]
  expect((await refusal("run", p.plan(checked), ...closed)).message).toContain("workers share no folder")
  expect((await refusal("run", p.plan(checked, { workspace: "worktree" }), ...closed)).message).toContain("--remote")
  expect((await refusal("run", p.plan([sh("a", "true")]), "--queue", "gpu")).message).toContain("--temporal")
  const unreachable = { code: "temporal_unavailable", message: expect.stringMatching(/127.0.0.1:1: .*ECONNREFUSED/) }
  expect(await refusal("run", p.planFile, ...closed)).toMatchObject(unreachable)
  expect(await refusal("worker", ...closed)).toMatchObject(unreachable)
  expect((await p.json("ls")).runs).toEqual([])
})

describe.skipIf(!hasTemporal)("on Temporal", () => {
  test("queues pick the workers, and data of any size travels", async () => {
    const p = project({ runtime: "node" })
    const c = cluster(p, await server())
    const [usual, gpu] = await Promise.all([c.worker(), c.worker({ on: `${c.queue}-gpu` })])
    const plan = p.plan([
      sh("big", `head -c 5000000 /dev/urandom | tee "$GATES/big"`),
      { ...sh("sum", `sha256sum < "$DAG_INPUTS/big.txt" | cut -c1-64; pwd`, "big"), queue: gpu.queue },
      { ...sh("list", `printf '["x","y"]'`), output: { type: "array" } },
      { id: "each", dependsOn: ["list"], forEach: "nodes.list.output", run: ["printf", "{{item}}!"] },
      sh("last", `cat "$DAG_INPUTS/each.txt"; pwd; echo aside >&2`, "each"),
    ])
    const { exit, nodes } = await p.json("run", plan, ...c.flags)
    const big = sha(await Bun.file(join(p.env.GATES, "big")).bytes())
    expect([exit, nodes.sum.output, nodes.last.output]).toEqual([
      0,
      `${big}\n${gpu.cwd}\n`,
      `["x!","y!"]${usual.cwd}\n`,
    ])
    expect(sha((await p.dag("output", "plan", "big")).bytes)).toBe(big)
    expect(sha((await p.dag("logs", "plan", "big")).bytes)).toBe(big)
    expect((await p.dag("logs", "plan", "last")).stdout).toContain("aside")
    expect(await Promise.all([usual, gpu].map((each) => each.signal("SIGTERM")))).toMatchObject([
      { code: 0, stderr: "" },
      { code: 0, stderr: "" },
    ])
    await p.quiet()
  })

  test("a queue with no worker shows as that, and what waits there uses no timeout and heeds a pause", async () => {
    const p = project()
    const c = cluster(p, await server())
    await p.dag(
      "run",
      p.plan([{ ...sh("a", "true"), timeout: "1500ms" }, gated("b", "a"), gated("c", "a")]),
      "--detach",
      ...c.flags,
    )
    expect((await c.node("a", ({ remote }) => remote?.unserved)).remote).toMatchObject({ queue: c.queue })
    for (const words of [
      ["status", "plan"],
      ["why", "plan", "a"],
    ])
      expect((await p.dag(...words)).stdout).toMatch(/no worker/i)

    const worker = await c.worker({ slots: 1 })
    const [{ id: first }] = await until(() => p.launches().length > 0 && p.launches())
    const second = first === "b" ? "c" : "b"
    expect((await c.node(first, ({ remote }) => remote?.worker)).remote.worker).toBe(worker.identity)
    // One that still waits has not begun, so a pause holds it back, and it uses no attempt.
    await p.dag("pause", "plan")
    await c.node(second, ({ state }) => state === "pending")
    p.open("b")
    p.open("c")
    expect(statesOf((await p.json("wait", "plan")).snapshot)).toEqual({
      a: "completed",
      [first]: "completed",
      [second]: "pending",
    })
    expect([(await p.json("resume", "plan")).exit, p.launches().map(({ attempt }) => attempt)]).toEqual([0, [1, 1]])
  })

  test("a misspelt queue is told from a full one, and an amendment moves what waits on it", async () => {
    const p = project()
    const c = cluster(p, await server())
    const worker = await c.worker({ slots: 1 })
    const [busy, typo] = [[gated("x"), gated("y")], `${c.queue}-typo`]
    await p.dag("run", p.plan([...busy, { ...sh("a", "true"), queue: typo }]), "--detach", ...c.flags)
    await c.node("a", ({ remote }) => remote?.unserved)
    expect((await p.json("status", "plan")).temporal.unservedQueues).toEqual([typo])
    const waiting = (await worker.tells("took")).nodeId === "x" ? "y" : "x"
    expect((await p.dag("why", "plan", waiting)).stdout).toContain("waits for a free worker")
    await p.dag("amend", "plan", p.plan([...busy, sh("a", "true")]))
    for (const { id } of busy) p.open(id)
    expect((await p.json("wait", "plan")).exit).toBe(0)
  })

  test("a transcript grows while its node runs, and cancel, timeouts and usage limits hold", async () => {
    const p = project()
    const c = cluster(p, await server())
    await c.worker()
    const limited = `[ -e seen ] && exit 0; touch seen; echo "Rate limit reached. Try again in 1s." >&2; exit 75`
    const nodes = [
      sh("talks", `echo $$ > "$GATES/pid"; echo so far; sleep 600`),
      { ...sh("slow", "sleep 600"), timeout: "200ms" },
      { id: "limited", prompt: "Go.", subagent_type: "metered" },
      { id: "held", prompt: "Go.", subagent_type: "metered", queue: `${c.queue}-none` },
    ]
    await p.dag(
      "run",
      p.plan(nodes, { agents: { metered: { command: "sh", args: ["-c", limited] } } }),
      "--detach",
      ...c.flags,
    )
    await c.node("talks", ({ taskId }) => taskId)
    const follower = p.start("logs", "plan", "talks", "--follow")
    await follower.says("so far")
    // The limit calls back its agent's other launch, which is then made anew.
    await c.node("held", ({ taskId = "" }) => Number(taskId.split(".")[1]) > nodes.length)
    await Promise.all(["talks", "held"].map((id) => p.dag("cancel", "plan", id)))
    expect(await follower.ended).toMatchObject({ code: 0, stdout: "so far\n" })
    expect(p.isAlive(Number(p.read(join(p.env.GATES, "pid"))))).toBe(false)
    const result = await p.json("wait", "plan")
    expect(result.nodes).toMatchObject({
      talks: { state: "cancelled" },
      slow: { error: { message: "timed out after 200ms" } },
      limited: { state: "completed" },
    })
    const waits = (await p.events()).filter(({ reason }) => reason?.kind === "usage_limit")
    expect(waits.filter(({ nodeId }) => nodeId === "limited")).toHaveLength(1)
  })

  test("each machine's environment and settings stay its own", async () => {
    const p = project()
    const durable = await devServer({ isDurable: true })
    p.defer(() => durable.remove())
    const c = cluster(p, durable)
    const settings = (key) => ({
      agents: { tool: { command: "sh", args: ["-c", `echo "$KEY $MODE $OWNERS" > said`], env: { KEY: key } } },
    })
    p.write(join(p.root, "worker-1-config/omo-dag/config.yaml"), settings("workers-key"))
    p.write(join(p.env.XDG_CONFIG_HOME, "omo-dag/config.yaml"), settings("owners-key"))
    Object.assign(p.env, { TEMPORAL_NAMESPACE: "other", TEMPORAL_API_KEY: "temporal-key", TEMPORAL_TLS: "false" })
    const worker = await c.worker()
    p.env.OWNERS = "owners-variable"
    const plan = p.plan([{ id: "a", prompt: "A stored prompt.", subagent_type: "tool" }], {
      agents: { tool: { env: { MODE: "fast" } } },
    })
    const { exit, runId, snapshot } = await p.json("run", plan, ...c.flags)
    expect(snapshot).toMatchObject({
      temporal: { namespace: "other" },
      diagnostics: [{ message: expect.stringContaining('"tool" stays') }],
    })
    expect([exit, p.read(join(worker.cwd, "said"))]).toEqual([0, "workers-key fast \n"])
    for (const kept of [durable.stored(), p.read(p.journal(runId))]) {
      expect(kept).toContain("A stored prompt.")
      expect(kept).not.toMatch(/owners-key|workers-key|owners-variable|temporal-key/)
    }

    // Unless told otherwise, an API key is never sent in the clear.
    delete p.env.TEMPORAL_TLS
    const { error } = await p.json("worker", "--temporal", `localhost:${durable.port}`)
    expect(error.message).toContain("does not speak TLS")
  })

  test("in the library, an in-process agent stays with the owner, between nodes on a worker", async () => {
    const p = library()
    const [engine, { address: temporal }] = await Promise.all([p.engine(), server()])
    const worker = await cluster(project(), { address: temporal }).worker()
    const nodes = [
      sh("a", `printf "$WORKER"`),
      { ...held("b", "a"), prompt: "From {{nodes.a.output}}" },
      sh("c", `cat "$DAG_INPUTS/b.txt"; printf " to $WORKER"`, "b"),
    ]
    const run = await engine.start({ key: "k", nodes }, { temporal, queue: worker.queue })
    const { prompt, finish } = await p.called("b")
    finish(prompt)
    expect((await run.done()).nodes.c.output).toBe("From worker-1 to worker-1")
  })

  test("real Pi is steered on one worker, and paused, resumed and revived on another", async () => {
    const p = repository()
    const ownersPath = p.env.PATH
    const model = await p.pi(({ user, toolResults }) => {
      const last = user.at(-1)
      if (toolResults.length > 0) return toolResults[0]
      if (last === "Begin.") return bash(`echo begun > one; ${mark("begun")}; ${after("go")}`)
      if (last === "Also this.") return bash(`${mark("steered")}; sleep 600`)
      return bash(last.includes("Again.") ? "cat one two" : "pwd > two; pwd")
    })
    const c = cluster(p, await server())
    c.hub()
    const env = { PATH: p.env.PATH }
    p.env.PATH = ownersPath
    const first = await c.worker({ env })
    const plan = p.plan([pi("a", "Begin."), { id: "hold", approval: "More?" }], { workspace: "worktree" })
    await p.dag("run", plan, "--detach", ...c.flags)
    await c.node("a", ({ taskId }) => taskId)
    await p.start("logs", "plan", "a", "--follow").says("echo begun")
    expect((await p.json("send", "plan", "a", "Also this.")).delivery).toBe("steer")
    p.open("go")
    await until(() => existsSync(join(p.env.GATES, "steered.sh")))
    await p.dag("pause", "plan", "--now")
    const [second] = await Promise.all([c.worker({ env }), first.signal("SIGTERM")])

    const { nodes } = await p.json("resume", "plan")
    expect(nodes.a.output).toStartWith(second.folder)
    expect(nodes.a.runStats).toMatchObject({ total_tokens: 120 * model.requests.length })
    await p.dag("send", "plan", "a", "Again.")
    const revived = await p.json("wait", "plan")
    expect(revived.nodes.a.output).toBe(`begun\n${nodes.a.output}`)
    expect(model.requests.at(-1).user.slice(0, 2)).toEqual(["Begin.", "Also this."])
    expect([p.git("show", "dag/plan:one"), nodeOf(revived, "a").execAttempt]).toEqual(["begun", undefined])
  })

  test.each(["lives", "is killed"])("a budget stops real Pi on a worker when the owner %s", async (fate) => {
    const p = project()
    await p.pi(({ toolResults }) => bash(toolResults.length === 0 ? `${mark("begun")}; ${after("go")}` : "sleep 0.2"))
    const c = cluster(p, await server())
    const worker = await c.worker()
    const owner = p.start("run", p.plan([pi("a", "Go on for ever.")], { budget: { tokens: 400 } }), ...c.flags)
    await until(() => existsSync(join(p.env.GATES, "begun.sh")))
    if (fate !== "lives") await owner.signal("SIGKILL")
    p.open("go")
    await worker.tells("delivered")
    await owner.ended
    await p.dag("resume", "plan")
    const { pause, budget, nodes } = await p.json("status", "plan")
    expect([pause.reason, budget.spentTokens >= 400, nodes[0].state]).toEqual(["budget", true, "pending"])
  })

  test("in worktrees, workers set up, work, check and review, and the owner lands", async () => {
    const p = repository({ "app/.gitignore": "built\nready\n", "app/list": "first\n" }, { runtime: "node" })
    const c = cluster(p, await server())
    const hub = c.hub()
    await Promise.all([c.worker({ slots: 1 }), c.worker({ slots: 1 })])
    const logged = (script) => `echo "\${WORKER:-owner}" >> "$GATES/log"; ${script}`
    // The second check needs what the first has built.
    const checks = [check(logged("test -e ready && touch built")), check(logged("test -e built"))]
    const add = (id, other) =>
      agent(
        id,
        `if grep -q '<<<' list; then printf 'first\\na\\nb\\n' > list; else ${mark(id)}; ${after(other)}; echo ${id} >> list; fi`,
        { checks },
      )
    const nodes = [
      add("a", "b"),
      add("b", "a"),
      agent("c", "[ -e draft ] && cp list good; touch draft", {
        dependsOn: ["a", "b"],
        checks: [check("test -e good")],
        judgment: judged(logged("echo PASS")),
      }),
    ]
    const plan = p.plan(nodes, {
      workspace: "worktree",
      defaults: { queue: c.queue },
      setup: [check(logged("touch ready"))],
      finalChecks: [check(logged("test -e draft"))],
    })
    const before = p.checkout()
    // No node uses the run's own queue, so nor do the final checks.
    const words = ["run", plan, "--json", ...c.flags, "--queue", `${c.queue}-none`]
    const run = await p.launch([...p.command, ...words], { cwd: join(p.cwd, "app") }).ended
    const { snapshot, runId } = JSON.parse(run.stdout)
    expect([run.code, snapshot.accepted, p.git("show", "dag/plan:app/good")]).toEqual([0, true, "first\na\nb"])
    expect([p.landed().toSorted(), p.checkout(), (await p.json("audit", "plan")).exit]).toEqual([
      ["a", "b", "c"],
      before,
      0,
    ])
    expect(new Set(p.log())).toEqual(new Set(["worker-1", "worker-2"]))
    const refs = snapshot.nodes.flatMap((node) => node.refs)
    expect([hub.refs().toSorted(), refs.every((ref) => ref.startsWith(`refs/dag/${runId}/`))]).toEqual([
      refs.toSorted(),
      true,
    ])

    // The two attempts that were sent back never landed, and so stay.
    await p.dag("gc", "--older-than", "0s")
    const unlanded = snapshot.nodes.flatMap((node) => node.refs.slice(0, -1))
    expect([hub.refs().toSorted(), unlanded.length]).toEqual([unlanded.toSorted(), 2])
  })

  test("a failing setup, a forbidden change and a remote that refuses the work each fail with their cause", async () => {
    const p = repository()
    const c = cluster(p, await server())
    const hub = c.hub()
    await c.worker()
    const run = async (node, fields = {}) =>
      (await p.json("run", p.plan([node], { workspace: "worktree", ...fields }), "--fresh", ...c.flags)).nodes.a.error
    expect(await run(sh("a", "true"), { setup: [check("echo no registry; exit 1")] })).toMatchObject({
      code: "setup_failed",
      message: expect.stringContaining("no registry"),
    })
    expect((await run(agent("a", "echo x > README.md", { attempts: 1 }), { protect: ["README.md"] })).code).toBe(
      "out_of_bounds",
    )

    await Bun.write(join(hub.path, "hooks/update"), `#!/bin/sh\ncase "$1" in */at/*) ;; *) exit 1 ;; esac\n`)
    chmodSync(join(hub.path, "hooks/update"), 0o755)
    const { code, message } = await run(sh("a", "echo paid for > file"))
    const [, clone, ref] = /kept in (.*), as (\S+)\./.exec(message)
    expect([code, p.git("-C", clone, "show", `${ref}:file`)]).toEqual(["git_failed", "paid for"])
  })
})
