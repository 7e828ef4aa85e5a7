import { $ } from "bun"
import { expect, test } from "bun:test"
import { cpSync } from "node:fs"
import { basename, join } from "node:path"
import { commitSources, installerEnv } from "@omo-dag/engine/testing"
import { hostProject, PI_CLI } from "./testing/index.ts"
import { start, woken } from "./testing/runs.ts"

/** Each makes a source for `pi install`. */
const SOURCES = {
  "a path": ({ packageDir }) => packageDir,

  async "the packed tarball"({ packageDir, root }) {
    const file = await $`npm pack --ignore-scripts --silent --pack-destination ${root}`.cwd(packageDir).text()
    return `npm:omo-dag@file:${join(root, file.trim())}`
  },

  // Pi takes no file: URL, so git is told that this address stands for a folder.
  async "a git URL"({ root, env }) {
    const repository = join(root, "repository")
    await commitSources(repository)
    const url = "https://localhost/test/omo-dag"
    await $`git config --global ${`url.${repository}.insteadOf`} ${url}`.env(env)
    return `git:${url}`
  },
}

test.each(Object.keys(SOURCES))(
  "pi install from %s gives the tool and the skill, and workers get no tool",
  async (name) => {
    const project = await hostProject()
    const { HOME, PI_CODING_AGENT_DIR } = project.env
    const env = {
      ...installerEnv,
      GIT_CONFIG_GLOBAL: join(HOME, ".gitconfig"),
      PI_OFFLINE: "",
      PI_CODING_AGENT_DIR,
      PI_TELEMETRY: "0",
    }
    const source = await SOURCES[name]({ ...project, env })
    await $`${process.execPath} ${PI_CLI} install ${source}`.cwd(project.cwd).env(env).quiet()

    const host = await project.host({ extension: false })
    const { commands } = await host.request("get_commands")
    expect(commands.map((command) => command.name)).toContain("skill:omo-dag")
    await start(host, "installed", { id: "a", subagent_type: "pi", prompt: "Go." })
    expect(await woken(host)).toContain("completed; 1/1")
    expect(project.workerRequests().map(({ tools }) => tools.toSorted())).toEqual([["bash", "edit", "read", "write"]])
  },
)

test("a compiled Pi runs the keeper and the workers itself, with no other Pi or Bun on PATH", async () => {
  const project = await hostProject()
  const [piDist, binary] = [join(PI_CLI, "../.."), join(project.root, "bin/pi")]
  // As Pi's own build:binary script does it.
  await $`${process.execPath} build --compile --compile-autoload-package-json ${join(piDist, "bun/cli.js")} --outfile ${binary}`.quiet()
  for (const asset of ["../package.json", "modes/interactive/theme"])
    cpSync(join(piDist, asset), join(binary, "..", basename(asset)), { recursive: true })

  const host = await project.host({ program: [binary], env: { PATH: project.cwd } })
  await start(host, "compiled", { id: "a", subagent_type: "pi", prompt: "Go." })
  expect(await woken(host)).toContain("completed; 1/1")
})
