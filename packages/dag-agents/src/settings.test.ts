import { expect, test } from "bun:test"
import { homedir } from "node:os"
import { join } from "node:path"
import { DEFAULT_SETTINGS } from "@omo-dag/core"
import { loadConfig, userConfigFolder } from "./settings.ts"
import { scratchHomes } from "./testing/home.ts"

const home = scratchHomes()
const [USER, PROJECT] = ["config/omo-dag/config.yaml", ".omo/dag.yaml"]

test("the caller overrides the project, which overrides the user", async () => {
  const root = home({
    [USER]: "retention_days: 1\nmax_concurrency: 1\nmax_nodes_per_run: 1",
    [PROJECT]: "\ufeffsettings:\r\n  max_concurrency: 2\r\n  max_nodes_per_run: 2\r\nretention_days:\r\n",
  })
  const { settings } = await loadConfig(root, { max_nodes_per_run: 3, max_concurrency: undefined })
  expect(settings).toEqual({ ...DEFAULT_SETTINGS, retention_days: 1, max_concurrency: 2, max_nodes_per_run: 3 })
})

test("a settings file may end in .yml", async () => {
  const root = home({ "config/omo-dag/config.yml": "retention_days: 1", ".omo/dag.yml": "max_concurrency: 2" })
  expect((await loadConfig(root)).settings).toMatchObject({ retention_days: 1, max_concurrency: 2 })
})

test("files that are absent or empty leave the defaults", async () => {
  expect((await loadConfig(home({ [PROJECT]: "# nothing yet\n" }))).settings).toEqual(DEFAULT_SETTINGS)
})

test("an agent's path starts from its settings, or from the home folder", async () => {
  const root = home({
    [USER]: "agents: { a: { command: ./a }, b: { command: ~/bin/b } }",
    [PROJECT]: "agents: { c: { command: bin/c }, d: { command: d } }",
  })
  const { layers } = await loadConfig(root)
  expect(layers.flatMap(({ agents }) => Object.values(agents).map(({ command }) => command))).toEqual([
    join(root, "config/omo-dag/a"),
    join(homedir(), "bin/b"),
    join(root, "bin/c"),
    "d",
  ])
})

test("the faults of every source are refused together, each with its place", async () => {
  const root = home({ [USER]: "\nretention_day: 1", [PROJECT]: "max_concurrency: 0" })
  expect(await loadConfig(root, { max_nodes_per_run: "many" }).catch((error) => error.toJSON())).toMatchObject({
    code: "invalid_settings",
    errors: [
      { file: join(root, USER), line: 2, suggestion: "retention_days" },
      { file: join(root, PROJECT), line: 1, message: expect.stringContaining("1 or more") },
      { message: expect.stringContaining("max_nodes_per_run") },
    ],
  })
})

test("a relative XDG_CONFIG_HOME is ignored, as its specification says", () => {
  home({})
  process.env.XDG_CONFIG_HOME = "relative"
  expect(userConfigFolder()).toBe(join(homedir(), ".config", "omo-dag"))
})
