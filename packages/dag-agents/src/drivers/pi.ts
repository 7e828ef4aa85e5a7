import { resolve } from "node:path"
import type { Launch, Message, PiAgent } from "@omo-dag/core"
import { type Attempt, type Ending, failure, openingOf, type Work } from "./driver.ts"
import { PiObserver } from "./pi-events.ts"
import { hostPi } from "./pi-hosted.ts"
import { type PiListener, spawnPi } from "./pi-rpc.ts"
import type { PiLink } from "./pi-session.ts"
import { variablesOf } from "./spawn-agent.ts"

/** Runs Pi until it has settled with nothing left to hear. */
export function drivePi(agent: PiAgent, attempt: Attempt): Work {
  const observer = new PiObserver(attempt)
  const inbox: Message[] = []
  let settled = false
  let wake = (): void => {}
  const pi = open(agent, attempt, {
    note: (label, line) => observer.note(label, line),
    event(event) {
      observer.observe(event)
      if (event.type === "agent_start") settled = false
      if (event.type === "agent_settled") settled = true
      if (event.type === "agent_settled" || event.type === "compaction_end") wake()
    },
  })

  async function converse(): Promise<Ending> {
    const refusal = await prompt(pi, openingOf(attempt.launch, await hasBegun(pi, attempt.launch)))
    if (refusal) return failure("start_failed", refusal)
    const steers: Message[] = []
    for (;;) {
      const changed = new Promise<void>((done) => (wake = done))
      // Pi refuses a message while it compacts; it is offered again at the next change.
      while (inbox[0] && !(await prompt(pi, inbox[0].text))) steers.push(inbox.shift()!)
      // A message that arrived as Pi settled has started another run, whose first event may still be on its way.
      const state = settled ? await pi.state() : undefined
      if (state && settled && !state.isStreaming && !observer.awaitsCommand) {
        const taken = steers.slice(0, Math.max(0, steers.length - (state.pendingMessageCount ?? 0)))
        const verdict = observer.verdict()
        const heard = [...attempt.launch.messages, ...taken].map(({ id }) => id)
        return verdict.kind === "succeeded" ? { ...verdict, heard } : verdict
      }
      await changed
    }
  }

  async function run(): Promise<Ending> {
    const ending = await Promise.race([converse(), pi.lost])
    if (ending.kind === "succeeded") attempt.concluded()
    await (ending.kind === "succeeded" ? pi.finish() : pi.stop())
    attempt.output(observer.reply)
    return { ...ending, usage: observer.usage() }
  }

  return {
    ended: run(),
    // A failure to stop reaches `ended`.
    stop: () => void pi.stop().catch(() => {}),
    send(message) {
      inbox.push(message)
      wake()
    },
  }
}

function open(agent: PiAgent, attempt: Attempt, listener: PiListener): PiLink {
  const { launch, host } = attempt
  const sessionFile = resolve(host.results.pathOf(launch.conversation, "session.jsonl"))
  if (!agent.inProcess) return spawnPi(agent, sessionFile, attempt, listener)
  if (!host.piHost) throw new Error(`the in-process agent "${agent.name}" needs Pi or senpi as its host`)
  const { model, tools, instructions } = agent
  const withheld = Object.entries(host.env()).filter(([, value]) => value === undefined)
  const env = { ...Object.fromEntries(withheld), ...variablesOf(agent, attempt) }
  const onEvent: PiListener["event"] = (event) => listener.event(event)
  return hostPi(host.piHost, { cwd: launch.cwd, env, sessionFile, model, tools, instructions, onEvent })
}

/** An earlier launch of this conversation may have ended before Pi saved the task. */
async function hasBegun(pi: PiLink, launch: Launch): Promise<boolean> {
  return launch.conversation !== launch.taskId && (await pi.hasBegun())
}

/** Pi takes a leading slash for a command, a skill or a template. */
function prompt(pi: PiLink, text: string): Promise<string | undefined> {
  return pi.prompt(text.startsWith("/") ? ` ${text}` : text)
}
