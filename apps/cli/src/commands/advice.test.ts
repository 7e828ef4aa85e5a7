// What a person is told after something went wrong, and whether doing as told helps.
import { expect, test } from "bun:test"
import { existsSync } from "node:fs"
import { gated, project, sh, until } from "../testing/project.ts"
import { agent, check, judged, repository } from "../testing/repository.ts"

const noise = (word) => `for n in $(seq 40); do echo "${word} $n"; done`
const paste = (p, script) =>
  p.launch(["sh", "-ec", `dag() { "$DAG" "$MAIN" "$@"; }\n${script}`], {
    env: { ...p.env, DAG: p.command[0], MAIN: p.command[1] },
  }).ended

test("every view of a failure has its cause, wherever in the output that stands", async () => {
  const p = repository()
  const frames = `for n in $(seq 20); do echo "    at load (loader.js:$n:1)"; done`
  const nodes = [
    sh("last", `{ ${noise("compiling a module of the project, number")}; echo 'no space left'; } >&2; exit 2`),
    agent("thrown", "touch a", { checks: [check(`printf 'Type%s: no lexer\\n' Error; ${frames}; exit 1`)] }),
  ]
  const { stdout: progress } = await p.dag("run", p.plan(nodes, { workspace: "worktree" }))
  expect(progress).toMatch(/last failed.*: exited with code 2: no space left\n/)
  for (const words of [["status"], ["report"], ["why", "last"], ["why", "thrown"]]) {
    const { stdout } = await p.dag(words[0], "plan", ...words.slice(1))
    if (words[1] !== "thrown") expect(stdout).toMatch(/^[ │]+no space left$/m)
    if (words[1] !== "last") expect(stdout).toMatch(/^[ │]+TypeError: no lexer$/m)
    expect(stdout).not.toMatch(/loader\.js:\d/)
  }
})

test("checks prints what failed checks and reviewers said, of a node or of the final tree", async () => {
  const p = repository()
  const flunks = check(`${noise("case")}; printf '\\033[2Jon %s\\n' stderr >&2; exit 1`)
  const nodes = [
    agent("a", "touch a", { checks: [check("echo un$0"), flunks], attempts: 1 }),
    agent("b", "touch b", { judgment: judged("printf 'FAIL\\nIt is %s.\\n' empty"), attempts: 1 }),
    agent("c", "touch c"),
  ]
  await p.run(nodes, { workspace: "worktree" })
  for (const words of [
    ["why", "plan", "a"],
    ["status", "plan"],
  ])
    expect((await p.dag(...words)).stdout).toMatch(/dag checks \w+ a\n/)
  const { stdout } = await p.dag("checks", "plan", "a")
  expect(stdout).toMatch(/✓ sh -c 'echo un\$0'.*\n\n✗ .*exited with code 1.*\ncase 1\n[^]*case 40\non stderr\n$/)
  expect((await p.dag("checks", "plan", "b")).stdout).toMatch(/\nFAIL\nIt is empty\.\n$/)
  expect((await p.dag("checks", "plan", "c")).stdout).toBe("No check or review of c has ended.\n")
  expect(await p.json("checks", "plan", "d")).toMatchObject({ exit: 2, error: { code: "node_not_found" } })

  await p.dag("amend", "plan", p.plan([nodes[2]], { workspace: "worktree", finalChecks: [flunks] }))
  expect((await p.dag("wait", "plan")).stdout).toMatch(/dag checks \w+\n/)
  expect((await p.dag("checks", "plan")).stdout).toContain("\ncase 1\n")
})

test("the commands for a repair by hand land it, leave the checkout as it was, and are told by why", async () => {
  const p = repository()
  const nodes = [agent("a", "echo bad > a", { checks: [check("grep good a")], attempts: 1 })]
  await p.run(nodes, { workspace: "worktree" })
  await p.dag("verify", "plan", "a")
  const before = p.checkout()
  const [, enter, leave] = /by hand.*\n(.*)\n(.*\n.*)\n/.exec((await p.dag("wait", "plan")).stdout)
  const repair = "echo good > a; git -c user.name=Test -c user.email=test@example.com commit -qam Repair"
  expect(await paste(p, [enter, repair, leave].join("\n"))).toMatchObject({ code: 0 })
  expect((await p.dag("wait", "plan")).code).toBe(0)
  expect([p.git("show", "dag/plan:a"), p.checkout()]).toEqual(["good", before])
  expect((await p.json("why", "plan", "a")).causes[0].history.map(({ message }) => message.split(":")[0])).toEqual([
    "Attempt 1 failed",
    "It was sent to its checks again, as repaired by hand.",
    "The repair failed",
    "It was sent to its checks again, as repaired by hand.",
  ])
})

test("an answer names its approval, even where the command did not", async () => {
  const p = project()
  await p.dag("run", p.plan(["one", "two"].map((id) => ({ id, approval: "Ship?" }))))
  expect((await p.dag("reject", "plan", "one")).stdout).toStartWith("Rejected one.\n")
  expect((await p.dag("approve", "plan", "--note", "It is Monday.")).stdout).toStartWith("Approved two.\n")
  expect((await p.dag("why", "plan", "two")).stdout).toStartWith("✓ two was approved: It is Monday.\n")
})

test("a new prompt is said to be missing from the plan's file, and is told once", async () => {
  const p = repository()
  await p.run([agent("a", "exit 1"), sh("b", "true", "a")])
  expect((await p.dag("retry", "plan", "a", "--prompt", "true")).stdout).toMatch(/plan's file.*dag amend/s)
  await p.dag("wait", "plan")
  const historyOf = async (id) => (await p.json("why", "plan", id)).causes[0].history?.map(({ message }) => message)
  expect(await historyOf("a")).toEqual(["Attempt 1 failed: exited with code 1", "It was retried with a new prompt."])
  expect(await historyOf("b")).toBeUndefined()
})

test("a plan's file where a run belongs, or the other way round, gets the command that was meant", async () => {
  const p = project()
  await p.dag("run", p.plan([sh("a", "true")]))
  const tries = async (...words) => (await p.dag(...words)).stderr.match(/(?<=^Try: ).*/gm)
  expect(await tries("why", "plan.json", "a")).toEqual(["dag why plan a", "dag ls"])
  expect(await tries("amend", "plan.json", "plan")).toEqual(["dag amend plan plan.json", "dag ls"])
  expect((await p.json("status", "plna")).error.message).toEndWith('Did you mean "plan"?')
  expect(await tries("status")).toEqual(["dag ls", "dag status --help"])
  expect(await tries("run", "plan", "--detach")).toEqual(["dag run plan.json --detach"])
  expect(await tries("amend", "plan", "plans.yaml")).toEqual(["dag amend plan plan.json"])
  expect(await tries("run", "absent.yaml")).toEqual(["dag init absent.yaml"])
})

test("a run whose owner died is first of all to be resumed", async () => {
  const p = project()
  await p.dag("run", p.plan([sh("a", "false"), sh("b", "sleep 600"), sh("c", "true", "a")]), "--detach")
  const { leaseHolderPid } = await p.reached("a", "failed")
  process.kill(leaseHolderPid, "SIGKILL")
  await p.dag("wait", "plan")
  for (const words of [
    ["status", "plan"],
    ["why", "plan", "c"],
  ])
    expect((await p.dag(...words)).stdout).toMatch(/Next: dag resume /)
  await p.dag("cancel", "plan")
})

test("a report tells which commits are of an earlier version, and counts the nodes that never began", async () => {
  const p = repository()
  const plan = (script) =>
    p.plan([agent("a", script), sh("ask", "false"), sh("b", "true", "ask")], { workspace: "worktree" })
  await p.dag("run", plan("touch a"))
  await p.dag("amend", "plan", plan("exit 1"))
  await p.dag("wait", "plan")
  const { stdout } = await p.dag("report", "plan")
  expect(stdout).toContain("| `a` (an earlier version) |")
  expect(stdout).not.toContain("| `b` |")
  expect(stdout).toContain("1 node never began.")
})

test("with no owner, a node whose attempt has ended is not shown as running, and the gap is not its work", async () => {
  const p = repository()
  const slow = check('cd "$GATES"; touch checking; until [ -e checked.sh ]; do sleep 0.03; done')
  const nodes = [agent("checked", "touch a", { checks: [slow] }), gated("ends"), gated("lasts")]
  const owner = p.start("run", p.plan(nodes, { workspace: "worktree" }))
  await Promise.all([p.launched("ends"), p.launched("lasts"), until(() => existsSync(`${p.env.GATES}/checking`))])
  await owner.signal("SIGKILL")
  const diedMs = Date.now()
  for (const id of ["checked", "ends"]) p.open(id)
  await until(async () => (await p.json("status", "plan")).nodes[1].phase === "waiting")
  const { stdout } = await p.dag("status", "plan")
  expect(stdout).toMatch(/1 running, 2 to be taken up[^]*● ends +waiting +waits to be taken up\n +● lasts +running/)
  expect((await p.dag("why", "plan", "ends")).stdout).toMatch(/^● ends waits to be taken up/)
  expect((await p.dag("why", "plan", "lasts")).stdout).toMatch(/^● lasts has been running/)

  p.open("lasts")
  const resumedMs = Date.now()
  expect((await p.dag("resume", "plan")).code).toBe(0)
  const { nodes: costs, elapsedMs } = await p.json("report", "plan")
  expect(costs[0].workMs).toBeLessThanOrEqual(elapsedMs - (resumedMs - diedMs))
})

test("a spent budget is the first thing to see to, by a command that can be pasted", async () => {
  const p = project()
  const nodes = [sh("bad", "false"), { id: "ask", approval: "Ship?" }, sh("last", "true", "ask")]
  const { stdout } = await p.dag("run", p.plan(nodes, { budget: { time: "1ms" } }))
  const [, raise] = /Next: (dag resume \w+ --budget time=\d\w+)\n/.exec(stdout)
  expect((await p.json("resume", "plan")).error.next).toEqual([raise])
  expect((await p.dag("cancel", "plan", "last")).stdout).toMatch(/Next: dag status /)
  expect((await paste(p, raise)).stdout).toStartWith("Resumed ")
})

test("a result branch that was merged and deleted needs nobody, and no refused command is advised", async () => {
  const p = repository()
  await p.run([agent("a", "touch a", { checks: ["test -e a"] })], { workspace: "worktree" })
  p.git("merge", "dag/plan")
  p.git("branch", "-d", "dag/plan")
  const { verdict, needs, next } = await p.json("report", "plan")
  expect([verdict, needs]).toEqual([expect.stringMatching(/^Accepted.* branch has since been deleted\.$/), []])
  expect((await paste(p, next)).stdout).toContain("a/a b/a")
  const { stdout } = await p.dag("status", "plan")
  expect(stdout).toContain(`dag/plan has been deleted. It ended at ${p.git("rev-parse", "HEAD").slice(0, 12)}.`)
  expect(stdout).not.toMatch(/Drift|git merge/)
  expect((await paste(p, (await p.json("send", "plan", "a", "More.")).error.next[0])).code).toBe(0)
})
