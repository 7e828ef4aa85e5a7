import { writeFileSync } from "node:fs"
import { resolve as resolvePath } from "node:path"
import { messageOf, type PiAgent } from "@omo-dag/core"
import { asText, type Attempt } from "./driver.ts"
import type { PiEvent } from "./pi-events.ts"
import type { PiLink } from "./pi-session.ts"
import { spawnPeer } from "./peer.ts"

const EXIT_GRACE_MS = 5000

/** The commands of Pi's docs/rpc-commands.md that we use, with the data of their responses. */
interface Commands {
  prompt: { disposition?: "started" | "queued" | "handled" }
  get_state: { isStreaming: boolean; isCompacting: boolean; pendingMessageCount: number }
  get_fork_messages: { messages: unknown[] }
}

interface Response<Data> {
  success: boolean
  data?: Data
  error?: string
}

type PiRecord =
  | PiEvent
  | ({ type: "response"; id: string } & Response<never>)
  | { type: "extension_ui_request"; id: string }

export interface PiListener {
  event(event: PiEvent): void
  /** A line outside the protocol. */
  note(label: string, line: string): void
}

/** Starts Pi and speaks its RPC protocol. */
export function spawnPi(agent: PiAgent, sessionFile: string, attempt: Attempt, listener: PiListener): PiLink {
  const waiting = new Map<string, (response: Response<never>) => void>()
  let requests = 0
  const args = [...agent.args, "--mode", "rpc", "--session", sessionFile, ...flagsOf(agent, attempt)]
  const peer = spawnPeer({ ...agent, args }, attempt, {
    name: "Pi",
    exitGraceMs: EXIT_GRACE_MS,
    onStdout: receive,
    onStderr: (line) => listener.note("stderr", line),
  })
  const write = (record: object): void => peer.write(`${JSON.stringify(record)}\n`)

  function receive(line: string): void {
    try {
      const record = JSON.parse(line) as PiRecord
      if (record.type === "response") waiting.get(record.id)?.(record)
      // Nobody is there to answer a dialog. Pi ignores the answer to a request that needs none.
      else if (record.type === "extension_ui_request")
        write({ type: "extension_ui_response", id: record.id, cancelled: true })
      else listener.event(record)
    } catch (error) {
      listener.note("stdout", error instanceof SyntaxError ? line : `${messageOf(error)}: ${line}`)
    }
  }

  /** Never settles if Pi exits first. */
  function request<Type extends keyof Commands>(type: Type, fields?: object): Promise<Response<Commands[Type]>> {
    return new Promise((resolve) => {
      const id = `dag-${++requests}`
      waiting.set(id, resolve)
      write({ id, type, ...fields })
    })
  }

  return {
    ...peer,
    async prompt(message) {
      const { success, data, error } = await request("prompt", { message, streamingBehavior: "steer" })
      if (!success) return asText(error) ?? "Pi refused the prompt"
      return data?.disposition === "handled" ? "one of Pi's extensions took the prompt, so no agent saw it" : undefined
    },
    state: async () => (await request("get_state")).data ?? {},
    hasBegun: async () => Boolean((await request("get_fork_messages")).data?.messages?.length),
  }
}

function flagsOf({ model, tools, instructions }: PiAgent, { launch, host }: Attempt): string[] {
  const flags: string[] = []
  if (model) flags.push("--model", model)
  if (tools) flags.push(...(tools.length > 0 ? ["--tools", tools.join(",")] : ["--no-tools"]))
  if (instructions) {
    // The flag takes text too, but reads a file if the text happens to name one, and an argument's size is limited.
    const path = resolvePath(host.results.pathOf(launch.taskId, "instructions.md"))
    writeFileSync(path, instructions, { mode: 0o600 })
    flags.push("--append-system-prompt", path)
  }
  return flags
}
