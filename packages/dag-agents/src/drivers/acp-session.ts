import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import type { ClientContext, NewSessionRequest, NewSessionResponse } from "@agentclientprotocol/sdk"
import { type AcpAgent, messageOf, quote, quoteAll } from "@omo-dag/core"
import { presetOf } from "../presets.ts"
import type { Attempt } from "./driver.ts"

const PROTOCOL_VERSION = 1
const AUTH_REQUIRED = -32000
const UNAUTHORIZED = 401
/** OpenCode passes on a provider's words with no code of their own. */
const BAD_LOGIN = /authentication_failed|(invalid|incorrect) (x-)?api.key/i

/** The agent keeps the conversation. This is what a later launch needs to take it up. */
export interface Bookmark {
  sessionId: string
  sessionUsd?: number
}

export interface AcpSession {
  sessionId: string
  canSteer: boolean
}

/** Greets the agent, and opens a new session or the bookmarked one, with the agent's model and mode. */
export async function openSession(
  peer: ClientContext,
  agent: AcpAgent,
  cwd: string,
  bookmark: Bookmark | undefined,
): Promise<AcpSession> {
  const { protocolVersion, agentCapabilities, _meta } = await peer.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    // Without this, agents mix their notices into the reply.
    clientCapabilities: { session: { notices: {} } },
  })
  if (protocolVersion !== PROTOCOL_VERSION)
    throw new Error(`${agent.name} speaks version ${protocolVersion} of ACP, and omo-dag version ${PROTOCOL_VERSION}`)
  if (bookmark && !agentCapabilities?.loadSession && !agentCapabilities?.sessionCapabilities?.resume)
    throw new Error(`${agent.name} cannot load a saved conversation. A retry starts the task again`)

  const place: NewSessionRequest = { cwd, mcpServers: [] }
  const reopen = agentCapabilities?.loadSession ? "session/load" : "session/resume"
  const session: NewSessionResponse = bookmark
    ? { ...(await peer.request(reopen, { ...place, sessionId: bookmark.sessionId })), ...bookmark }
    : await peer.request("session/new", place)
  const { sessionId } = session
  if (agent.model !== undefined) await setModel(peer, session, agent.model)
  const mode = presetOf(agent)?.mode
  if (mode) await setMode(peer, session, mode)
  return { sessionId, canSteer: (_meta?.steering as { supported?: unknown } | undefined)?.supported === true }
}

/** The protocol is replacing modes with options, and an agent may offer either. */
async function setMode(
  peer: ClientContext,
  { sessionId, modes, configOptions }: NewSessionResponse,
  modeId: string,
): Promise<void> {
  const option = configOptions?.find(({ category }) => category === "mode")
  if ((modes?.currentModeId ?? option?.currentValue) === modeId) return
  if (modes) await peer.request("session/set_mode", { sessionId, modeId })
  else if (option) await peer.request("session/set_config_option", { sessionId, configId: option.id, value: modeId })
}

/** An agent with no option for its model, such as Gemini, may still know the method that came before options. */
async function setModel(
  peer: ClientContext,
  { sessionId, configOptions }: NewSessionResponse,
  model: string,
): Promise<void> {
  const option = configOptions?.find(({ category }) => category === "model")
  try {
    if (option) await peer.request("session/set_config_option", { sessionId, configId: option.id, value: model })
    else await peer.request("session/set_model", { sessionId, modelId: model })
  } catch (error) {
    const choices =
      option?.type === "select" ? option.options.flatMap((each) => ("options" in each ? each.options : each)) : []
    const hint = choices.length > 0 ? `. It offers ${quoteAll(choices.map(({ value }) => value))}` : ""
    throw new Error(`cannot use the model ${quote(model)}: ${wordsOf(error)}${hint}`, { cause: error })
  }
}

/** The agent's own words, whole, since a usage limit is told from them; and how to log in, if that is what it lacks. */
export function explain(error: unknown, agent: AcpAgent, extra?: object): string {
  const words = wordsOf(error) + (extra ? ` ${JSON.stringify(extra)}` : "")
  const { code } = error as { code?: unknown }
  if (code !== AUTH_REQUIRED && code !== UNAUTHORIZED && !BAD_LOGIN.test(words)) return words
  const login = presetOf(agent)?.login
  return `${words}. ${login ? `Log in with: ${login}` : `Run ${agent.command} by hand, and log in`}`
}

function wordsOf(error: unknown): string {
  const { code, data } = error as { code?: unknown; data?: unknown }
  return typeof code === "number" ? `${messageOf(error)} ${JSON.stringify({ code, data })}` : messageOf(error)
}

export function readBookmark(attempt: Attempt): Bookmark | undefined {
  const file = bookmarkFile(attempt)
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Bookmark) : undefined
}

export function writeBookmark(attempt: Attempt, bookmark: Bookmark): void {
  const file = bookmarkFile(attempt)
  writeFileSync(`${file}.draft`, JSON.stringify(bookmark), { mode: 0o600, flush: true })
  renameSync(`${file}.draft`, file)
}

function bookmarkFile({ host, launch }: Attempt): string {
  return host.results.pathOf(launch.conversation, "acp.json")
}
