import { join } from "node:path"
import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { identityOf } from "./identity.ts"
import { scratchRepositories, withEnv } from "./testing/repo.ts"

const repository = scratchRepositories()
const SLOW_TREE = `export GIT_INDEX_FILE="$PWD/../slow"; rm -f ../slow
  g() { git -c core.splitIndex=false -c core.fsmonitor=false -c core.ignoreStat=false "$@"; }
  g read-tree HEAD; g add -A; g write-tree`
const ON_DISK = "find . -path ./.git/objects -prune -o -type f -exec cksum {} + | sort"

const file = fc.constantFrom("a", "b", "src/c", "src/new", "ignored", "./-x", `"$(printf 'n\\nl\\377*')"`)
const edit = fc.oneof(
  fc.tuple(file, fc.nat(2)).map(([name, digit]) => `echo ${digit} > ${name}`),
  fc
    .tuple(
      fc.constantFrom(
        "rm -rf @",
        "chmod +x @",
        "rm -rf @; ln -s b @",
        "rm -rf @; mkdir @; echo in > @/in",
        "git add @",
        "git add -N @",
        "git update-index --assume-unchanged @",
        "git update-index --skip-worktree @",
      ),
      file,
    )
    .map(([script, name]) => script.replaceAll("@", () => name)),
  fc.constantFrom(
    "rm -rf src; ln -s . src",
    "git rm --cached a",
    "git status",
    "git add -A; git commit -m more",
    "git update-index --split-index",
    "git config core.untrackedCache true; git status",
    "git config core.ignoreStat true",
    "git update-index --index-version 4",
    "rm .git/index",
  ),
)

test("after any edits the tree is the one that an empty cache gives, and nothing on disk has changed", async () => {
  const property = fc.asyncProperty(fc.array(edit, { minLength: 3, maxLength: 12 }), async (edits) => {
    const { root, sh } = repository("echo 0 > a; echo 0 > b; mkdir src; echo 0 > src/c; echo /ignored > .gitignore")
    sh(edits.map((script) => `(${script}) || true`).join("\n"))
    const before = sh(ON_DISK)
    const identity = await identityOf(root)
    expect(sh(ON_DISK)).toBe(before)
    expect(identity).toEqual({
      branch: "refs/heads/main",
      head: sh("git rev-parse HEAD"),
      tree: sh(SLOW_TREE),
      index: sh("git write-tree"),
    })
  })
  await fc.assert(property, { seed: 4, numRuns: Number(process.env.DAG_PROPERTY_RUNS ?? 40) })
})

test.each([
  [
    "an edit of the same size in the index's own second",
    "touch -t 202001010000 a ../t; git add a; echo z > a; touch -r ../t a .git/index",
  ],
  ["a tracked file that is ignored", "echo 1 > ignored; git add -f ignored; git commit -m i; echo 2 > ignored"],
  ["an ignored, tracked file with no index", "echo 1 > ignored; git add -f ignored; git commit -m i; rm .git/index"],
  [
    "a file monitor that reports nothing",
    `printf '#!/bin/sh\\nprintf "t\\\\0"' > ../m; chmod +x ../m; git config core.fsmonitor ../m; git status; git status; echo long > a`,
  ],
  ["a mode that git is told to ignore", "git config core.fileMode false; chmod +x a"],
])("the tree is right with %s", async (_, script) => {
  const { root, sh } = repository()
  sh(script)
  expect((await identityOf(root)).tree).toBe(sh(SLOW_TREE))
})

test("staging changes only the index, and undoing an edit restores the identity", async () => {
  const { root, sh } = repository()
  const clean = await identityOf(join(root, "src"))
  sh("echo changed > a")
  const edited = await identityOf(root)
  expect(edited).toEqual({ ...clean, tree: expect.not.stringMatching(clean.tree) })
  sh("git add a")
  expect(await identityOf(root)).toEqual({ ...edited, index: edited.tree })
  sh("echo a > a; git add a; git switch -q --detach")
  expect(await withEnv({ GIT_DIR: "/nowhere", GIT_INDEX_FILE: "/nowhere" }, () => identityOf(root))).toEqual({
    ...clean,
    branch: "",
  })
})

test.each(["--no-sparse-index", "--sparse-index"])(
  "files that a sparse checkout leaves out are not deleted (%s)",
  async (flag) => {
    const { root, sh } = repository("mkdir in out; echo 1 > in/f; echo 1 > out/f; echo 1 > out/g")
    sh(`git sparse-checkout set ${flag} in`)
    expect((await identityOf(root)).tree).toBe(sh("git rev-parse HEAD^{tree}"))
    sh("mkdir out; echo 2 > out/f; echo 2 > out/new")
    expect(sh(`git diff --name-status HEAD ${(await identityOf(root)).tree}`)).toBe("M\tout/f\nA\tout/new")
  },
)

test("a conflict has an identity, which resolving it changes", async () => {
  const { root, sh } = repository()
  sh(
    "git switch -qc side; echo 1 > a; git commit -am 1; git switch -q main; echo 2 > a; git commit -am 2; git merge side || true",
  )
  const conflicted = await identityOf(root)
  expect(conflicted.tree).toBe(sh(SLOW_TREE))
  sh("git add a")
  expect(await identityOf(root)).toEqual({ ...conflicted, index: expect.not.stringMatching(conflicted.index) })
})

test("the files of nested repositories count as plain files", async () => {
  const { root, sh } = repository()
  sh(`nest() { git init -q $1; echo x > $1/f; }; keep() { git -C $1 add f; git -C $1 commit -m f; }
    rm b; nest b; nest empty; nest empty/deeper; nest full; keep full; nest staged; keep staged; git add staged
    rm a; nest a; keep a; git init -q nothing; echo x > full/ignored`)
  expect(sh(`git ls-tree -r --name-only ${(await identityOf(root)).tree}`).split("\n")).toEqual([
    ".gitignore",
    "a/f",
    "b/f",
    "empty/deeper/f",
    "empty/f",
    "full/f",
    "src/c",
    "staged/f",
  ])
})
