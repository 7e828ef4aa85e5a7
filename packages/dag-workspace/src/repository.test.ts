import { join } from "node:path"
import { text } from "node:stream/consumers"
import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { createResultBranch, diffOf, dropRefs, inspectRepository, readCommits, resolveBranch } from "./index.ts"
import { scratchRepositories, withEnv } from "./testing/repo.ts"

const repository = scratchRepositories()
const refusal = (cause) => ({ code: "invalid_workspace", message: expect.stringContaining(cause) })

test("a repository is inspected from any folder, and nothing is written", async () => {
  const { root, head, sh } = repository()
  const before = sh("touch a; find .git -type f -exec cksum {} +")
  expect(await inspectRepository(join(root, "src"), { worktrees: true })).toEqual({ root, head, edits: [] })
  expect(sh("find .git -type f -exec cksum {} +")).toBe(before)
  sh("git config status.showUntrackedFiles no; touch new 'é b'")
  expect((await inspectRepository(root, { worktrees: false })).edits).toEqual(["new", "é b"])
})

test.each([
  ["mkdir ../x", "../x", "git init"],
  ["git init --bare ../x", "../x", "bare repository"],
  ["git init ../x", "../x", "has no commits"],
  ["git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib", ".", 'submodules ("lib")'],
  ["mkdir fresh", "fresh", "No commit holds the folder"],
  ["true", "missing", "does not exist"],
])("after `%s`, a start in %s is refused", async (script, folder, cause) => {
  const { root, sh } = repository()
  sh(script)
  await expect(inspectRepository(join(root, folder), { worktrees: true })).rejects.toMatchObject(refusal(cause))
})

test("a git that is missing or too old is named", async () => {
  const { root, home, sh } = repository()
  await withEnv({ PATH: home }, async () => {
    await expect(inspectRepository(root, { worktrees: false })).rejects.toMatchObject(refusal("not on PATH"))
    sh(`printf '#!/bin/sh\\necho git version 2.34.1' > ../git; chmod +x ../git`)
    await expect(inspectRepository(root, { worktrees: true })).rejects.toMatchObject(refusal("2.38 or later"))
  })
})

test("runs that start together get branches of their own, past any that stand in the way", async () => {
  const { root, head, sh } = repository()
  sh("git branch dag/k; git branch dag/k-2/x; git pack-refs --all")
  const names = await Promise.all([1, 2, 3].map(() => createResultBranch(root, "k", head)))
  expect(names.sort()).toEqual(["dag/k-3", "dag/k-4", "dag/k-5"])
  await dropRefs(
    root,
    ["dag/k", "dag/k-2/x", "dag/none", ...names].map((name) => `refs/heads/${name}`),
  )
  expect(await resolveBranch(root, "dag/k")).toBeUndefined()
  sh("git branch dag")
  expect(await createResultBranch(root, "k", head)).toBe("dag-k")
})

test("any key makes a branch", async () => {
  const { root, head } = repository()
  const piece = fc.constantFrom(".", "..", ".lock", "/", "@{", "-", " ", "\n", "*", "é", "𝒳".repeat(99), "a", "\0")
  const property = fc.asyncProperty(fc.string({ unit: piece, maxLength: 5 }), async (key) => {
    expect(await resolveBranch(root, await createResultBranch(root, key, head))).toBe(head)
  })
  await fc.assert(property, { seed: 4, numRuns: 30 })
})

test("a diff is plain whatever the configuration, and a bad revision is an error", async () => {
  const { root, head, sh } = repository()
  sh(
    "echo é > é; git add .; git commit -m 2; git config color.ui always; git config diff.external false; git config diff.noprefix true",
  )
  expect(await text(diffOf(join(root, "src"), head, "HEAD"))).toMatch(/^diff --git a\/é b\/é\n[^\x1b]*\+é\n$/)
  await expect(text(diffOf(root, head, "nothing"))).rejects.toThrow("nothing")
})

test("commits are read oldest first, with their run and node", async () => {
  const { root, head, sh } = repository()
  sh(`c() { git commit --allow-empty -m "$1" -m "$2"; }
    c one 'Dag-Run: r
Dag-Node: plain'; c two 'Dag-Run: r
Dag-Node: "é \\"x\\""'; c three 'by the user'`)
  const commits = await readCommits(root, head, "main")
  expect(commits.map(({ runId, nodeId }) => [runId, nodeId])).toEqual([
    ["r", "plain"],
    ["r", 'é "x"'],
    [undefined, undefined],
  ])
  expect(commits[0]).toMatchObject({
    commit: sh("git rev-parse main~2"),
    tree: sh("git rev-parse main^{tree}"),
    parents: [head],
  })
  expect(await readCommits(root, head, head)).toEqual([])
})
