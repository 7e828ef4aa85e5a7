import { $ } from "bun"
import { expect, test } from "bun:test"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { chmodSync, readFileSync, symlinkSync } from "node:fs"
import { basename, delimiter, dirname, join } from "node:path"
import { createInterface } from "node:readline"
import { scriptedPi } from "../packages/dag-agents/src/testing/scripted-pi.ts"
import { scratch } from "../scripts/testing/scratch.ts"
import { demoModel } from "./demo-model.ts"

const ROOT = dirname(import.meta.dirname)
const START = join(ROOT, "scripts/start.js")
const PROGRAMS = ["node", "git", "sh", "bash", "cat", "env", "dirname", "ps"].flatMap((name) => Bun.which(name) ?? [])

/** A user's home, and the environment that `npm start` has there: our tools first, and no Pi of the user's. */
function user(files = {}) {
  const home = scratch({ "bin/.keep": "", "it's tmp/.keep": "", ...files })
  const bin = join(home.path, "bin")
  for (const path of PROGRAMS) symlinkSync(path, join(bin, basename(path)))
  const PATH = [join(ROOT, "node_modules/.bin"), bin].join(delimiter)
  return { ...home, env: { PATH, HOME: home.path, TMPDIR: join(home.path, "it's tmp"), INIT_CWD: home.path } }
}

async function start(env, ...args) {
  const { exitCode, stdout, stderr } = await $`node ${START} ${args}`.env(env).nothrow().quiet()
  return { exitCode, text: `${stdout}${stderr}` }
}

/** Runs the commands that the demo ends with, and then `more`. */
function paste(text, env, more) {
  const commands = /^To look at the run.*\n((?: {2}.*\n)+)/m.exec(text)[1]
  return $`sh -ec ${commands + more}`.env(env).text()
}

test("the demo finishes the sample without the user's settings, and its commands work when pasted", async () => {
  using home = user({
    "pi/settings.json": { shellPath: "/missing/shell" },
    "config/omo-dag/config.yaml": "unknown_setting: 1",
    ".gitconfig": "[commit]\ngpgSign = true\n",
  })
  const settings = { PI_CODING_AGENT_DIR: join(home.path, "pi"), XDG_CONFIG_HOME: join(home.path, "config") }

  const demo = await start({ ...home.env, ...settings })

  expect(demo).toMatchObject({ exitCode: 0, text: expect.stringContaining("The model is scripted") })
  expect(demo.text).not.toMatch(/\$\d/)
  for (const name of ["slug", "excerpt", "reading-time", "card"]) expect(demo.text).toContain(` src/${name}.js `)
  const shown = await paste(demo.text, home.env, "node --test --test-reporter=tap")
  for (const news of ["slug goes back to its agent", "Accepted"]) expect(demo.text).toContain(news)
  expect(shown).toContain("4/4 completed")
  expect(shown).toContain('+import { slugify } from "./slug.js"')
  expect(shown).toContain("# pass 7")
})

test("with --model, the demo uses that model of the user's own Pi settings", async () => {
  using home = user()
  const pi = await scriptedPi(demoModel({ makesMistake: false }))
  await using _ = { [Symbol.asyncDispose]: () => pi.stop() }

  const demo = await start({ ...pi.env, ...home.env, PI_OFFLINE: "1" }, "--model", "mock/other")

  expect(demo).toMatchObject({ exitCode: 0, text: expect.stringContaining("The model is mock/other") })
  expect(new Set(pi.requests.map(({ model }) => model))).toEqual(new Set(["other"]))
})

test("Ctrl-C pauses the demo, which still says how to look at the run", async () => {
  using home = user()
  const demo = spawn("node", [START], { env: home.env, detached: true, stdio: ["ignore", "pipe", "ignore"] })
  const closed = once(demo, "close")
  let text = ""
  for await (const line of createInterface(demo.stdout)) {
    if (line.includes("slug completed")) process.kill(-demo.pid!, "SIGINT")
    text += `${line}\n`
  }
  expect(await closed).toEqual([3, null])
  expect(await paste(text, home.env, "")).toContain("paused")
})

test("--model without a name is refused", async () => {
  using home = user()
  expect(await start(home.env, "--model")).toMatchObject({ exitCode: 2, text: expect.stringContaining("PROVIDER/ID") })
})

test.each([
  ["the user's own Pi", { "bin/pi": "#!/bin/sh\necho mine\n" }, /^mine\n$/],
  ["the pinned Pi, if the user has none", {}, /^\d+\.\d+\.\d+\n$/],
])("a plan that npm start runs finds %s", async (_, files, version) => {
  using home = user({
    "plan.json": { nodes: [{ id: "version", run: ["sh", "-c", "pi --version > version.txt"] }] },
    "bunfig.toml": 'preload = ["./missing.js"]',
    ...files,
  })
  for (const name of Object.keys(files)) chmodSync(join(home.path, name), 0o755)

  expect(await start(home.env, "run", "plan.json")).toMatchObject({ exitCode: 0 })
  expect(readFileSync(join(home.path, "version.txt"), "utf8")).toMatch(version)
})
