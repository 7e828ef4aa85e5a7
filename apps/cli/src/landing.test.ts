import { chmodSync, existsSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { agent, check, repository } from "./testing/repository.ts"

/**
 * Puts a `git` on PATH that SIGKILLs its caller, if that is the run's owner, where `condition` holds. The condition is
 * shell, with git's arguments in `$*`, `$moment` as "before" or "after", and `$calls` counting the owner's calls.
 */
function killOwnerAtGit(repo, condition) {
  const real = Bun.which("git")
  const shim = `#!/bin/sh
[ -n "$DAG_RUN_ID" ] && exec ${real} "$@"
printf . >> "$GATES/calls"; calls=$(wc -c < "$GATES/calls")
once() { mkdir "$GATES/killed-$1" 2>/dev/null; }
strike() { moment=$1; shift; if ${condition}; then echo killed >> "$GATES/kills"; kill -9 $PPID; fi; }
strike before "$@"
${real} "$@"; code=$?
strike after "$@"
exit $code
`
  const file = repo.write(join(repo.root, "bin", "git"), shim)
  chmodSync(file, 0o755)
  const path = repo.env.PATH
  /** Runs the plan again after each kill, until an owner sees it to its end. */
  return async () => {
    for (let kills = 0; ; kills++) {
      repo.env.PATH = `${join(repo.root, "bin")}:${path}`
      const running = repo.dag("run", "--json", repo.planFile)
      repo.env.PATH = path
      const { code, stdout } = await running
      if (code !== "SIGKILL") return { kills, result: JSON.parse(stdout) }
    }
  }
}

test("scenario 19: with the owner killed around each step of git's, a node lands once, before its dependent starts", async () => {
  const repo = repository()
  const steps = ["worktree", "read-tree", "write-tree", "commit-tree", "merge-tree", "refs/dag/", "refs/heads/dag/plan"]
  const cases = steps.map(
    (step, index) =>
      `case "$*" in *${step.startsWith("refs") ? "update-ref*" : ""}${step}*) once ${index}-$moment;; *) false;; esac`,
  )
  // Until the run exists, there is nothing to resume.
  const run = killOwnerAtGit(
    repo,
    `ls "$DAG_STATE_DIR"/dag/events/*.jsonl >/dev/null 2>&1 && { ${cases.join(" || ")}; }`,
  )
  repo.plan([agent("a", "echo a >> a", { checks: ["test -f a"] }), agent("b", "cp a b", { dependsOn: ["a"] })], {
    workspace: "worktree",
  })
  const { kills, result } = await run()

  expect(kills).toBeGreaterThanOrEqual(steps.length)
  expect(result.snapshot).toMatchObject({ status: "completed", accepted: true })
  expect(repo.landed(result.snapshot.branch)).toEqual(["a", "b"])
  expect(repo.git("show", `${result.snapshot.branch}:b`)).toBe("a")
  expect([repo.prompts("a").length, repo.prompts("b").length]).toEqual([1, 1])
})

const task = fc.record({
  edit: fc.constantFrom("own", "shared", "shared", "delete", "rename", "commit"),
  /** The first attempt whose work passes its check. There are two. */
  soundFrom: fc.constantFrom(1, 1, 1, 2, 3),
  crashes: fc.constantFrom(false, false, false, false, true),
  needs: fc.option(fc.nat(), { freq: 2 }),
})

const EDITS = {
  own: 'echo "$DAG_TASK_ID" >> "$DAG_NODE_ID.txt"',
  shared: 'sed -i "/^[<=>]\\{7\\}/d" shared; echo "$DAG_NODE_ID" >> shared',
  delete: "rm -f doomed",
  rename: '[ ! -f doomed ] || mv doomed "odd \' name $DAG_NODE_ID"',
  commit: 'echo 1 > "$DAG_NODE_ID.txt"; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Mine',
}

function nodeFor({ edit, soundFrom, crashes, needs }, index) {
  const id = `n${index}`
  const leaveToken = 'touch "token-$DAG_TASK_ID"; echo "work $DAG_TASK_ID" >> "$GATES/log"'
  // The check works out for itself which tree it was run on.
  const treeHere = '$(export GIT_INDEX_FILE="$GATES/index.$$"; git add -A; git write-tree)'
  const verdict = `[ "$(cat ${id}.attempt)" -ge ${soundFrom} ] && echo "passed ${id} ${treeHere}" >> "$GATES/log"`
  return agent(id, `${leaveToken}; echo $DAG_ATTEMPT > ${id}.attempt; ${EDITS[edit]}; exit ${Number(crashes)}`, {
    dependsOn: needs === null || index === 0 ? [] : [`n${needs % index}`],
    checks: [check(verdict)],
  })
}

const story = fc.record({
  tasks: fc.array(task, { minLength: 3, maxLength: 6 }),
  concurrency: fc.integer({ min: 1, max: 4 }),
  killAtCalls: fc.array(fc.integer({ min: 10, max: 200 }), { minLength: 1, maxLength: 5 }),
})

const seeds = Array.from({ length: Number(process.env.DAG_LANDING_SEEDS ?? 6) }, (_, index) => index + 1)

test.each(seeds)(
  "under random edits, conflicts, failures and kills, only checked trees land and no work is lost (seed %d)",
  async (seed) => {
    const [{ tasks, concurrency, killAtCalls }] = await fc.sample(story, { seed, numRuns: 1 })
    const repo = repository({ shared: "base\n", doomed: "a file with some text in it\n", mine: "committed\n" })
    repo.git("branch", "topic")
    repo.write("mine", "staged\n")
    repo.git("add", "mine")
    repo.write("mine", "edited\n")
    repo.write("untracked", "too\n")
    const usersThings = () => [
      repo.checkout(),
      repo.read("untracked"),
      repo.git("for-each-ref", "refs/heads/main", "refs/heads/topic"),
    ]
    const before = usersThings()

    repo.plan(tasks.map(nodeFor), { workspace: "worktree", concurrency })
    const { result } = await killOwnerAtGit(
      repo,
      `case $calls in ${killAtCalls.join("|")}) once $calls;; *) false;; esac`,
    )()
    const { branch, nodes, status } = result.snapshot

    const log = repo.log()
    const trees = repo.git("log", "--reverse", "--format=%T", `main..${branch}`).split("\n")
    const landed = repo.landed(branch)
    landed.forEach((id, index) => expect(log).toContain(`passed ${id} ${trees[index]}`))
    expect(landed.toSorted()).toEqual(nodes.filter(({ state }) => state === "completed").map(({ id }) => id))
    expect(result.snapshot.accepted).toBe(status === "completed")
    for (const { id, error } of nodes.filter(({ state }) => state === "failed")) {
      const { crashes, soundFrom } = tasks[Number(id.slice(1))]
      expect(error.code).toBeOneOf([
        "merge_conflict",
        ...(crashes ? ["task_error"] : soundFrom > 2 ? ["check_failed"] : []),
      ])
    }

    const launches = log.filter((line) => line.startsWith("work ")).map((line) => line.slice("work ".length))
    expect(launches).toHaveLength(nodes.reduce((sum, { attempt }) => sum + attempt, 0))
    for (const taskId of launches)
      expect(repo.git("ls-tree", `refs/dag/${taskId.replace(".", "/")}`, `token-${taskId}`)).not.toBe("")
    expect(usersThings()).toEqual(before)
    expect(existsSync(join(repo.cwd, ".git", "index.lock"))).toBe(false)
    expect(await repo.json("audit", "plan")).toMatchObject({ ok: true, commits: landed.length })
  },
)
