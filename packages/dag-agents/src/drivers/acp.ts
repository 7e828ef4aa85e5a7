import { homedir } from "node:os"
import type {
  ClientContext,
  PromptRequest,
  RequestPermissionRequest,
  RequestPermissionResponse,
} from "@agentclientprotocol/sdk"
import { type AcpAgent, formatDuration, type Message, messageOf } from "@omo-dag/core"
import { presetOf } from "../presets.ts"
import { spawnAcp } from "./acp-link.ts"
import { objectionTo } from "./acp-permissions.ts"
import { type AcpSession, explain, openSession, readBookmark, writeBookmark } from "./acp-session.ts"
import { AcpObserver } from "./acp-updates.ts"
import { type Attempt, type Ending, failure, openingOf, type Work } from "./driver.ts"

/** A program that does not speak ACP may never answer at all. */
const START_LIMIT_MS = 5 * 60_000
/** How long a cancelled agent has to save its conversation and report its usage. */
const CANCEL_GRACE_MS = 3000
/** How often an agent that gives up at a refusal is told to find another way. */
const MAX_NUDGES = 2

/** Runs an agent that speaks the Agent Client Protocol, until a turn ends with nothing left to hear. */
export function driveAcp(agent: AcpAgent, attempt: Attempt): Work {
  const { launch, host } = attempt
  const preset = presetOf(agent)
  const observer = new AcpObserver(attempt)
  let bookmark = readBookmark(attempt)
  observer.sessionUsd = bookmark?.sessionUsd
  const inbox: Message[] = []
  const heard = launch.messages.map(({ id }) => id)
  /** Set from the first prompt on. Until then, updates replay the past. */
  let session: (AcpSession & { peer: ClientContext }) | undefined
  let isInTurn = false
  let isStopped = false
  let steering = Promise.resolve()
  let deadline: NodeJS.Timeout | undefined

  const link = spawnAcp({ ...agent, env: { ...preset?.env, ...agent.env } }, attempt, {
    note: (label, line) => observer.note(label, line),
    update({ sessionId, update }) {
      if (sessionId !== session?.sessionId) return
      observer.observe(update)
      keepBookmark(sessionId)
    },
    permit,
  })
  // A failure to stop reaches `ended`.
  const kill = (): void => void link.stop().catch(() => {})

  /** Until the model has spoken, the agent may have saved nothing, and there is nothing to lose by starting again. */
  function keepBookmark(sessionId: string): void {
    const { sessionUsd } = observer
    if (bookmark ? bookmark.sessionUsd === sessionUsd : observer.usage().turns === 0) return
    try {
      writeBookmark(attempt, (bookmark = { sessionId, sessionUsd }))
    } catch (error) {
      observer.note("error", `cannot save the conversation's id: ${messageOf(error)}`)
    }
  }

  function permit({ toolCall, options }: RequestPermissionRequest): RequestPermissionResponse {
    if (isStopped) return { outcome: { outcome: "cancelled" } }
    const call = observer.track(toolCall)
    const home = agent.env?.HOME ?? host.env().HOME ?? homedir()
    const policy = { cwd: launch.cwd, home, hasSandbox: preset?.hasSandbox, isReadOnly: launch.role === "review" }
    // A standing grant would outlast the attempt, and cover calls that we have not seen.
    const once = options.find(({ kind }) => kind === "allow_once")
    const objection =
      (agent.permissions === "all" ? undefined : objectionTo(call, policy)) ??
      (once ? undefined : "it cannot be granted for one call only")
    observer.answered(call, objection)
    const option = objection ? options.find(({ kind }) => kind === "reject_once") : once
    return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } }
  }

  /** What the turn under way does not take stays in the inbox, and opens the next. */
  async function steer(): Promise<void> {
    while (session?.canSteer && isInTurn && inbox[0]) {
      const { id, text } = inbox[0]
      const { outcome } = await session.peer.request<{ outcome?: string }>("_session/steering", {
        ...promptOf(session, text),
        _meta: { steering: { idleBehavior: "promptRequired" } },
      })
      if (outcome !== "injected") return
      inbox.shift()
      heard.push(id)
      observer.note("user", text)
    }
  }

  function offerInbox(): void {
    steering = steering.then(steer).catch((error) => observer.note("error", `cannot steer: ${messageOf(error)}`))
  }

  async function converse(): Promise<Ending> {
    const peer = await link.connected
    const opened = await openSession(peer, agent, launch.cwd, bookmark)
    if (isStopped) return link.lost
    clearTimeout(deadline)
    session = { ...opened, peer }
    let text = openingOf(launch, Boolean(bookmark))
    if (!bookmark && agent.instructions) text = `${agent.instructions}\n\n${text}`
    for (let nudges = 0; ;) {
      if (observer.usage().total_tokens) attempt.used(observer.usage())
      observer.beginTurn(text)
      const turn = peer.request("session/prompt", promptOf(session, text))
      isInTurn = true
      offerInbox()
      const ending = observer.endTurn(await turn.finally(() => (isInTurn = false)))
      if (observer.gaveUpAt && !isStopped && nudges++ < MAX_NUDGES) {
        text = `You were refused ${observer.gaveUpAt}. Nobody is there to grant it. Go on with the task in another way.`
        continue
      }
      if (ending.kind === "failed" || isStopped) return ending
      await steering
      if (inbox.length === 0 || isStopped) return { ...ending, heard }
      const queued = inbox.splice(0)
      heard.push(...queued.map(({ id }) => id))
      text = queued.map((message) => message.text).join("\n\n")
    }
  }

  function endingOf(error: unknown): Ending | Promise<Ending> {
    // The agent's exit says more than that its connection has closed.
    if (link.hasExited && (error as Error).name !== "RequestError") return link.lost
    return failure(session ? "task_error" : "start_failed", explain(error, agent, observer.rateLimit))
  }

  async function run(): Promise<Ending> {
    const silence = new Promise<Ending>((resolve) => {
      const message = `${agent.command} opened no session in ${formatDuration(START_LIMIT_MS)}. If it does not speak ACP, give it "driver: command"`
      deadline = setTimeout(() => resolve(failure("start_failed", message)), START_LIMIT_MS)
    })
    const ending = await Promise.race([converse().catch(endingOf), link.lost, silence]).finally(() =>
      clearTimeout(deadline),
    )
    if (ending.kind === "failed" && !isStopped) observer.note("error", ending.message)
    if (ending.kind === "succeeded" && !isStopped) attempt.concluded()
    if (session) await link.finish()
    if (ending.kind === "failed" || isStopped) await link.stop()
    attempt.output(observer.reply)
    return { ...ending, usage: observer.usage() }
  }

  return {
    ended: run(),
    stop() {
      isStopped = true
      if (!session || !isInTurn || preset?.forgetsOnCancel) return kill()
      session.peer.notify("session/cancel", { sessionId: session.sessionId }).catch(kill)
      deadline = setTimeout(kill, CANCEL_GRACE_MS)
    },
    send(message) {
      inbox.push(message)
      offerInbox()
    },
  }
}

/** Agents take a leading slash for a command of their own. Gemini does so after spaces too, and for a dollar sign. */
function promptOf({ sessionId }: AcpSession, text: string): PromptRequest {
  return { sessionId, prompt: [{ type: "text", text: /^\s*[/$]/.test(text) ? `Message:\n${text}` : text }] }
}
