import type {
  ClientContext,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionNotification,
} from "@agentclientprotocol/sdk"
import type { AcpAgent } from "@omo-dag/core"
import type { Attempt, Ending } from "./driver.ts"
import { exitFailure, spawnAgent } from "./spawn-agent.ts"
import { byLine, Tail } from "./text.ts"

/** How long an agent may take to leave by itself. Codex and Gemini never do. */
const EXIT_GRACE_MS = 1000

export interface AcpListener {
  update(notification: SessionNotification): void
  permit(request: RequestPermissionRequest): RequestPermissionResponse
  /** A line outside the protocol. */
  note(label: string, line: string): void
}

export interface AcpLink {
  connected: Promise<ClientContext>
  readonly hasExited: boolean
  /** Resolves once the agent has gone, and all that it said has been heard. */
  lost: Promise<Ending>
  /** Lets an agent that has done its work leave by itself. */
  finish(): Promise<void>
  /** Resolves once nothing of the agent is left running. */
  stop(): Promise<void>
}

/** Starts an agent and, while it wakes, loads the SDK, which nothing else needs. */
export function spawnAcp(agent: AcpAgent, attempt: Attempt, listener: AcpListener): AcpLink {
  const stdout = new TransformStream<Uint8Array, Uint8Array>()
  const messages = stdout.writable.getWriter()
  const stderr = new Tail()
  const noteStderr = byLine((line) => listener.note("stderr", line))
  const child = spawnAgent(agent, attempt, {
    onStdout: byLine((line) => {
      if (line.startsWith("{")) messages.write(Buffer.from(`${line}\n`)).catch(() => {})
      else if (line.trim()) listener.note("stdout", line)
    }),
    onStderr(chunk) {
      stderr.add(chunk)
      noteStderr(chunk)
    },
  })
  // An agent that has stopped reading is judged by its exit.
  const stdin = new WritableStream<Uint8Array>({ write: (chunk) => void child.stdin?.write(chunk) })
  const connection = import("@agentclientprotocol/sdk").then(({ client, ndJsonStream }) =>
    client()
      .onNotification("session/update", ({ params }) => listener.update(params))
      .onRequest("session/request_permission", ({ params }) => listener.permit(params))
      .connect(ndJsonStream(stdin, stdout.readable, { maxMessageBytes: Number.MAX_SAFE_INTEGER })),
  )
  let hasExited = false

  return {
    get hasExited() {
      return hasExited
    },
    connected: connection.then(({ agent: peer }) => peer),
    lost: child.ended.then(async (exit) => {
      hasExited = true
      messages.close().catch(() => {})
      await (
        await connection
      ).closed
      const description = exit.started ? `${agent.name} ${exit.description} before it finished` : exit.description
      return exitFailure({ ...exit, description }, stderr.text)
    }),
    async finish() {
      child.stdin?.end()
      const grace = setTimeout(() => void child.stop(), EXIT_GRACE_MS)
      await child.ended.finally(() => clearTimeout(grace))
    },
    async stop() {
      await child.stop()
      await child.ended
    },
  }
}
