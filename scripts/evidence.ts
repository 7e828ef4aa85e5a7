// Shows that each test named under evidence/ catches its fault: red with the folder's patch, and green without it.
// It writes red.txt and green.txt. With --check it writes nothing, and only asks that each test turns red.
import { spawnSync } from "node:child_process"
import {
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { parseArgs } from "node:util"

const ROOT = dirname(import.meta.dirname)
const SOURCES = ["apps", "packages", "scripts", "bunfig.toml", "package.json", "tsconfig.json"]
const TEST_IN_README = /^\*\*Test\.\*\* `(?<file>.+)`:\s+"(?<title>.+)"/m

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values
const copy = realpathSync(mkdtempSync(join(tmpdir(), "omo-dag-evidence-")))
try {
  // The links between workspaces are relative, so in the copy they lead to the copy.
  for (const name of SOURCES) cpSync(join(ROOT, name), join(copy, name), { recursive: true, verbatimSymlinks: true })
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"))
  const folders = readdirSync(join(ROOT, "evidence"), { withFileTypes: true }).filter((entry) => entry.isDirectory())
  for (const name of folders.map((folder) => folder.name).sort()) {
    const fault = prove(join(ROOT, "evidence", name))
    console.log(`${fault ? "FAIL" : "ok  "} evidence/${name}${fault ? `: ${fault}` : ""}`)
    if (fault) process.exitCode = 1
  }
} finally {
  rmSync(copy, { recursive: true })
}

/** What is wrong with the evidence in this folder, if anything. */
function prove(folder: string): string | undefined {
  const { file, title } = TEST_IN_README.exec(readFileSync(join(folder, "README.md"), "utf8"))?.groups ?? {}
  if (!file || !title) return "its README names no test"
  const patch = (...flags: string[]) => run("git", "apply", "--unidiff-zero", ...flags, join(folder, "fault.patch"))
  const test = () =>
    run(process.execPath, "test", `./${file}`, "--test-name-pattern", `^${title.replaceAll(/\W/g, "\\$&")}$`)

  const applied = patch()
  if (!applied.ok) return `fault.patch no longer applies\n${applied.printed}`
  const red = test()
  const reverted = patch("--reverse")
  if (!reverted.ok) throw new Error(reverted.printed)
  // A patch that only breaks an import, or makes the test hang, proves nothing.
  if (red.ok || !red.printed.includes("error: expect(")) return `fault.patch fails no assertion\n${red.printed}`
  if (check) return undefined

  const green = test()
  if (!green.ok) return `the test fails without fault.patch\n${green.printed}`
  writeFileSync(join(folder, "red.txt"), red.printed)
  writeFileSync(join(folder, "green.txt"), green.printed)
  return undefined
}

function run(program: string, ...args: string[]): { ok: boolean; printed: string } {
  // Bun prints differently in CI and in colour, and git must not take a repository above the copy for its own.
  const env = { PATH: process.env.PATH, NO_COLOR: "1", GIT_CEILING_DIRECTORIES: dirname(copy) }
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd: copy, env, encoding: "utf8" })
  if (error) throw error
  return { ok: status === 0, printed: (stdout + stderr).replaceAll(`${copy}/`, "") }
}
