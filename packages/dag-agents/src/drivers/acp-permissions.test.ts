import { expect, test } from "bun:test"
import { realpathSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import * as fc from "fast-check"
import { scratchHomes } from "../testing/home.ts"
import { objectionTo } from "./acp-permissions.ts"

const folders = scratchHomes()

function place() {
  const home = realpathSync(folders({ "node/src/deep/file": "", "node-2/src/file": "" }))
  const cwd = join(home, "node")
  const links = { out: "../node-2/src", in: "src/deep", dangling: "../new", loop: "loop", "../alias": cwd }
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name))
  return { cwd, home, grants: (call, policy) => !objectionTo({ toolCallId: "1", ...call }, { cwd, home, ...policy }) }
}

const edit = (path) => ({ kind: "edit", locations: [{ path }] })

test("a path is granted only if it leads into the node's directory", () => {
  const { cwd, home, grants } = place()
  const inside = [cwd, "new/folder/file", "src/../a", "in/file", "..name", `${home}/alias/a`, "~/node/a"]
  const outside = [
    "..",
    "../node-2/a",
    `${cwd}-2/a`,
    "out/a",
    "out/../a",
    "in/../../a",
    "new/../out/a",
    "dangling",
    "loop",
    "~/a",
  ]
  expect([...inside, ...outside].filter((path) => grants(edit(path)))).toEqual(inside)
  expect(grants(edit(join(cwd, "a")), { cwd: join(home, "alias") })).toBe(true)
})

test("every path that a call names counts, and a call that names none is refused", () => {
  const { grants } = place()
  const refused = [
    { ...edit("a"), content: [{ type: "diff", path: "../a", newText: "" }] },
    { ...edit("a"), kind: "move", rawInput: { destination: "../a" } },
    { kind: "read", rawInput: { file_path: "../a" } },
    { kind: "search", rawInput: { paths: ["a", "../a"] } },
    { kind: "execute", rawInput: { command: "ls", cwd: ".." } },
    { kind: "edit" },
    ...["fetch", "switch_mode", "other", undefined].map((kind) => ({ ...edit("a"), kind })),
  ]
  expect(refused.filter((call) => grants(call))).toEqual([])
  expect(grants({ kind: "edit", rawInput: { filePath: "a", content: "../a" } })).toBe(true)
})

test("a command is refused if its words name a path outside", () => {
  const { home, grants } = place()
  const inside = ["npm test 2>/dev/null", "/bin/ls src", "grep -r /no-such-root/users .", "git diff a..b"]
  const outside = [
    "cd .. && ls",
    `echo x>${home}/a`,
    'cat "$HOME"/a',
    "rm ~/a",
    "cp a out/",
    "tool --to=../a",
    "rm -r /",
  ]
  const granted = (command) => grants({ kind: "execute", rawInput: { command } })
  expect([...inside, ...outside].filter(granted)).toEqual(inside)
})

test("whatever is granted lies inside by the system's own account", async () => {
  const { cwd, grants } = place()
  const names = fc.array(fc.constantFrom("..", ".", "src", "deep", "in", "out", "node", "node-2", "alias"), {
    minLength: 1,
    maxLength: 4,
  })
  const paths = (await fc.sample(names, { seed: 1, numRuns: 500 })).map((parts) => parts.join("/"))
  const granted = paths.filter((path) => grants(edit(path)))
  const script = 'for p; do (cd -P "./$p" 2>/dev/null && pwd -P); done'
  const reached = Bun.spawnSync(["sh", "-c", script, "sh", ...granted], { cwd })
    .stdout.toString()
    .trim()
    .split("\n")
  expect([...new Set(reached)].sort()).toEqual([cwd, `${cwd}/src`, `${cwd}/src/deep`])
})
