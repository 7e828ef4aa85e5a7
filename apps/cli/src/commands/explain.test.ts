import { expect, test } from "bun:test"
import { openEngine } from "@omo-dag/engine"
import { gated, project, sh } from "../testing/project.ts"
import { agent, check, repository } from "../testing/repository.ts"

const MARKUP = "<img src=x> [a](b) | `` @you #1 \u001B[2J**"

test("why goes down to the check that failed, and shows what it printed", async () => {
  const p = repository()
  const nodes = [
    agent("a", "touch a", { checks: [check("printf 'want \\033[31m2\\n'; exit 3")] }),
    sh("b", "true", "a"),
  ]
  await p.run(nodes, { workspace: "worktree" })
  const { code, stdout } = await p.dag("why", "plan", "b")
  expect(code).toBe(0)
  expect(stdout).toMatch(
    /b was skipped, because it needs a.*\n.*a failed after 2 attempts: the check .* code 3\n.*want 2\n.*Attempt 1 went back/,
  )
  expect(await p.json("why", "plan", "c")).toMatchObject({ exit: 2, error: { code: "node_not_found" } })
})

test("why names the usage limit that holds a node's agent, and the approval above another", async () => {
  const p = project()
  const limited = {
    command: "sh",
    args: ["-c", "echo 'Usage limit reached. Try again in 3 hours.' >&2; exit 75"],
    concurrency: 1,
  }
  const nodes = [
    ...["a", "b"].map((id) => ({ id, prompt: id, subagent_type: "limited" })),
    { id: "ask", approval: "Ship?" },
    sh("c", "true", "ask"),
  ]
  await p.dag("run", p.plan(nodes, { agents: { limited } }), "--detach")
  await p.reached("a", "blocked")
  for (const id of ["a", "b"])
    expect((await p.dag("why", "plan", id)).stdout).toMatch(
      /waiting until .* usage limit of limited: .*Try again in 3 hours/,
    )
  expect((await p.dag("why", "plan", "c")).stdout).toMatch(
    /c waits for ask\.\n.*ask waits for a person to answer: Ship\?\nNext: dag approve \w+ ask\n/,
  )
})

test("a report gives each landing its evidence, and each need a command that meets it", async () => {
  const p = repository()
  const nodes = [
    agent("a", "touch a", { checks: [check("test -f a")] }),
    agent("b b", "touch b", { checks: [check('test -f "$GATES/fixed.sh"')], attempts: 1 }),
    { id: "ask", dependsOn: ["a"], approval: "Ship?" },
  ]
  await p.run(nodes, { workspace: "worktree", finalChecks: [check("test -f b")] })
  const { stdout } = await p.dag("report", "plan")
  expect(stdout).toContain("1 of 3 nodes completed, and 1 failed.** 2 things need you.")
  expect(stdout).toContain(`| \`a\` | ${p.git("rev-parse", "dag/plan").slice(0, 7)} | ✓ \`sh -c 'test -f a'\` |`)

  p.open("fixed")
  const commands = Array.from(stdout.matchAll(/^ {2}dag (.*)$/gm), ([, words]) => words)
  expect(commands).toHaveLength(2)
  for (const words of commands)
    expect((await p.launch(["sh", "-c", `"$@" ${words}`, "sh", ...p.command]).ended).code).toBe(0)
  await p.dag("wait", "plan")
  const report = await p.json("report", "plan")
  expect(report).toMatchObject({
    accepted: true,
    needs: [],
    next: "git merge dag/plan",
    landed: [{ nodeId: "a" }, { nodeId: "b b" }],
  })
  expect(report.finalEvidence.at(-1)).toMatchObject({ args: ["-c", "test -f b"], passed: true })
})

test("markup from a plan or a check is text in the rendered report", async () => {
  const p = repository()
  const noisy = ["sh", "-c", 'printf "\\140\\140\\140\\n%s\\n" "$0"; exit 1', MARKUP]
  const nodes = [
    { ...sh("a", "touch a"), label: MARKUP },
    { ...sh("b", "touch b"), checks: [noisy] },
  ]
  await p.run(nodes, { workspace: "worktree", name: MARKUP, goal: MARKUP })
  const { stdout } = await p.dag("report", "plan")
  const html = Bun.markdown.html(stdout)
  expect(html.match(/<code[^>]*>[^<]*&lt;img src=x&gt; \[a\]\(b\) \| `` @you #1 \*\*/g)).toHaveLength(5)
  expect(html.replaceAll(/<code[^>]*>[^<]*<\/code>/g, "")).not.toMatch(/img|@you|href/)
  expect(stdout).not.toContain("\u001B")
})

test("the report of 1,000 nodes fits a pull request", async () => {
  const p = project()
  const engine = await openEngine({
    cwd: p.cwd,
    stateDir: p.stateDir,
    agents: { broken: () => Promise.reject(new Error("no ".repeat(500))) },
  })
  const nodes = Array.from({ length: 1000 }, (_, at) => ({
    id: `${"long-".repeat(15)}${at}`,
    prompt: "x",
    subagent_type: "broken",
  }))
  await (await engine.start({ key: "plan", nodes })).done()
  await engine.close()
  const { stdout } = await p.dag("report", "plan")
  expect(stdout.length).toBeLessThan(65_536)
  expect(stdout).toContain("And 980 more")
  expect((await p.json("report", "plan")).needs).toHaveLength(1000)
})

test("a report has what each node cost, and a late watcher what a running agent has spent", async () => {
  const p = project()
  const tool = { toolCalls: [{ name: "bash", arguments: JSON.stringify({ command: gated("a").run[2] }) }] }
  const replies = [tool]
  await p.pi(() => replies.shift() ?? "done")
  await p.dag("run", p.plan([{ id: "a", prompt: "x", subagent_type: "pi" }]), "--detach")
  await p.launched("a")
  const engine = await openEngine({ cwd: p.cwd, stateDir: p.stateDir })
  p.defer(() => engine.close())
  for await (const { activities } of await engine.watch({ runId: "plan" }))
    if (activities[0]?.spent?.usd > 0 && /bash/.test(activities[0].activity)) break
  p.open("a")
  await p.dag("wait", "plan")
  expect((await p.dag("report", "plan")).stdout).toMatch(
    /\| Tokens \| Cost \|\n.*\n\| `a` \| completed \| 1 \|.* \$0\.\d+ \|/,
  )
})

test("graph prints a flowchart in which no id or label is syntax, with no agent installed", async () => {
  const p = project()
  const nodes = [
    { id: "end", prompt: "x", subagent_type: "absent", label: 'Say "hi" <b>%%{init}%%' },
    { id: "a-->b", run: "true", dependsOn: ["end"] },
    { id: "計画", approval: "Ship?", dependsOn: ["end", "a-->b"] },
  ]
  expect((await p.dag("graph", p.plan(nodes))).stdout.split("\n")).toEqual([
    "flowchart LR",
    '  n0["end<br>Say #34;hi#34; #60;b#62;#37;#37;#123;init#125;#37;#37;"]',
    '  n1("a#45;#45;#62;b")',
    '  n2{{"計画"}}',
    "  n0 ==> n1",
    "  n0 --> n2",
    "  n1 ==> n2",
    "",
  ])
})

test("why follows an item through a new list, and not its place", async () => {
  const p = project()
  const listing = (forEach) => p.plan([{ id: "f", forEach, run: ["test", "{{item}}", "!=", "bad"] }])
  await p.dag("run", listing(["kept", "bad"]))
  await p.dag("amend", "plan", listing(["new", "newer", "kept"]))
  expect((await p.json("wait", "plan")).status).toBe("completed")
  const why = async (id) => (await p.dag("why", "plan", id)).stdout
  expect(await why("f[1]")).not.toContain("failed")
  expect(await why("f[0]")).not.toContain("invalidated")
  expect(await why("f[2]")).toContain("its result was reused")
})

test.each(["shared", "worktree"])(
  "a pass that acceptance reused is among the final checks, in %s mode",
  async (workspace) => {
    const p = repository()
    const [suite, once] = [check("echo suite"), { command: "true", once: true }]
    await p.run([{ ...sh("a", "touch a"), checks: [once, suite] }], { workspace, finalChecks: [suite] })
    const passes = [{ passed: true, stdout: "suite\n" }]
    expect((await p.json("report", "plan")).finalEvidence).toMatchObject(passes)
    expect((await p.json("checks", "plan")).evidence).toMatchObject(passes)
  },
)

test("after a cancel, the report counts all that is unfinished, and why advises a retry that runs", async () => {
  const p = project()
  await p.dag("run", p.plan([gated("a"), sh("b", "true", "a"), sh("c", "true", "b"), gated("d")]), "--detach")
  await p.launched("d")
  await p.dag("cancel", "plan", "a")
  await p.dag("cancel", "plan", "b")
  p.open("d")
  await p.dag("wait", "plan")
  expect((await p.dag("report", "plan")).stdout).toContain("3 nodes did not finish")
  p.open("a")
  const { next } = await p.json("why", "plan", "b")
  await p.dag(...next.at(-1).split(" ").slice(1))
  expect((await p.json("wait", "plan")).status).toBe("completed")
})

test("the report counts the time of an attempt that is still at work with no owner", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  await p.launched("a")
  const joiner = p.start("run", "plan.json")
  await joiner.says("Joined")
  await owner.signal("SIGKILL")
  await joiner.says("the run goes on")
  await joiner.signal("SIGKILL")
  const workMs = async () => (await p.json("report", "plan")).nodes[0].workMs
  expect(await workMs()).toBeLessThan(await workMs())
})
