import { expect, test } from "bun:test"
import { join } from "node:path"
import { snapshotSkills } from "./skills.ts"
import { scratchHomes } from "./testing/home.ts"

const home = scratchHomes()
const bodiesOf = ({ skillTexts }) => Object.values(skillTexts).map((text) => text.split("\n").slice(1, -1).join("\n"))

test("the nearest copy of a skill wins, and is stored once for all its nodes", () => {
  const root = home({
    "sub/.claude/skills/near/SKILL.md": "nearest",
    ".omo/skills/near/SKILL.md": "project",
    "config/omo-dag/skills/own.md": "user",
  })
  const nodes = [{ id: "a", skills: ["near", "own", "near"] }, { id: "b", skills: ["own"] }, { id: "c" }]
  const snapshot = snapshotSkills(nodes, [join(root, "sub"), root])
  const [near, own] = Object.keys(snapshot.skillTexts)
  expect(bodiesOf(snapshot)).toEqual(["nearest", "user"])
  expect(snapshot.nodeSkills).toEqual([
    ["a", [near, own]],
    ["b", [own]],
  ])
})

test.each([
  ["\ufeff---\r\nname: s\r\n---\r\nBody", "Body"],
  ["---\n---\nFirst\n---\nSecond", "First\n---\nSecond"],
  ["First\n---\nSecond\n---\n", "First\n---\nSecond\n---"],
])("only the front matter of %j is dropped", (text, body) => {
  const root = home({ ".pi/skills/s/SKILL.md": text })
  expect(bodiesOf(snapshotSkills([{ id: "a", skills: ["s"] }], [root]))).toEqual([body])
})

test.each([
  ["no-such-skill", "was not found"],
  ["../outside", "was not found"],
  ["wide", "wide.md cannot be read as UTF-8 text"],
])("the skill %j is a diagnostic, not a failure", (skill, cause) => {
  const root = home({ ".omo/outside.md": "x", ".omo/skills/wide.md": Buffer.from("\ufeffBody", "utf16le") })
  expect(snapshotSkills([{ id: "a", skills: [skill] }], [root])).toMatchObject({
    nodeSkills: [],
    diagnostics: [{ kind: "missing_skill", nodeId: "a", skill, message: expect.stringContaining(cause) }],
  })
})
