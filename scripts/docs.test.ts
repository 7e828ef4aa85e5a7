import { $ } from "bun"
import { expect, test } from "bun:test"
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { openEngine } from "../packages/dag-engine/src/index.ts"
import { scratch } from "./testing/scratch.ts"

const ROOT = dirname(import.meta.dirname)
const pages = ["README.md", "AGENTS.md", ...new Bun.Glob("docs/*.md").scanSync(ROOT)]
const textOf = (page) => readFileSync(join(ROOT, page), "utf8")
const blocksOf = (page, language) =>
  Array.from(textOf(page).matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm")), ([, code]) => code)

test.each(pages.flatMap((page) => blocksOf(page, "yaml").map((plan) => [page, plan])))(
  "the plan in %s is valid",
  async (_, plan) => {
    using folder = scratch({ "plan.yaml": plan })
    const engine = await openEngine({ cwd: folder.path })
    expect((await engine.validate("plan.yaml")).diagnostics).toEqual([])
  },
)

test("the library's example runs on Node, against the built package", async () => {
  using folder = scratch({ "example.mjs": blocksOf("docs/library.md", "ts")[0] })
  mkdirSync(join(folder.path, "node_modules"))
  symlinkSync(ROOT, join(folder.path, "node_modules", "omo-dag"))
  await $`${process.execPath} ${join(ROOT, "scripts/build.ts")}`.quiet()
  const env = { PATH: process.env.PATH, HOME: folder.path }
  expect(await $`node example.mjs`.cwd(folder.path).env(env).text()).toMatch(/^completed [^]*did a/)
})

test("every link between the pages leads somewhere", () => {
  const links = pages.flatMap((page) =>
    Array.from(textOf(page).matchAll(/\]\((?!https?:)([^)#]+)/g), ([, target]) => join(ROOT, dirname(page), target)),
  )
  expect(links.filter((path) => !existsSync(path))).toEqual([])
})
