import { $ } from "bun"
import { beforeAll, expect, test } from "bun:test"
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import manifest from "../package.json"
import { scratch } from "./testing/scratch.ts"

const ROOT = dirname(import.meta.dirname)
const DIST = join(ROOT, "dist")

async function build() {
  await $`${process.execPath} scripts/build.ts`.cwd(ROOT).quiet()
}

/** A project that has dist/ and its declared dependencies, and nothing else of this repository. */
function consumer(files) {
  const project = scratch({
    "package.json": { type: "module" },
    "node_modules/omo-dag/package.json": manifest,
    "node_modules/@oxc-project/.keep": "",
    ...files,
  })
  const modules = join(project.path, "node_modules")
  cpSync(DIST, join(modules, "omo-dag/dist"), { recursive: true })
  for (const name of Object.keys(manifest.dependencies)) {
    symlinkSync(join(ROOT, "node_modules", name), join(modules, name))
  }
  return project
}

beforeAll(build)

test("a build with nothing to do leaves dist untouched", async () => {
  const changeTimes = () => readdirSync(DIST).map((name) => statSync(join(DIST, name)).ctimeMs)
  const before = changeTimes()
  await build()
  expect(changeTimes()).toEqual(before)
})

test.each(["node", process.execPath])("the command and the library load on %s", async (runtime) => {
  using project = consumer({ "use.js": 'import { openEngine } from "omo-dag"; console.log(typeof openEngine)' })
  expect(await $`${runtime} use.js`.cwd(project.path).text()).toBe("function\n")
  expect(await $`${runtime} node_modules/omo-dag/dist/dag.js --help`.cwd(project.path).text()).toContain("Usage:")
})

test("the library's types need no other package, and catch a misuse", async () => {
  using project = consumer({
    "tsconfig.json": { compilerOptions: { strict: true, module: "nodenext", target: "esnext", noEmit: true } },
    "use.ts": 'import { openEngine } from "omo-dag"\nexport const wrong: number = openEngine',
  })
  const errors = await $`${join(ROOT, "node_modules/.bin/tsc")}`.cwd(project.path).nothrow().text()
  expect(errors.match(/^\S+ error TS\d+/gm)).toEqual(["use.ts(2,14): error TS2322"])
})

test("the keeper does not load zod", () => {
  expect(readFileSync(join(DIST, "keeper-main.js"), "utf8").includes("ZodError")).toBe(false)
})

test("the licences of bundled libraries are kept", () => {
  const notices = readFileSync(join(DIST, "THIRD-PARTY-LICENSES.txt"), "utf8")
  for (const name of ["commander", "js-yaml", "zod"]) expect(notices).toMatch(new RegExp(`^${name} \\d`, "m"))
})
