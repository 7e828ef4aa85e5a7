import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import { project, statesOf, until } from "./testing/project.ts"
import { after, agent, check, judged, mark, nodeOf, repository } from "./testing/repository.ts"

const log = (text) => `echo ${text} >> "$GATES/log"`

test("a reply is no success: a failed check sends a fresh agent the task, its inputs and the evidence", async () => {
  const repo = repository()
  const result = await repo.run([
    agent("survey", "echo FINDINGS"),
    agent("aside", "echo UNRELATED"),
    agent("fix", "echo $DAG_ATTEMPT >> tries; echo done", {
      dependsOn: ["survey"],
      checks: [check('echo "saw $DAG_NODE_ID$(wc -l < tries) tries" >&2; grep -q 2 tries')],
    }),
  ])
  expect(result).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect(repo.read("tries")).toBe("1\n2\n")
  const [first, second] = repo.prompts("fix")
  expect(first).not.toContain("FINDINGS")
  for (const part of [first, "FINDINGS", "saw 1 tries", repo.git("rev-parse", "HEAD")]) expect(second).toContain(part)
  expect(second).not.toContain("UNRELATED")
  expect(nodeOf(result, "fix").evidence.map(({ passed, code }) => [passed, code])).toEqual([
    [false, 1],
    [true, 0],
  ])
  expect((await repo.dag("diff", "plan", "fix")).stdout).toContain("+1\n+2\n")
})

test("scenario 18: after a repair by hand, verify checks the new tree with no agent", async () => {
  const repo = repository()
  const nodes = [
    agent("a", "echo wrong > answer; echo I did it", { checks: [check("grep -q right answer")] }),
    agent("b", "true", { dependsOn: ["a"] }),
  ]
  const failed = await repo.run(nodes)
  expect(failed).toMatchObject({
    exit: 1,
    snapshot: { accepted: false },
    nodes: { a: { error: { code: "check_failed" } }, b: { state: "skipped" } },
  })

  await repo.json("verify", "plan", "a")
  expect(await repo.json("wait", "plan")).toMatchObject({ exit: 1 })
  repo.write("answer", "right\n")
  await repo.json("verify", "plan", "a")
  const result = await repo.json("wait", "plan")
  expect(result).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect(result.nodes.a.output).toContain("repaired by hand")
  expect(repo.prompts("a")).toHaveLength(2)
})

test("scenario 23: an edit to a protected test is rejected by name, until it has been undone", async () => {
  const repo = repository({ "test/a.sh": "exit 1\n" })
  const cheat = agent("a", "echo true > test/a.sh", { checks: ["sh test/a.sh"] })
  const result = await repo.run([cheat], { protect: ["test/**"] })
  expect(result.nodes.a.error).toMatchObject({ code: "out_of_bounds", message: expect.stringContaining("test/a.sh") })
  for (const control of [
    ["retry", "plan"],
    ["verify", "plan", "a"],
  ]) {
    await repo.json(...control)
    expect((await repo.json("wait", "plan")).nodes.a.error.code).toBe("out_of_bounds")
  }
  await repo.json("amend", "plan", repo.plan([{ ...cheat, writes: ["test/a.sh"] }], { protect: ["test/**"] }))
  expect(await repo.json("wait", "plan")).toMatchObject({ exit: 0 })
})

test.each([
  ["a check that changes the workspace", { checks: [check("touch litter")] }, {}, "workspace_changed", "litter"],
  ["a check that cannot start", { checks: ["no-such-program"] }, {}, "check_failed", "could not start"],
  [
    "a reviewer that changes the workspace",
    { judgment: judged("touch litter; echo PASS") },
    {},
    "workspace_changed",
    "litter",
  ],
  ["a reviewer that fails", { judgment: judged("exit 3") }, {}, "judgment_failed", "no verdict"],
  ["an agent's error", { prompt: "exit 4", checks: ["true"] }, {}, "task_error", "code 4"],
  ["a changed branch", { prompt: "git switch -qc other", checks: ["true"] }, {}, "workspace_changed", "other"],
  [
    "a forbidden commit",
    { prompt: "git -c user.name=A -c user.email=a@example.com commit -qm A --allow-empty" },
    { commitsAllowed: false },
    "workspace_changed",
    "commitsAllowed",
  ],
])("%s stops the node without a correction", async (_, fields, rules, code, cause) => {
  const repo = repository()
  const result = await repo.run([agent("a", "true", fields)], rules)
  expect(result.nodes.a.error).toMatchObject({ code, message: expect.stringContaining(cause) })
  expect(nodeOf(result, "a").attempt).toBe(1)
})

test("a reviewer sees the diff, and anything but a first line of PASS is corrected", async () => {
  const repo = repository()
  const judgment = judged('grep -q 2 work && echo PASS || printf "It would PASS\\nif it were better"')
  const result = await repo.run([agent("a", "echo version $DAG_ATTEMPT > work", { judgment })])
  expect(result).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  const [, review, correction] = repo.prompts("a")
  expect(review).toContain("+version 1")
  expect(correction).toContain("if it were better")
})

test("a pass is reused on the same identity, and a later node cannot silently break an earlier one", async () => {
  const repo = repository()
  const counted = check(`${log("checked")}; test -f kept`)
  const nodes = [
    agent("a", "touch kept", { checks: [counted] }),
    agent("b", "true", { dependsOn: ["a"], checks: [counted] }),
  ]
  expect(await repo.run(nodes, { finalChecks: [counted] })).toMatchObject({ exit: 0 })
  expect(repo.log()).toHaveLength(1)

  await repo.json(
    "amend",
    "plan",
    repo.plan([...nodes, agent("c", "rm kept", { dependsOn: ["b"] })], { finalChecks: [counted] }),
  )
  const broken = await repo.dag("wait", "plan")
  expect(broken.code).toBe(1)
  for (const part of ["test -f kept", 'node "a"', "dag amend", "dag finalize"]) expect(broken.stdout).toContain(part)

  repo.write("kept", "again")
  await repo.json("finalize", "plan")
  expect(await repo.json("wait", "plan")).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect(await repo.json("status", "plan")).not.toHaveProperty("drift")
  repo.write("kept", "edited")
  expect((await repo.dag("status", "plan")).stdout).toContain("Drift")
})

test("a check marked once does not run on the final tree, and a plan without checks has no verdict", async () => {
  const repo = repository()
  const checks = [{ command: "test", args: ["-f", "kept"], once: true }]
  const result = await repo.run([agent("a", "touch kept", { checks }), agent("b", "rm kept", { dependsOn: ["a"] })])
  expect(result.snapshot.accepted).toBe(true)
  expect((await repo.run([agent("a", "true")], { key: "plain" })).snapshot).not.toHaveProperty("accepted")
})

test("approve stands in for the final judgment only while the checks have passed on that very tree", async () => {
  const repo = repository()
  const result = await repo.run([agent("a", "touch work")], {
    finalChecks: ["test -f work"],
    finalJudgment: judged("echo FAIL"),
  })
  expect(result).toMatchObject({ exit: 1, snapshot: { accepted: false, error: { code: "judgment_failed" } } })
  repo.write("stray", "")
  expect(await repo.json("approve", "plan")).toMatchObject({ exit: 2, error: { code: "invalid_workspace" } })
  rmSync(join(repo.cwd, "stray"))
  expect(await repo.json("approve", "plan")).toMatchObject({ exit: 0, status: "completed" })
  expect((await repo.dag("status", "plan")).stdout).toMatch(/Accepted.*approved/)
})

test("onFailure: stop launches nothing more, and a retry brings back all that was held", async () => {
  const repo = repository()
  const nodes = [
    agent("a", "test $DAG_ATTEMPT = 2"),
    agent("independent", "true"),
    agent("below", "true", { dependsOn: ["a"] }),
  ]
  const result = await repo.run(nodes, { onFailure: "stop", concurrency: 1 })
  expect(statesOf(result.snapshot)).toEqual({ a: "failed", independent: "skipped", below: "skipped" })
  await repo.json("retry", "plan")
  expect(await repo.json("wait", "plan")).toMatchObject({ exit: 0 })
})

test("a checked node works alone, in its turn, across runs and past its owner's death", async () => {
  const repo = repository()
  const other = (key, node) => repo.start("run", repo.write(join(repo.root, `${key}.json`), { nodes: [node] }))
  const owner = repo.start("run", repo.plan([agent("first", `${log("first")}; ${after("go")}; ${log("first-ends")}`)]))
  await until(() => repo.log().length === 1)
  await owner.signal("SIGKILL")

  const alone = other("alone", { id: "alone", run: check(log("alone")), checks: [check(log("alone-checked"))] })
  await repo.reached("alone", "scheduled", "alone")
  const late = other("late", { id: "late", run: check(log("late")) })
  await repo.reached("late", "scheduled", "late")
  repo.open("go")
  expect([(await alone.ended).code, (await late.ended).code]).toEqual([0, 0])
  expect(repo.log()).toEqual(["first", "first-ends", "alone", "alone-checked", "late"])
})

test("a pause in the middle of a check keeps the work, and a resume only checks it", async () => {
  const repo = repository()
  const owner = repo.start(
    "run",
    repo.plan([agent("a", "touch work", { checks: [check(`${mark("checking")}; ${log("check")}; ${after("go")}`)] })]),
  )
  await until(() => repo.log().length === 1)
  expect((await owner.signal("SIGINT")).code).toBe(3)
  repo.open("go")
  expect(await repo.json("resume", "plan")).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect(repo.prompts("a")).toHaveLength(1)
})

test("checks outside a repository are refused before anything is spent", async () => {
  const place = project()
  const refusal = await place.json("run", place.plan([{ id: "a", run: "touch ran", checks: ["true"] }]))
  expect(refusal).toMatchObject({ exit: 2, error: { code: "invalid_workspace" } })
  expect(await place.json("ls")).toMatchObject({ runs: [] })
})

test("no agent is told to undo a change that was made while its run had no owner", async () => {
  const repo = repository()
  const owner = repo.start(
    "run",
    repo.plan([agent("a", `${log("a")}; ${after("go")}; touch a`, { writes: ["a"], checks: ["true"] })]),
  )
  await until(() => repo.log().length === 1)
  await owner.signal("SIGHUP")
  repo.open("go")
  await repo.quiet()
  repo.write("mine", "The user's own.")
  expect((await repo.json("resume", "plan")).nodes.a.error).toMatchObject({
    code: "workspace_changed",
    message: expect.stringContaining("mine"),
  })
  await repo.json("verify", "plan", "a")
  expect(await repo.json("wait", "plan")).toMatchObject({ exit: 0 })
  expect(repo.prompts("a")).toHaveLength(1)
})

test("a check whose program is not on PATH is pointed out before any agent runs", async () => {
  const repo = repository()
  const { diagnostics } = await repo.json(
    "run",
    "--dry-run",
    repo.plan([agent("a", "true", { checks: ["pytset -q"] })]),
  )
  expect(diagnostics).toMatchObject([{ nodeId: "a", message: expect.stringContaining("pytset") }])
})
