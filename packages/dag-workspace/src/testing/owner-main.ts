// An owner that lands one node. It keeps each result in a file, so that its successor repeats only the order under way.
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { awaitGitLock, StateFolder } from "@omo-dag/store"
import { openWorkspace } from "../index.ts"

const { home, runId, cwd, branch, head } = JSON.parse(process.argv[2])
const folder = new StateFolder(join(home, "state"))
await folder.create()
let answer
const options = { runId, cwd, branch, poolFolder: join(home, "pool"), gitLock: () => awaitGitLock(folder, runId) }
const workspace = openWorkspace(options, (_, result) => answer(result))

async function step(number, operation) {
  const file = join(home, `result-${number}`)
  if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8"))
  const result = await new Promise((resolve) => {
    answer = resolve
    workspace.perform({ id: `${runId}.${number}`, operation, setup: [] })
  })
  if (result.mishap) throw new Error(JSON.stringify(result))
  writeFileSync(`${file}.new`, JSON.stringify(result))
  renameSync(`${file}.new`, file)
  return result
}

const ground = await step(1, { kind: "prepare", worktree: "agent-0", tip: head })
if (!existsSync(join(ground.cwd, "new"))) appendFileSync(join(ground.cwd, "new"), "work")
const { ref } = await step(3, { kind: "capture", taskId: `${runId}.2`, ground, bounds: {}, worktree: "agent-0" })
const { commit } = await step(4, { kind: "stack", ref, onto: head, message: "node" })
await step(5, { kind: "land", from: head, to: commit })
