// What it takes to make a launch on a machine other than the owner's, and to go on there with a conversation.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { open } from "node:fs/promises"
import { homedir, hostname } from "node:os"
import { type Agent, converses, isAgentLaunch, type Launch, type Results } from "@omo-dag/core"
import { CONTINUE } from "./drivers/driver.ts"
import { type Layer, resolveAgents } from "./routes.ts"

const RECAP_BYTES = 32 * 1024

/** Where a conversation last took place. */
interface Place {
  /** An ACP agent keeps its conversations in its user's home. */
  home: string
  cwd: string
  /** For an ACP agent: the end of its transcripts. */
  recap?: string
}

/** The files of a run's results folder that a launch reads. Some may not exist. */
export function filesOf({ inputs = [], conversation, taskId }: Launch): string[] {
  const outputs = inputs.flatMap((source) => (source.output?.inFile ? `${source.taskId}.out` : []))
  const saved = conversation === taskId ? [] : ["session.jsonl", "acp.json", "place.json"]
  return [...outputs, ...saved.map((extension) => `${conversation}.${extension}`)]
}

/** An agent's `env` in a settings file is where its user keeps keys. It stays on that machine. */
export function withoutEnv(layers: Layer[]): Layer[] {
  return layers.map(({ agents = {}, ...layer }) => ({
    ...layer,
    agents: Object.fromEntries(Object.entries(agents).map(([name, { env: _env, ...agent }]) => [name, agent])),
  }))
}

/** Gives each agent the `env` that this machine's settings have for its name, beneath the plan's. */
export function envLender(layers: Layer[]): (launch: Launch) => Launch {
  const own = resolveAgents({ layers, functionNames: [] })
  const envOf = (agent: Agent | string | undefined): object | undefined =>
    typeof agent === "object" && "env" in agent ? agent.env : undefined
  return (launch) => {
    const { agent } = launch
    if (!isAgentLaunch(launch) || !("command" in agent)) return launch
    const configured = layers.map(({ agents = {} }) => Object.hasOwn(agents, agent.name) && agents[agent.name]!.env)
    const env = Object.assign({}, agent.driver === "pi" && envOf(own.get("pi")), ...configured, agent.env) as object
    return { ...launch, agent: { ...agent, env: { ...env } } }
  }
}

/** Fits a saved conversation to where its launch now runs, and tells the agent what has changed. */
export function arrive(launch: Launch, results: Results): Launch {
  const { agent, cwd, messages } = launch
  const before = placeOf(launch, results)
  if (!before || (before.cwd === cwd && before.home === homeHere())) return launch
  const move = `You now work in the folder ${cwd}, and no longer in ${before.cwd}.`
  let text = move
  if (agent.driver === "pi") moveSession(results.pathOf(launch.conversation, "session.jsonl"), cwd)
  else {
    rmSync(results.pathOf(launch.conversation, "acp.json"), { force: true })
    text = `You began this task in an earlier conversation. ${move} Its transcript ends:\n\n${before.recap}`
  }
  return { ...launch, messages: [{ id: 0, text: messages.length > 0 ? text : `${text}\n\n${CONTINUE}` }, ...messages] }
}

/** Notes, beside a conversation, what `arrive` needs. */
export async function depart(launch: Launch, results: Results): Promise<void> {
  const { agent, cwd, taskId } = launch
  if (!converses(agent.driver)) return
  const earlier = placeOf(launch, results)?.recap ?? ""
  const recap =
    agent.driver === "acp" ? (earlier + (await endOf(results.pathOf(taskId, "log")))).slice(-RECAP_BYTES) : undefined
  const place: Place = { home: homeHere(), cwd, recap }
  writeFileSync(results.pathOf(launch.conversation, "place.json"), JSON.stringify(place))
}

function homeHere(): string {
  return `${hostname()}:${homedir()}`
}

function placeOf({ conversation }: Launch, results: Results): Place | undefined {
  const file = results.pathOf(conversation, "place.json")
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Place) : undefined
}

/** Pi works in the folder that the first line of a session names, wherever it is started. */
function moveSession(file: string, cwd: string): void {
  const session = existsSync(file) ? readFileSync(file) : undefined
  const end = session?.indexOf("\n") ?? -1
  if (!session || end < 0) return
  const header = { ...(JSON.parse(session.toString("utf8", 0, end)) as object), cwd }
  writeFileSync(file, Buffer.concat([Buffer.from(JSON.stringify(header)), session.subarray(end)]))
}

async function endOf(path: string): Promise<string> {
  if (!existsSync(path)) return ""
  await using file = await open(path)
  const position = Math.max(0, (await file.stat()).size - RECAP_BYTES)
  const { buffer, bytesRead } = await file.read(Buffer.alloc(RECAP_BYTES), { position })
  return buffer.toString("utf8", 0, bytesRead)
}
