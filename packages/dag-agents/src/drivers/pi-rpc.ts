import { StringDecoder } from "node:string_decoder"
import { lineSplitter, messageOf, type PiAgent } from "@omo-dag/core"
import type { Child } from "../processes/child.ts"
import type { OnChunk } from "../processes/pipes.ts"
import type { Attempt } from "./driver.ts"
import type { PiEvent } from "./pi-events.ts"
import { spawnAgent } from "./spawn-agent.ts"
import { Tail } from "./text.ts"

/** The commands of Pi's docs/rpc-commands.md that we use, with the data of their responses. */
interface Commands {
  prompt: { disposition?: "started" | "queued" | "handled" }
  get_state: { isStreaming: boolean; isCompacting: boolean; pendingMessageCount: number }
  get_fork_messages: { messages: unknown[] }
}

export interface Response<Data> {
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

export interface PiRpc {
  child: Child
  stderr: Tail
  /** Never settles if Pi exits first. */
  request<Type extends keyof Commands>(type: Type, fields?: object): Promise<Response<Commands[Type]>>
}

/** Starts Pi and speaks its RPC protocol. */
export function spawnPi(agent: PiAgent, attempt: Attempt, listener: PiListener): PiRpc {
  const waiting = new Map<string, (response: Response<never>) => void>()
  let requests = 0
  const stderr = new Tail()
  const noteStderr = byLine((line) => listener.note("stderr", line))
  const child = spawnAgent(agent, attempt, {
    onStdout: byLine(receive),
    onStderr(chunk) {
      stderr.add(chunk)
      noteStderr(chunk)
    },
  })

  function write(record: object): void {
    child.stdin?.write(`${JSON.stringify(record)}\n`)
  }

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

  return {
    child,
    stderr,
    request: (type, fields) =>
      new Promise((resolve) => {
        const id = `dag-${++requests}`
        waiting.set(id, resolve)
        write({ id, type, ...fields })
      }),
  }
}

function byLine(onLine: (line: string) => void): OnChunk {
  const decoder = new StringDecoder()
  const split = lineSplitter(onLine)
  return (chunk) => split(decoder.write(chunk))
}
