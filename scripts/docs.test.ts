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

test("every command and option that the pages name is one that dag has", async () => {
  const dag = (...words) =>
    $`${process.execPath} ${join(ROOT, "apps/cli/src/main.ts")} ${words} --help`.nothrow().text()
  const named = new Map<string, Set<string>>()
  for (const page of pages) {
    const text = textOf(page)
    const lines = [
      ...text.matchAll(/`dag ([a-z]+)([^`|]*)[`|]/g),
      ...text.matchAll(/^(?:\$ )?dag ([a-z]+)([^#|\n]*)/gm),
    ]
    for (const [, verb, rest] of lines)
      named.set(verb, new Set([...(named.get(verb) ?? []), ...(rest.match(/--[a-z-]+/g) ?? [])]))
  }
  const missing = await Promise.all(
    [...named].map(async ([verb, options]) => {
      const help = await dag(verb)
      return [`Usage: dag ${verb}`, ...options]
        .filter((words) => !help.includes(words))
        .map((words) => `${verb}: ${words}`)
    }),
  )
  expect(named.size).toBeGreaterThan(15)
  expect(missing.flat()).toEqual([])
})

test("every link between the pages leads somewhere", () => {
  const anchorsOf = (page) =>
    Array.from(textOf(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replaceAll(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    )
  const broken = pages.flatMap((page) =>
    Array.from(textOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)).flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page
      const leads = existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
      return leads ? [] : `${page}: ${link}`
    }),
  )
  expect(broken).toEqual([])
})
