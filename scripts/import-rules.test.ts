import { expect, test } from "bun:test"
import { findViolations } from "./import-rules.ts"
import { scratch } from "./testing/scratch.ts"

const CLI = "apps/cli/src/a.ts"
const ENGINE = "packages/dag-engine/src/a.ts"
const STORE = "packages/dag-store/src/a.ts"
const CORE = "packages/dag-core/src/a.ts"

function violationsWith(files) {
  using repository = scratch({
    "package.json": { name: "omo-dag" },
    "bun.lock": "{}",
    "apps/cli/package.json": { name: "@omo-dag/cli", dependencies: { "@omo-dag/engine": "*", commander: "14.0.0" } },
    "packages/dag-engine/package.json": { name: "@omo-dag/engine" },
    "packages/dag-store/package.json": { name: "@omo-dag/store" },
    "packages/dag-agents/package.json": { name: "@omo-dag/agents" },
    "packages/dag-core/package.json": { name: "@omo-dag/core" },
    ...files,
  })
  return findViolations(repository.path)
}

test.each([
  [CLI, 'import "@omo-dag/engine"'],
  [ENGINE, 'import "@omo-dag/store"; import "@omo-dag/core"'],
  [STORE, 'import "@omo-dag/core"; import "node:fs"'],
  [CORE, 'import "node:crypto"; import "node:path"; import "zod"'],
  [CORE, "// Bun.file\nconst text = 'import \"node:fs\"'"],
  ["packages/dag-core/src/plan/a.ts", 'import "../ids.ts"'],
  ["packages/dag-core/src/a.test.ts", 'import "bun:test"; import "@omo-dag/engine"; Bun.file("a")'],
  ["packages/dag-store/src/testing/a.ts", 'import "@omo-dag/agents"'],
])("%s may say %j", (path, text) => {
  expect(violationsWith({ [path]: text })).toEqual([])
})

test.each([
  [CLI, 'import "@omo-dag/core"', "must not import packages/dag-core"],
  [ENGINE, 'import { a } from "@omo-dag/cli"', "must not import apps/cli"],
  [STORE, 'import type { A } from "@omo-dag/agents"', "must not import packages/dag-agents"],
  [STORE, 'export * from "@omo-dag/engine"', "must not import packages/dag-engine"],
  [STORE, 'export { a } from "@omo-dag/agents/a"', "must not import packages/dag-agents"],
  [CORE, 'await import("@omo-dag/store")', "must not import packages/dag-store"],
  [CORE, 'type A = import("@omo-dag/store").A', "must not import packages/dag-store"],
  [CORE, 'import "node:fs/promises"', "does no I/O"],
  [CORE, 'require("child_process")', "does no I/O"],
  [STORE, 'import "../../dag-core/src/index.ts"', "must stay in its package"],
  ["packages/dag-store/src/a.test.ts", 'import "../../dag-store-2/a.ts"', "must stay in its package"],
  [STORE, 'import "./testing/disk.ts"', "must not import test code"],
  [ENGINE, 'import "@omo-dag/agents/testing"', "must not import test code"],
  [STORE, 'import "bun:sqlite"', "Bun's modules"],
  [STORE, 'import { $ } from "bun"', "Bun's modules"],
  [CLI, 'Bun.file("a")', "Bun global"],
  [CLI, "globalThis.Bun", "Bun global"],
])("%s may not say %j", (path, text, reason) => {
  const violations = violationsWith({ [path]: `\n${text}` })
  expect(violations).toEqual([expect.stringContaining(reason)])
  expect(violations[0]).toStartWith(`${path}:2: `)
})

test.each([
  ["@omo-dag/missing", "*"],
  ["@omo-dag/core", "workspace:*"],
])("a dependency on %s at %s is refused", (name, range) => {
  const manifest = { name: "@omo-dag/store", devDependencies: { [name]: range } }
  expect(violationsWith({ "packages/dag-store/package.json": manifest })).toEqual([
    expect.stringContaining(`packages/dag-store/package.json: ${name}`),
  ])
})

test("a URL in the lock file is refused", () => {
  expect(violationsWith({ "bun.lock": '["a@1.0.0", "https://example.com/a.tgz"]' })).toEqual([
    expect.stringContaining("bun.lock"),
  ])
})
