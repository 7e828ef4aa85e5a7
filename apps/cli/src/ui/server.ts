import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { extname, join } from "node:path"
import { getRequestListener } from "@hono/node-server"
import { type Engine, Refusal } from "@omo-dag/engine"
import { Hono } from "hono"
import { api } from "./api.ts"
import { needsToken, onlyOwnOrigin, strictHeaders } from "./guards.ts"
import { socketsOf } from "./sockets.ts"

const LOOPBACK = "127.0.0.1"

// In the source the built page is in the repository's dist/; the bundle is flat.
const DIST = join(import.meta.dirname, extname(import.meta.filename) === ".ts" ? "../../../../dist" : ".")

/** These hold nothing of any run, and so need no token. */
const ASSETS = { "web.js": "text/javascript", "web.css": "text/css", "web.svg": "image/svg+xml" }

export interface UiServer {
  /** With the token. */
  url: string
  close(): Promise<void>
}

/** Port 0 is any free one. */
export async function serve(engine: Engine, port: number): Promise<UiServer> {
  const token = randomBytes(24).toString("hex")
  const app = site(engine, token)
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false })
  const sockets = socketsOf(app)
  const server = createServer((request, response) => void listener(request, response)).on("upgrade", sockets.upgrade)
  await once(server.listen(port, LOOPBACK), "listening").catch(({ code, message }: NodeJS.ErrnoException) => {
    const why = code === "EADDRINUSE" ? "another program has it" : message
    throw new Refusal("invalid_arguments", `Port ${port} cannot be used: ${why}. Leave out --port for a free one.`)
  })
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      const closed = once(server, "close")
      sockets.close()
      server.close().closeAllConnections()
      await closed
    },
  }
}

function site(engine: Engine, token: string): Hono {
  const app = new Hono().use(strictHeaders, onlyOwnOrigin)
  for (const [name, type] of Object.entries(ASSETS)) {
    const text = built(name)
    app.get(`/${name}`, (c) => c.body(text, 200, { "content-type": `${type}; charset=utf-8` }))
  }
  const page = built("web.html")
  return app
    .use(needsToken(token))
    .get("/", (c) => c.html(page))
    .route("/api", api(engine))
}

function built(name: string): string {
  try {
    return readFileSync(join(DIST, name), "utf8")
  } catch (error) {
    throw new Refusal("internal_error", `The page is not built: ${(error as Error).message}. Run: bun run build`)
  }
}
