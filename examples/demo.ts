// `npm start`: runs blog/plan.yaml in a scratch copy of blog/, with real Pi and a scripted model.
// `npm start -- --model PROVIDER/ID` uses that model, through the user's own Pi login.
import { $ } from "bun"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join } from "node:path"
import { parseArgs } from "node:util"
import { scriptedPi } from "../packages/dag-agents/src/testing/scripted-pi.ts"
import { joinWords } from "../packages/dag-core/src/index.ts"
import { demoModel } from "./demo-model.ts"

const SAMPLE = join(import.meta.dirname, "blog")
const DAG = join(import.meta.dirname, "../dist/dag.cjs")
const SCRIPTED_MODEL = "mock/m"
/** All that a scripted run takes from the user's environment, which may hold keys. */
const HARMLESS_VARIABLE = /^(TERM|COLORTERM|NO_COLOR|FORCE_COLOR|LANG|LC_\w+|TZ|TMPDIR)$/
/** The user's git settings could sign the sample's commit, or run hooks on it. */
const PLAIN_GIT = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }

const realModel = modelArgument()
const plan = Bun.YAML.parse(readFileSync(join(SAMPLE, "plan.yaml"), "utf8")) as { key: string; nodes: object[] }
// A version manager's `node` may not work in the scripted run, which has a HOME of its own.
const node = (await $`node -p process.execPath`.text()).trim()
const scratch = mkdtempSync(join(tmpdir(), "omo-dag-demo-"))
const project = join(scratch, "blog")
const dag = join(scratch, "dag")

await createProject(realModel ?? SCRIPTED_MODEL)
console.log(`Pi agents will finish a small project, in a scratch copy at ${project}`)
console.log(
  realModel
    ? `The model is ${realModel}, through your own Pi login. Your provider may charge for it.\n`
    : "The model is scripted, on 127.0.0.1: no key is read and nothing is spent. Pi, its edits and the tests are real.\n",
)
process.exitCode = realModel ? await runPlan(process.env) : await runScripted()
await showResult()

function modelArgument(): string | undefined {
  try {
    const { model } = parseArgs({ options: { model: { type: "string" } } }).values
    if (model !== "") return model
  } catch {
    // The usage below says more than the parser's message.
  }
  console.error("Usage: npm start -- --model PROVIDER/ID")
  process.exit(2)
}

/** Makes a repository with one commit and, beside it, a `dag` command that keeps its state there too. */
async function createProject(model: string): Promise<void> {
  cpSync(SAMPLE, project, { recursive: true })
  mkdirSync(join(project, ".omo"))
  writeFileSync(join(project, ".omo/dag.yaml"), `agents:\n  pi: { model: ${JSON.stringify(model)} }\n`)
  await git("init", "--initial-branch=main")
  await git("add", ".")
  await git("-c", "user.name=omo-dag", "-c", "user.email=demo@example.com", "commit", "-m", "Add stubs and their tests")
  const ownSettings = realModel ? [] : [`XDG_CONFIG_HOME=${scratch}`]
  const command = joinWords(["env", `DAG_STATE_DIR=${join(scratch, "state")}`, ...ownSettings, node, DAG])
  writeFileSync(dag, `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 })
}

async function runScripted(): Promise<number> {
  process.env.PATH = dirname(node) + delimiter + process.env.PATH
  // Only a check can send a mistake back for correction.
  const pi = await scriptedPi(demoModel({ makesMistake: plan.nodes.some((each) => "checks" in each) }))
  const harmless = Object.entries(process.env).filter(([name]) => HARMLESS_VARIABLE.test(name))
  try {
    return await runPlan({ ...Object.fromEntries(harmless), ...pi.env })
  } finally {
    await pi.stop()
  }
}

async function runPlan(env: NodeJS.ProcessEnv): Promise<number> {
  console.log("$ dag run plan.yaml")
  // In a group of its own, so that a signal reaches it once, from here, and the model outlasts the agents.
  const owner = spawn(dag, ["run", "plan.yaml"], { cwd: project, env, stdio: "inherit", detached: true })
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => owner.kill("SIGTERM"))
  const [code] = (await once(owner, "exit")) as [number | null]
  return code ?? 1
}

async function showResult(): Promise<void> {
  const status = await $`${dag} status ${plan.key} --json`.cwd(project).nothrow().quiet()
  // The run never started, and dag has said why.
  if (status.exitCode !== 0) return
  const { branch, accepted } = status.json() as { branch?: string; accepted?: boolean }
  const range = branch ? [`main..${branch}`] : []
  const changes = await git("diff", "--stat", ...range)
  if (changes) console.log(`\nWhat the agents changed${branch ? `, on the branch ${branch}` : ""}:\n${changes}`)

  const commands = [
    ["cd", project],
    ["../dag", "status", plan.key],
    ["../dag", "logs", plan.key, "slug"],
    ["git", "--no-pager", "diff", ...range],
    ...(branch && accepted ? [["git", "merge", branch]] : []),
  ]
  console.log("\nTo look at the run (in the copy, ../dag is the dag command):")
  for (const words of commands) console.log(`  ${joinWords(words)}`)
  if (!realModel) console.log("\nTo run the same plan with a real model: npm start -- --model PROVIDER/ID")
}

async function git(...args: string[]): Promise<string> {
  return (await $`git ${args}`.cwd(project).env(PLAIN_GIT).text()).trimEnd()
}
