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
  expect(result.snapshot.diagnostics[0].message).toContain('uncommitted edits to "README.md"')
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

test("what one check built cannot make a later check pass, though what setup installed stays", async () => {
  const repo = repository({ ".gitignore": "dist\ndeps\n", "src/lib": "", "src/main": "" })
  const builds = check("mkdir -p dist; cp src/* dist/; test -f dist/lib")
  const result = await repo.run(
    [agent("a", "touch a", { checks: [builds] }), agent("b", "rm src/lib", { dependsOn: ["a"] })],
    {
      ...WORKTREE,
      setup: [check(`test -f deps || { touch deps; ${log("installed")}; }`)],
    },
  )
  expect(result.snapshot).toMatchObject({ accepted: false, error: { code: "check_failed" } })
  expect(repo.log()).toHaveLength(2)
})

test("a check sees the tracked files as they would land, whatever setup did to them", async () => {
  const repo = repository({ lock: "stale\n" })
  const nodes = [agent("a", "touch a", { attempts: 1, checks: ["grep -q fixed lock"] })]
  const result = await repo.run(nodes, { ...WORKTREE, setup: [check("echo fixed > lock")] })
  expect(result.nodes.a.error.code).toBe("check_failed")
})

test("an agent that commits on the result branch itself does not get past the checks", async () => {
  const repo = repository({ "test/a.sh": "false\n" })
  const commit = "git -c user.name=A -c user.email=a@example.com commit -qam Mine"
  const sneaks = `git switch -q dag/plan; echo true > test/a.sh; ${commit}`
  const result = await repo.run([agent("a", sneaks, { attempts: 1 })], { ...WORKTREE, protect: ["test/**"] })
  expect(result.nodes.a.error.code).toBe("out_of_bounds")
  expect(repo.git("rev-parse", "dag/plan")).toBe(repo.git("rev-parse", "main"))
})

test("a node's side of a conflict without markers is never dropped in silence", async () => {
  const repo = repository({ image: "\0base" })
  const second = `test -e "$GATES/b.sh" || { ${mark("b")}; ${afterLanding("a")}; printf '\\0b' > image; }`
  const result = await repo.run([agent("a", `${after("b")}; printf '\\0a' > image`), agent("b", second)], WORKTREE)
  expect(result.nodes.b.error).toMatchObject({ code: "merge_conflict", message: expect.stringContaining("image") })
  const [, own] = /git show (\w{40}):FILE/.exec(repo.prompts("b")[1])
  expect(repo.git("show", `${own}:image`)).toBe("\0b")
})

test("nodes that all change one file take turns at their conflicts, so each resolves one at most", async () => {
  const repo = repository({ list: "base\n" })
  const appends = `if grep -q '^<<<<<<<' list; then sed -i '/^[<=>]\\{7\\}/d' list; else echo $DAG_NODE_ID >> list; fi`
  const ids = Array.from({ length: 10 }, (_, index) => `n${index}`)
  const result = await repo.run(
    ids.map((id) => agent(id, appends)),
    { ...WORKTREE, concurrency: 6 },
  )
  expect(result.exit).toBe(0)
  expect(repo.git("show", "dag/plan:list").split("\n").toSorted()).toEqual(["base", ...ids])
  expect(result.snapshot.nodes.filter(({ attempt }) => attempt > 2)).toEqual([])
})

test("after a reviewer's error or a cancel in the checks, a retry does not pay for the agent again", async () => {
  const repo = repository()
  const judgment = judged(`test -e "$GATES/go.sh" && echo PASS`)
  const owner = repo.start("run", repo.plan([agent("a", "touch a", { judgment })], WORKTREE))
  expect((await owner.ended).code).toBe(1)
  await repo.json(
    "amend",
    "plan",
    repo.plan(
      [agent("a", "touch a", { judgment }), agent("b", "touch b", { checks: [check(`${log("b")}; ${after("go")}`)] })],
      WORKTREE,
    ),
  )
  await until(() => repo.log().length === 1)
  await repo.json("cancel", "plan")
  repo.open("go")
  await repo.json("retry", "plan")
  const result = await repo.json("wait", "plan")
  expect(result.exit).toBe(0)
  expect(result.snapshot.nodes.map(({ attempt }) => attempt)).toEqual([1, 1])
})

test("scenario 18: the commands that a failure prints repair a node's work by hand", async () => {
  const repo = repository()
  const { stdout } = await repo.dag(
    "run",
    repo.plan([agent("a", "echo wrong > answer", { checks: ["grep -q right answer"] })], WORKTREE),
  )
  const [open, save] = Array.from(stdout.matchAll(/^ {2}git (.+?)(?: &&|$)/gm), ([, words]) => words.split(" "))
  repo.git(...open)
  repo.write("answer", "right\n")
  repo.git("commit", "-qam", "Repair")
  repo.git(...save)
  await repo.json("verify", "plan", "a")
  expect(await repo.json("wait", "plan")).toMatchObject({ exit: 0 })
  expect(repo.git("show", "dag/plan:answer")).toBe("right")
})

test("gc clears away the worktree of a dry run that was killed", async () => {
  const repo = repository()
  const dryRun = repo.start(
    "run",
    "--dry-run",
    repo.plan([agent("a", "true")], { ...WORKTREE, setup: [check(`${log("setup")}; ${after("go")}`)] }),
  )
  await until(() => repo.log().length === 1)
  await repo.json("gc")
  expect(repo.git("worktree", "list").split("\n")).toHaveLength(2)
  await dryRun.signal("SIGKILL")
  await repo.json("gc")
  expect(repo.git("worktree", "list").split("\n")).toHaveLength(1)
})

test("each child of a fan-out lands its own commit, held to checks and bounds for its own item", async () => {
  const repo = repository()
  const port = agent("port", 'echo "$DAG_ITEM" > {{item}}', {
    forEach: ["x", "y"],
    writes: ["{{item}}"],
    checks: [["test", "-f", "{{item}}"], check(`test -f "$DAG_ITEM" && ${log("$DAG_ITEM")}`)],
  })
  const result = await repo.run([port, agent("after", "cat x y > both", { dependsOn: ["port"] })], WORKTREE)
  expect(result).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect(repo.landed().toSorted()).toEqual(["after", "port[0]", "port[1]"])
  expect(repo.log().slice(-2).toSorted()).toEqual(["x", "y"])
  expect(await repo.json("audit", "plan")).toMatchObject({ ok: true })
})
