import { expect, test } from "bun:test"
import { openEngine } from "../engine.ts"
import { scratch } from "../testing/scratch.ts"
import { starterPlan } from "./plan.ts"
import { toolchainOf } from "./toolchain.ts"

const manifest = { scripts: { test: "vitest run" }, devDependencies: { vitest: "1" } }

test.each([
  [{ "package.json": { scripts: { test: "node --test" } } }, { test: "npm run test" }],
  [{ "package.json": manifest }, { test: "npm run test", setup: "npm install --no-package-lock" }],
  [
    { "package.json": manifest, "pnpm-lock.yaml": "" },
    { test: "pnpm run test", setup: "pnpm install --frozen-lockfile" },
  ],
  [
    { "package.json": { scripts: { test: "echo no test specified && exit 1" } }, "go.mod": "" },
    { test: "go test ./..." },
  ],
  [{ "package.json": "{", Makefile: "test := x\nbuild:", "Cargo.toml": "" }, { test: "cargo test" }],
  [{ "pyproject.toml": "[tool.pytest.ini_options]" }, { test: "python3 -B -m pytest" }],
  [{ "README.md": "" }, {}],
])("the files %j give %j, and a valid plan", async (files, toolchain) => {
  const { cwd, stateDir, write } = scratch()
  for (const [name, content] of Object.entries(files)) write(name, content)
  expect(toolchainOf(cwd)).toEqual(toolchain)
  const engine = await openEngine({ cwd, stateDir })
  for (const workspace of ["worktree", "shared"]) {
    const plan = write("plan.yaml", starterPlan({ agent: "claude", workspace, ...toolchain }))
    expect((await engine.validate(plan)).diagnostics).toEqual([])
  }
})
