// Has this release write a state folder with runs of every kind, and keeps it for later releases to open.
// Run it once for each release: bun scripts/keep-state.ts
import { $ } from "bun"
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { version } from "../package.json"

const ROOT = dirname(import.meta.dirname)
const KEPT = join(ROOT, "apps/cli/src/fixtures", `state-${version}`)
/** The journals hold this path, and the test puts its own in its place. */
const PLACE = "/tmp/omo-dag-release"
const PROJECT = join(PLACE, "project")

const sh = (script: string): string[] => ["sh", "-c", script]
const agents = { shell: { command: "sh", args: ["-c", 'eval "$(head -n 1)"'] } }
const agent = (id: string, prompt: string, fields = {}): object => ({ id, prompt, subagent_type: "shell", ...fields })

mkdirSync(PLACE)
process.on("exit", () => rmSync(PLACE, { recursive: true }))
mkdirSync(PROJECT)
$.cwd(PROJECT).env({ PATH: process.env.PATH, HOME: PLACE, DAG_STATE_DIR: join(PLACE, "state") })
await $`git init -q -b main && git config user.name test && git config user.email test@localhost`
await $`git commit -q --allow-empty -m Begin`

await run("landed", 0, {
  workspace: "worktree",
  setup: ["true"],
  protect: ["test/**"],
  nodes: [
    agent("corrected", 'echo "$DAG_ATTEMPT" | tee a.txt', { checks: ["grep -q 2 a.txt"] }),
    { id: "after", dependsOn: ["corrected"], run: sh("cp a.txt b.txt"), writes: ["b.txt"] },
  ],
  finalChecks: ["test -s b.txt"],
})
await run("failed", 1, {
  nodes: [
    { id: "broken", run: sh("echo it broke >&2; exit 3"), retries: 1 },
    { id: "skipped", dependsOn: ["broken"], run: "true" },
    { id: "large", run: sh("yes 'a long output' | head -n 1000") },
  ],
})
await run("fanned", 0, {
  budget: { time: "1h" },
  nodes: [
    agent("list", `echo '{"items": ["x", "経路"]}'`, { output: { type: "object", required: ["items"] } }),
    { id: "each", dependsOn: ["list"], forEach: "nodes.list.output.items", run: ["echo", "{{item}}"] },
  ],
})
await run("amended", 1, { nodes: [{ id: "a", run: "false" }] })
await dag(0, "amend", "amended", plan("amended", { nodes: [{ id: "a", run: "echo mended" }] }))
await dag(0, "wait", "amended")

const asking = { id: "ask", approval: "Go on?" }
await run("cancelled", 3, { nodes: [asking] })
await dag(0, "cancel", "cancelled")
await run("approved", 3, { nodes: [asking] })
await dag(0, "approve", "approved")
await dag(0, "wait", "approved")
await run("asking", 3, { nodes: [asking, { id: "later", dependsOn: ["ask"], run: "echo approved" }] })

// It is paused during its first node, so the second is left for a later release to launch and land.
const hold = `until [ -e ${PLACE}/go ]; do sleep 0.05; done; echo first > first.txt`
const paused = plan("paused", {
  workspace: "worktree",
  nodes: [
    agent("first", `touch ${PLACE}/begun; ${hold}`),
    agent("second", "cp first.txt second.txt", { dependsOn: ["first"], checks: ["test -s second.txt"] }),
  ],
})
await dag(0, "run", paused, "--detach")
while (!(await Bun.file(join(PLACE, "begun")).exists())) await Bun.sleep(20)
await dag(0, "pause", "paused")
writeFileSync(join(PLACE, "go"), "")
await dag(3, "wait", "paused")

rmSync(KEPT, { recursive: true, force: true })
for (const part of ["events", "keys", "results", "runs"])
  cpSync(join(PLACE, "state/dag", part), join(KEPT, "dag", part), { recursive: true })
await $`git fast-export --all > ${join(KEPT, "project.fast-export")}`
cpSync(join(PLACE, "landed.json"), join(KEPT, "landed.json"))

function plan(key: string, fields: object): string {
  const file = join(PLACE, `${key}.json`)
  writeFileSync(file, JSON.stringify({ agents, ...fields }))
  return file
}

function run(key: string, exitCode: number, fields: object): Promise<void> {
  return dag(exitCode, "run", plan(key, fields))
}

async function dag(expected: number, ...args: string[]): Promise<void> {
  const { exitCode, stdout, stderr } = await $`${process.execPath} ${ROOT}/apps/cli/src/main.ts ${args}`
    .nothrow()
    .quiet()
  if (exitCode !== expected) throw new Error(`dag ${args.join(" ")}: ${stdout.toString()}${stderr.toString()}`)
}
