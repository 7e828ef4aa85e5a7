// A browser allows all its windows six connections to a server, and three that follow a transcript would take them all.
// WebSockets do not count. So what never ends goes over one: /api/NAME?token=…&input=JSON stands for POST /api/NAME.
import type { IncomingMessage } from "node:http"
import type { Duplex } from "node:stream"
import { promisify } from "node:util"
import type { Hono } from "hono"
import { type WebSocket, WebSocketServer } from "ws"

/** An empty message this often tells the page that the connection holds. A script cannot see a ping. */
const BEAT_MS = 5000

export interface Sockets {
  upgrade: (request: IncomingMessage, socket: Duplex, head: Buffer) => void
  close(): void
}

/** A socket opens only for a request that the site's own guards let through. */
export function socketsOf(site: Hono): Sockets {
  const server = new WebSocketServer({
    noServer: true,
    maxPayload: 1,
    verifyClient: ({ req }, admit) =>
      void post(site, req, "/api/knock").then(
        ({ ok, status }) => admit(ok, status),
        () => admit(false, 400),
      ),
  })
  return {
    upgrade: (request, socket, head) =>
      server.handleUpgrade(request, socket, head, (client) => {
        client.on("error", () => client.terminate())
        relay(site, request, client).catch(() => client.terminate())
      }),
    close: () => server.clients.forEach((client) => client.terminate()),
  }
}

/** The first message has the response's status and headers, and the others its body. */
async function relay(site: Hono, request: IncomingMessage, client: WebSocket): Promise<void> {
  const gone = new AbortController()
  const beats = setInterval(() => client.send(Buffer.alloc(0)), BEAT_MS)
  client.on("close", () => {
    clearInterval(beats)
    gone.abort()
  })
  const response = await post(site, request, undefined, gone.signal)
  const send = promisify<string | Uint8Array>(client.send.bind(client))
  client.send(JSON.stringify({ status: response.status, headers: [...response.headers] }))
  for await (const chunk of response.body ?? []) await send(chunk as Uint8Array)
  client.close(1000)
}

async function post(site: Hono, request: IncomingMessage, path?: string, signal?: AbortSignal): Promise<Response> {
  const { pathname, search, searchParams } = new URL(request.url!, "http://localhost")
  const headers = request.headers as Record<string, string>
  return site.request((path ?? pathname) + search, { method: "POST", headers, body: searchParams.get("input"), signal })
}
