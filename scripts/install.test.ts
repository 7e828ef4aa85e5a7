import { $ } from "bun"
import { beforeAll, expect, test } from "bun:test"
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { commitSources, installerEnv } from "../packages/dag-engine/src/testing/installing.ts"
import { scratch } from "../packages/dag-engine/src/testing/scratch.ts"

const ROOT = dirname(import.meta.dirname)
const NODE_22 = join(ROOT, ".cache/node22/bin/node")
const [NODE, BUN] = [{ node: Bun.which("node") }, { bun: process.execPath }]
const RUNTIMES = [NODE, BUN, ...(existsSync(NODE_22) || process.env.DAG_TEST_NEEDS_NODE_22 ? [{ node: NODE_22 }] : [])]

const PLAN = `
workspace: worktree
agents: { writer: { command: sh, args: [-c, 'echo done > "$DAG_NODE_ID.txt"'] } }
defaults: { subagent_type: writer }
nodes:
  - { id: a, prompt: Write., checks: [[sh, -c, test -s a.txt]] }
  - { id: b, prompt: Write., checks: [[sh, -c, test -s a.txt -a -s b.txt]], dependsOn: [a] }
`

const PROGRAM = `
import { openEngine, type PlanDefinition, type RunStatus } from "omo-dag"

const engine = await openEngine({ agents: { echo: async ({ nodeId }) => "did " + nodeId } })
const plan: PlanDefinition = { key: "typed", nodes: [{ id: "a", prompt: "Go.", subagent_type: "echo" }] }
const statuses: RunStatus[] = []
for (const each of [plan, "plan.yaml"]) statuses.push((await (await engine.start(each, { fresh: true })).done()).status)
await engine.close()
console.log(statuses.join())
// @ts-expect-error
export const misspelt: PlanDefinition = { nodes: [{ id: "a", promt: "Go." }] }
`

const SOURCES = {
  async tarball({ root }) {
    const name = await $`npm pack --ignore-scripts --silent --pack-destination ${root}`.cwd(ROOT).text()
    return join(root, name.trim())
  },
  async git({ root }) {
    await commitSources(join(root, "omo-dag"))
    return `git+file://${join(root, "omo-dag")}`
  },
}

beforeAll(async () => void (await $`${process.execPath} scripts/build.ts`.cwd(ROOT).quiet()))

/** A repository with the plan, in which `install` has been run with the package's source as its last word. */
async function installed(source, install) {
  const place = scratch()
  place.write("package.json", { type: "module" })
  place.write(".gitignore", "node_modules\n")
  place.write("plan.yaml", PLAN)
  await $`git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm Begin`
    .cwd(place.cwd)
    .env(place.env)
  const prefix = join(place.root, "global")
  const homes = {
    npm_config_prefix: prefix,
    BUN_INSTALL_BIN: join(prefix, "bin"),
    BUN_INSTALL_GLOBAL_DIR: join(prefix, "lib"),
  }
  // Bun's users may have no Node at all.
  const PATH = install[0] === "bun" ? pathWith(place, { ...BUN, bash: Bun.which("bash") }) : process.env.PATH
  await $`${install} ${await SOURCES[source](place)}`
    .cwd(place.cwd)
    .env({ ...installerEnv, ...homes, PATH })
    .quiet()
  const isGlobal = install.includes("--global")
  return { ...place, dag: isGlobal ? join(prefix, "bin/dag") : join(place.cwd, "node_modules/.bin/dag") }
}

/** A PATH that has git, a shell, these programs and nothing else. */
function pathWith({ root }, programs) {
  const bin = join(root, `bin-${crypto.randomUUID()}`)
  mkdirSync(bin)
  for (const [name, path] of Object.entries({ git: Bun.which("git"), sh: Bun.which("sh"), ...programs }))
    symlinkSync(path, join(bin, name))
  return bin
}

const on = (place, runtime, words) =>
  $`${words}`
    .cwd(place.cwd)
    .env({ ...place.env, PATH: pathWith(place, runtime) })
    .text()

async function expectLanding(place, runtime) {
  const { snapshot } = JSON.parse(await on(place, runtime, [place.dag, "run", "plan.yaml", "--fresh", "--json"]))
  expect(snapshot).toMatchObject({ status: "completed", accepted: true })
  expect(await on(place, {}, ["git", "show", `${snapshot.branch}:b.txt`])).toBe("done\n")
}

test.each([
  ["tarball", "npm install", RUNTIMES],
  ["tarball", "bun add", [BUN]],
  ["git", "npm install", [NODE]],
  ["git", "bun add --trust", [BUN]],
])("from the %s, `%s` gives a small, typed package that lands checked work", async (source, command, runtimes) => {
  const place = await installed(source, command.split(" "))
  const modules = join(place.cwd, "node_modules")
  expect(Number.parseInt(await $`du -sk ${modules}`.text())).toBeLessThan(25_000)
  expect(readdirSync(modules, { recursive: true }).filter((path) => path.includes("@temporalio"))).toEqual([])

  place.write("tsconfig.json", { compilerOptions: { strict: true, module: "nodenext", target: "es2022" } })
  place.write("use.ts", PROGRAM)
  expect(await $`${join(ROOT, "node_modules/.bin/tsc")}`.cwd(place.cwd).nothrow().text()).toBe("")
  for (const runtime of runtimes) {
    await expectLanding(place, runtime)
    expect(await on(place, runtime, [...Object.keys(runtime), "use.js"])).toBe("completed,completed\n")
  }

  place.write(".omo/dag.yaml", { agents: { mine: { command: "sh" } } })
  await on(place, runtimes[0], [place.dag, "init", ".omo/first.yaml"])
  const [, schema] = /^# yaml-language-server: \$schema=(\.\..*)/.exec(place.read(".omo/first.yaml"))
  expect(Bun.resolveSync("omo-dag/plan.schema.json", place.cwd)).toBe(join(place.cwd, ".omo", schema))
})

test.each([
  ["tarball", "npm install --global", NODE],
  ["tarball", "bun add --global", BUN],
  ["git", "npm install --global --install-links", NODE],
  ["git", "bun add --global --trust", BUN],
])("from the %s, `%s` gives a dag that lands checked work", async (source, command, runtime) => {
  await expectLanding(await installed(source, command.split(" ")), runtime)
})

test("a global install from git that npm would leave broken fails, and names the missing flag", async () => {
  const failure = await installed("git", ["npm", "install", "--global"]).catch((error) => error)
  expect(String(failure.stderr)).toContain("given --install-links")
})
