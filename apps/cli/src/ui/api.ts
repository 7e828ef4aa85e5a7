// POST /api/NAME takes the input of the engine's operation NAME, and gives its result. /api/knock only tries the guards.
import { once } from "node:events"
import { Readable } from "node:stream"
import { type Engine, Refusal } from "@omo-dag/engine"
import { type Context, Hono } from "hono"
import { stream } from "hono/streaming"
import { framesOf } from "./frames.ts"

const QUERIES = ["list", "history", "timeline", "why", "report"] as const
/** None of these starts a run, or changes a plan's commands. */
const CONTROLS = ["retry", "send", "approve", "reject", "pause", "resume", "cancel", "verify", "finalize"] as const

export function api(engine: Engine): Hono {
  const app = new Hono()
  for (const name of [...QUERIES, ...CONTROLS]) {
    app.post(`/${name}`, async (c) => c.json(await engine[name](await inputOf(c))))
  }
  for (const name of ["output", "diff"] as const) {
    app.post(`/${name}`, async (c) => send(c, await begun((await engine[name](await inputOf(c))).bytes)))
  }
  return app
    .post("/knock", (c) => c.body(null, 204))
    .post("/watch", async (c) => send(c, framesOf(await engine.watch(await inputOf(c, { signal: c.req.raw.signal })))))
    .post("/logs", async (c) => {
      const { bytes, skippedBytes = 0 } = await engine.logs(await inputOf(c, { signal: c.req.raw.signal }))
      c.header("skipped-bytes", String(skippedBytes))
      return send(c, bytes)
    })
    .onError((error, c) => c.json({ error: Refusal.from(error) }, 400))
}

/** The operation checks it. */
async function inputOf(c: Context, more: object = {}): Promise<never> {
  try {
    return { ...(await c.req.json<object>()), ...more } as never
  } catch {
    throw new Refusal("invalid_arguments", "The body of the request must be JSON.")
  }
}

/** Waits for the first chunk, so that a failure to read is a refusal and not an empty text. */
async function begun(bytes: AsyncIterable<Uint8Array>): Promise<Readable> {
  const readable = Readable.from(bytes)
  await once(readable, "readable")
  return readable
}

/** No faster than it is read, and only while it is. */
function send(c: Context, chunks: AsyncIterable<Uint8Array | string>): Response {
  c.header("content-type", "application/octet-stream")
  return stream(c, async (body) => {
    for await (const chunk of chunks) if ((await body.write(chunk)).aborted) return
  })
}
