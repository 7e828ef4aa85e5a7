// POST /api/NAME takes the input of the engine's operation NAME, and gives its result.
import { type Engine, Refusal } from "@omo-dag/engine"
import { type Context, Hono } from "hono"
import { stream } from "hono/streaming"

/** None of these starts a run or changes a plan's commands. */
const ANSWERED = ["list", "retry", "send", "approve", "reject", "pause", "resume", "cancel"] as const
const STREAMED = ["output", "logs", "diff"] as const

export function api(engine: Engine): Hono {
  const app = new Hono()
  for (const name of ANSWERED) app.post(`/${name}`, async (c) => c.json(await engine[name](await inputOf(c))))
  for (const name of STREAMED) app.post(`/${name}`, async (c) => send(c, (await engine[name](await inputOf(c))).bytes))
  return app.onError((error, c) => c.json({ error: Refusal.from(error) }, 400))
}

/** The operation checks it. */
function inputOf(c: Context): Promise<never> {
  return c.req.json<never>().catch(() => Promise.reject(new Refusal("invalid_arguments", "The body must be JSON.")))
}

/** No faster than it is read, and only while it is. */
function send(c: Context, chunks: AsyncIterable<Uint8Array | string>): Response {
  c.header("content-type", "application/octet-stream")
  return stream(c, async (body) => {
    for await (const chunk of chunks) if ((await body.write(chunk)).aborted) return
  })
}
