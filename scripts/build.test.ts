import { $ } from "bun"
import { beforeAll, expect, test } from "bun:test"
import { readdirSync, readFileSync, statSync } from "node:fs"
import { dirname, join } from "node:path"

const ROOT = dirname(import.meta.dirname)
const DIST = join(ROOT, "dist")

async function build() {
  await $`${process.execPath} scripts/build.ts`.cwd(ROOT).quiet()
}

beforeAll(build)

test("a build with nothing to do leaves dist untouched", async () => {
  const changeTimes = () => readdirSync(DIST).map((name) => statSync(join(DIST, name)).ctimeMs)
  const before = changeTimes()
  await build()
  expect(changeTimes()).toEqual(before)
})

test("the keeper does not load zod", () => {
  expect(readFileSync(join(DIST, "keeper-main.js"), "utf8").includes("ZodError")).toBe(false)
})

test("the command starts without zod", () => {
  expect(readFileSync(join(DIST, "dag.cjs"), "utf8").includes("ZodError")).toBe(false)
})

test("the licences of bundled libraries are kept", () => {
  const notices = readFileSync(join(DIST, "THIRD-PARTY-LICENSES.txt"), "utf8")
  for (const name of ["commander", "js-yaml", "zod"]) expect(notices).toMatch(new RegExp(`^${name} \\d`, "m"))
})
