import { join } from "node:path"
import { expect, test } from "bun:test"
import { statesOf, until } from "./testing/project.ts"
import { after, agent, check, judged, mark, nodeOf, repository } from "./testing/repository.ts"

const WORKTREE = { workspace: "worktree" }
const log = (text) => `echo ${text} >> "$GATES/log"`
const afterLanding = (id) => `until git log dag/plan | grep -q "Dag-Node: ${id}$"; do sleep 0.02; done`

test("parallel work lands on one branch, a commit a node, while the user's checkout is left alone", async () => {
  const repo = repository({ "README.md": "A project.\n", ".gitignore": "deps\n" })
  repo.write("README.md", "An edit that is not committed.\n")
  const before = repo.checkout()
  const together = (id, other) =>
    agent(id, `test -f deps && ${mark(id)}; ${after(other)}; echo ${id} > ${id}`, {
      checks: [`test -f ${id}`, "test -f deps"],
    })
  const result = await repo.run(
    [
      together("a", "b"),
      together("b", "a"),
      agent("idle", "true"),
      { id: "join", dependsOn: ["a", "b"], run: check("cat a b > both"), label: "Join them" },
    ],
    { ...WORKTREE, setup: ["touch deps"], finalChecks: ["test -f both"] },
  )
  expect(result).toMatchObject({ exit: 0, snapshot: { accepted: true, branch: "dag/plan" } })
  expect(result.snapshot.diagnostics[0].message).toContain("uncommitted")
  expect(repo.landed().toSorted()).toEqual(["a", "b", "join"])
  expect(repo.git("log", "-1", "--format=%B", "dag/plan")).toBe(
    `join: Join them\n\nDag-Run: ${result.runId}\nDag-Node: join`,
  )
  expect(repo.git("show", "dag/plan:both")).toBe("a\nb")
  expect(repo.checkout()).toEqual(before)
  expect(repo.git("worktree", "list").split("\n")).toHaveLength(1)
  expect(await repo.json("audit", "plan")).toMatchObject({ exit: 0, ok: true, commits: 3 })
  expect((await repo.dag("diff", "plan")).stdout).toBe(`${repo.git("diff", "main", "dag/plan")}\n`)
  expect((await repo.json("diff", "plan", "a")).diff).toMatch(/^diff --git a\/a b\/a\n(?!.*diff --git)/s)
  expect((await repo.json("run", repo.planFile, "--fresh")).snapshot.branch).toBe("dag/plan-2")
})

test("a correction starts from its rejected work, which stays under a ref and never lands by itself", async () => {
  const repo = repository()
  const result = await repo.run(
    [agent("a", "echo $DAG_ATTEMPT >> tries", { checks: ["grep -q 2 tries"] }), agent("broken", "touch half; exit 1")],
    WORKTREE,
  )
  expect(statesOf(result.snapshot)).toEqual({ a: "completed", broken: "failed" })
  expect(repo.landed()).toEqual(["a"])
  expect(nodeOf(result, "a").refs.map((ref) => repo.git("show", `${ref}:tries`))).toEqual(["1", "1\n2"])

  await repo.json("gc", "--older-than", "0s")
  const kept = repo.git("for-each-ref", "--format=%(refname)", "refs/dag", "refs/heads/dag").split("\n")
  expect(kept.toSorted()).toEqual(
    [nodeOf(result, "a").refs[0], ...nodeOf(result, "broken").refs, "refs/heads/dag/plan"].toSorted(),
  )
})

test("a check runs where no agent has written, so a file that git ignores cannot make it pass", async () => {
  const repo = repository({ ".gitignore": "secret\n" })
  const result = await repo.run([agent("a", "touch secret work", { checks: ["test -f secret"] })], WORKTREE)
  expect(result.nodes.a.error.code).toBe("check_failed")
})

test("a conflict goes back to its author and uses no attempt", async () => {
  const repo = repository({ list: "base\n" })
  const second = `${log("$DAG_ATTEMPT")}; if grep -q '<<<<<<<' list; then printf 'a\\nb\\n' > list; else ${mark("b")}; ${afterLanding("a")}; echo b > list; fi`
  const result = await repo.run(
    [agent("a", `${after("b")}; echo a > list`), agent("b", second, { attempts: 1 })],
    WORKTREE,
  )
  expect(result.exit).toBe(0)
  expect(repo.git("show", "dag/plan:list")).toBe("a\nb")
  expect(repo.log()).toEqual(["1", "1"])
  expect(repo.prompts("b")[1]).toContain("- list")
})

test("conflict markers never land: an author who leaves them gets three more turns, and then fails", async () => {
  const repo = repository({ list: "base\n" })
  const second = `grep -q '<<<<<<<' list || { ${mark("b")}; ${afterLanding("a")}; echo b > list; }`
  const result = await repo.run([agent("a", `${after("b")}; echo a > list`), agent("b", second)], WORKTREE)
  expect(result.nodes.b.error.code).toBe("merge_conflict")
  expect(repo.prompts("b")).toHaveLength(4)
  expect(await repo.json("verify", "plan", "b")).toMatchObject({ exit: 2 })
  expect(repo.git("show", "dag/plan:list")).toBe("a")
})

test("scenario 22: two changes that pass alone and break together are not accepted", async () => {
  const repo = repository()
  const notBoth = check("! { test -f a && test -f b; }")
  const pair = (checksOfB) => [
    agent("a", `${after("b")}; touch a`, { checks: [notBoth] }),
    agent("b", `${mark("b")}; ${afterLanding("a")}; touch b`, { checks: checksOfB }),
  ]
  const result = await repo.run(pair([notBoth]), WORKTREE)
  expect(result).toMatchObject({ exit: 1, nodes: { b: { error: { code: "check_failed" } } } })
  expect(repo.landed()).toEqual(["a"])

  repo.git("branch", "-D", "dag/plan")
  const unchecked = await repo.json("run", repo.plan(pair(["true"]), WORKTREE), "--fresh")
  expect(unchecked).toMatchObject({
    exit: 1,
    snapshot: { accepted: false, counts: { completed: 2 }, error: { code: "check_failed" } },
  })
})

test("a failure behind a candidate that never lands costs no attempt", async () => {
  const repo = repository()
  const result = await repo.run(
    [
      agent("bad", "touch poison", { attempts: 1, checks: [check(`${mark("queued")}; ${after("poisoned")}; false`)] }),
      agent("good", `${after("queued")}; touch good`, {
        attempts: 1,
        checks: [check(`test ! -f poison || { ${mark("poisoned")}; false; }`)],
      }),
    ],
    WORKTREE,
  )
  expect(statesOf(result.snapshot)).toEqual({ bad: "failed", good: "completed" })
  expect(repo.git("ls-tree", "--name-only", "dag/plan")).toBe("README.md\ngood")
})

test("scenario 23: protected files and those outside writes are rejected by name, and a correction can undo them", async () => {
  const repo = repository({ "test/a.sh": "test -f src/a\n" })
  const undoes =
    "if [ $DAG_ATTEMPT = 1 ]; then echo true > test/a.sh; else git checkout -q HEAD -- test; mkdir src; touch src/a; fi"
  const result = await repo.run(
    [agent("a", undoes, { checks: ["sh test/a.sh"] }), agent("b", "touch stray", { writes: ["docs/**"] })],
    { ...WORKTREE, protect: ["test/**"] },
  )
  expect(repo.prompts("a")[1]).toContain('"test/a.sh"')
  expect(result.nodes.b.error).toMatchObject({ code: "out_of_bounds", message: expect.stringContaining("stray") })
  expect(repo.git("diff", "--name-only", "main", "dag/plan")).toBe("src/a")
})

test.each([
  ["checked out", (repo) => repo.git("switch", "-q", "dag/plan"), (repo) => repo.git("switch", "-q", "main")],
  [
    "moved",
    (repo) => repo.git("branch", "-f", "dag/plan", repo.git("commit-tree", "-p", "main", "-m", "Mine", "main^{tree}")),
    () => {},
  ],
])(
  "scenario 20: with the result branch %s, the work is kept, the cause is shown and no agent runs again",
  async (cause, disturb, mend) => {
    const repo = repository()
    const owner = repo.start(
      "run",
      "--json",
      repo.plan([agent("a", `${after("go")}; touch a`, { retries: 3 }), agent("b", "touch b")], {
        ...WORKTREE,
        concurrency: 1,
      }),
    )
    await until(() => repo.prompts("a").length === 1)
    disturb(repo)
    repo.open("go")
    const result = JSON.parse((await owner.ended).stdout)
    expect(result.nodes.a.error).toMatchObject({ code: "landing_failed", message: expect.stringContaining(cause) })
    expect(repo.prompts("b")).toEqual([])

    mend(repo)
    await repo.json("retry", "plan")
    expect(await repo.json("wait", "plan")).toMatchObject({ exit: 0 })
    expect(repo.landed()).toEqual(["a", "b"])
    expect(repo.prompts("a")).toHaveLength(1)
  },
)

test("scenario 21: an agent that is revived after its worktree was reused finds its work", async () => {
  const repo = repository()
  await repo.pi(({ user, toolResults }) => {
    const command = user.length === 1 ? "echo half > work" : "cat work > seen && ls > listing"
    if (toolResults.length === 0) return { tool: "bash", args: { command } }
    return user.length === 1 ? { error: { message: "The provider gave up." }, status: 400 } : "Done."
  })
  const result = await repo.run([{ id: "a", prompt: "Work.", subagent_type: "pi" }, agent("b", "touch b")], {
    ...WORKTREE,
    concurrency: 1,
  })
  expect(statesOf(result.snapshot)).toEqual({ a: "failed", b: "completed" })
  expect(await repo.json("send", "plan", "a", "Go on.")).toMatchObject({ delivery: "revive" })
  expect(await repo.json("wait", "plan")).toMatchObject({ exit: 0 })
  expect(repo.git("show", "dag/plan:seen")).toBe("half")
  expect(repo.git("show", "dag/plan:listing")).toContain("b\n")
})

test("a check and a reviewer outlive their owner, and are adopted", async () => {
  const repo = repository()
  const held = (name) => `${log(name)}; ${after(name)}`
  repo.plan(
    [agent("a", "touch a", { checks: [check(held("check"))], judgment: judged(`${held("review")}; echo PASS`) })],
    WORKTREE,
  )
  for (const name of ["check", "review"]) {
    const owner = repo.start("run", repo.planFile)
    await until(() => repo.log().includes(name))
    await owner.signal("SIGKILL")
    repo.open(name)
  }
  expect(await repo.json("resume", "plan")).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect(repo.log()).toEqual(["check", "review"])
})

test("history only moves forward: an amended node works on top of what it landed", async () => {
  const repo = repository()
  await repo.run([agent("a", "echo one >> a"), agent("gone", "touch gone")], WORKTREE)
  const amended = await repo.dag("amend", "plan", repo.plan([agent("a", "echo two >> a")], WORKTREE))
  expect(amended.stdout).toContain("stays on the branch")
  await repo.json("wait", "plan")
  expect(repo.git("show", "dag/plan:a")).toBe("one\ntwo")
  expect(repo.landed().toSorted()).toEqual(["a", "a", "gone"])
  expect(await repo.json("amend", "plan", repo.plan([agent("a", "true")]))).toMatchObject({
    error: { code: "invalid_amendment" },
  })
})

test("work that breaks setup is corrected like any other", async () => {
  const repo = repository({ manifest: "sound\n" })
  const work = "if [ $DAG_ATTEMPT = 1 ]; then echo broken > manifest; else echo sound again > manifest; fi"
  const result = await repo.run([agent("a", work, { checks: ["true"] })], {
    ...WORKTREE,
    setup: ["grep sound manifest"],
  })
  expect(result.exit).toBe(0)
  expect(repo.prompts("a")[1]).toContain("grep sound manifest")
})

test("a commit that did not land through the run fails the audit, and shows as drift", async () => {
  const repo = repository()
  await repo.run([agent("a", "touch a", { checks: ["true"] })], WORKTREE)
  repo.git("branch", "-f", "dag/plan", repo.git("commit-tree", "-p", "dag/plan", "-m", "Slipped in", "main^{tree}"))
  expect(await repo.json("audit", "plan")).toMatchObject({ exit: 1, ok: false })
  expect(await repo.json("status", "plan")).toHaveProperty("drift")
  await repo.json("finalize", "plan")
  await repo.json("wait", "plan")
  expect(await repo.json("audit", "plan")).toMatchObject({ exit: 0 })
})

test("a dry run tries setup and the final checks on the base, and leaves nothing", async () => {
  const repo = repository({ ".gitignore": "deps\n" })
  const dryRun = (fields) =>
    repo.json("run", "--dry-run", repo.plan([agent("a", "touch a")], { ...WORKTREE, ...fields }))
  const result = await dryRun({ setup: ["touch deps"], finalChecks: ["test -f deps", "test -f a"] })
  expect(result).toMatchObject({
    exit: 0,
    waves: [{ nodeIds: ["a"] }],
    finalChecks: [{ passed: true }, { passed: false }],
  })
  expect(await dryRun({ setup: ["false"] })).toMatchObject({ exit: 1, failure: expect.stringContaining("false") })
  expect(repo.prompts("a")).toEqual([])
  expect([
    repo.git("branch"),
    repo.git("worktree", "list").split("\n").length,
    repo.read(join(repo.cwd, "deps")),
  ]).toEqual(["* main", 1, ""])
  expect(await repo.json("ls")).toMatchObject({ runs: [] })
})
