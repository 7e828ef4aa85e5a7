import { writeFileSync } from "node:fs"
import { resolve } from "node:path"
import type { Launch, Message, PiAgent } from "@omo-dag/core"
import { type Attempt, type Ending, failure, type Work } from "./driver.ts"
import { PiObserver } from "./pi-events.ts"
import { type PiRpc, spawnPi } from "./pi-rpc.ts"
import { exitFailure } from "./spawn-agent.ts"

const CONTINUE = "You were interrupted. Continue the task from where you left off."

/** How long Pi may take to leave by itself once its work is done. */
const EXIT_GRACE_MS = 5000

/** Runs Pi in RPC mode until it has settled with nothing left to hear. */
export function drivePi(agent: PiAgent, attempt: Attempt): Work {
  const observer = new PiObserver(attempt)
  const inbox: Message[] = []
  let settled = false
  let wake = (): void => {}
  const pi = spawnPi({ ...agent, args: [...agent.args, ...flagsOf(agent, attempt)] }, attempt, {
    note: (label, line) => observer.note(label, line),
    event(event) {
      observer.observe(event)
      if (event.type === "agent_start") settled = false
      if (event.type === "agent_settled") settled = true
      if (event.type === "agent_settled" || event.type === "compaction_end") wake()
    },
  })

  async function converse(): Promise<Ending> {
    const refusal = await prompt(pi, await openingOf(pi, attempt.launch))
    if (refusal) return failure("start_failed", refusal)
    const steers: Message[] = []
    for (;;) {
      const changed = new Promise<void>((done) => (wake = done))
      // Pi refuses a message while it compacts; it is offered again at the next change.
      while (inbox[0] && !(await prompt(pi, inbox[0].text))) steers.push(inbox.shift()!)
      // A message that arrived as Pi settled has started another run, whose first event may still be on its way.
      const state = settled ? await pi.request("get_state") : undefined
      if (state && settled && !state.data?.isStreaming) {
        const taken = steers.slice(0, Math.max(0, steers.length - (state.data?.pendingMessageCount ?? 0)))
        const verdict = observer.verdict()
        const heard = [...attempt.launch.messages, ...taken].map(({ id }) => id)
        return verdict.kind === "succeeded" ? { ...verdict, heard } : verdict
      }
      await changed
    }
  }

  async function run(): Promise<Ending> {
    const earlyExit = pi.child.ended.then((exit) =>
      exitFailure(
        exit.started ? { ...exit, description: `Pi ${exit.description} before it finished` } : exit,
        pi.stderr.text,
      ),
    )
    const ending = await Promise.race([converse(), earlyExit])
    if (ending.kind === "succeeded") pi.child.stdin?.end()
    else await pi.child.stop()
    const grace = setTimeout(() => void pi.child.stop(), EXIT_GRACE_MS)
    await pi.child.ended.finally(() => clearTimeout(grace))
    attempt.output(observer.reply)
    return { ...ending, usage: observer.usage() }
  }

  return {
    ended: run(),
    stop: () => void pi.child.stop(),
    send(message) {
      inbox.push(message)
      wake()
    },
  }
}

function flagsOf({ model, tools, instructions }: PiAgent, { launch, host }: Attempt): string[] {
  const flags = ["--mode", "rpc", "--session", resolve(host.results.pathOf(launch.conversation, "session.jsonl"))]
  if (model) flags.push("--model", model)
  if (tools) flags.push(...(tools.length > 0 ? ["--tools", tools.join(",")] : ["--no-tools"]))
  if (instructions) {
    // The flag takes text too, but reads a file if the text happens to name one, and an argument's size is limited.
    const path = resolve(host.results.pathOf(launch.taskId, "instructions.md"))
    writeFileSync(path, instructions, { mode: 0o600 })
    flags.push("--append-system-prompt", path)
  }
  return flags
}

/** An earlier launch of this conversation may have ended before Pi saved the task. */
async function openingOf(pi: PiRpc, launch: Launch): Promise<string> {
  const messages = launch.messages.map(({ text }) => text)
  const saved = launch.conversation === launch.taskId ? undefined : await pi.request("get_fork_messages")
  if (saved?.data?.messages?.length) return messages.join("\n\n") || CONTINUE
  return [launch.prompt, ...messages].join("\n\n")
}

/** Starts a run, or steers the one under way. Returns the reason if Pi does not take the text. */
async function prompt(pi: PiRpc, text: string): Promise<string | undefined> {
  // Pi takes a leading slash for a command, a skill or a template.
  const message = text.startsWith("/") ? ` ${text}` : text
  const { success, data, error } = await pi.request("prompt", { message, streamingBehavior: "steer" })
  if (!success) return error ?? "Pi refused the prompt"
  return data?.disposition === "handled" ? "one of Pi's extensions took the prompt, so no agent saw it" : undefined
}
