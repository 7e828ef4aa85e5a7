import type {
  ClientContext,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionNotification,
} from "@agentclientprotocol/sdk"
import type { AcpAgent } from "@omo-dag/core"
import type { Attempt } from "./driver.ts"
import { type Peer, spawnPeer } from "./peer.ts"

/** Short, since Codex and Gemini never leave by themselves. */
const EXIT_GRACE_MS = 1000

export interface AcpListener {
  update(notification: SessionNotification): void
  permit(request: RequestPermissionRequest): RequestPermissionResponse
  /** A line outside the protocol. */
  note(label: string, line: string): void
}

export interface AcpLink extends Peer {
  connected: Promise<ClientContext>
  readonly hasExited: boolean
}

/** Starts an agent and, while it wakes, loads the SDK, which nothing else needs. */
export function spawnAcp(agent: AcpAgent, attempt: Attempt, listener: AcpListener): AcpLink {
  const stdout = new TransformStream<Uint8Array, Uint8Array>()
  const messages = stdout.writable.getWriter()
  const peer = spawnPeer(agent, attempt, {
    name: agent.name,
    exitGraceMs: EXIT_GRACE_MS,
    onStdout(line) {
      if (line.startsWith("{")) messages.write(Buffer.from(`${line}\n`)).catch(() => {})
      else if (line.trim()) listener.note("stdout", line)
    },
    onStderr: (line) => listener.note("stderr", line),
  })
  const stdin = new WritableStream<Uint8Array>({ write: (chunk) => peer.write(chunk) })
  const connection = import("@agentclientprotocol/sdk").then(({ client, ndJsonStream }) =>
    client()
      .onNotification("session/update", ({ params }) => listener.update(params))
      .onRequest("session/request_permission", ({ params }) => listener.permit(params))
      .connect(ndJsonStream(stdin, stdout.readable, { maxMessageBytes: Number.MAX_SAFE_INTEGER })),
  )
  let hasExited = false

  return {
    ...peer,
    get hasExited() {
      return hasExited
    },
    connected: connection.then((open) => open.agent),
    // All that the agent said is heard first.
    lost: peer.lost.then(async (ending) => {
      hasExited = true
      messages.close().catch(() => {})
      await connection.then(({ closed }) => closed)
      return ending
    }),
  }
}
