import { setTimeout as sleep } from "node:timers/promises"
import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server"
import { type Engine, formatDuration, openEngine } from "@omo-dag/engine"
import { tally } from "@omo-dag/engine/text"
import { workflow } from "@omo-dag/engine/tool"

const PROGRESS_EVERY_MS = 2000
/** A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

type McpRequest = ServerContext["mcpReq"]

/** Each call has an engine of its own, as a command has: it reads today's settings, and leaves nothing running here. */
export async function answer(
  args: Record<string, unknown>,
  request: McpRequest,
  maxWaitMs: number,
): Promise<CallToolResult> {
  const over = new AbortController()
  const timer = setTimeout(() => over.abort(), Math.min(maxWaitMs, LONGEST_TIMER_MS))
  const signal = AbortSignal.any([over.signal, request.signal])

  const isWait = args.action === "wait"
  let engine: Engine | undefined
  async function open(): Promise<Engine> {
    engine = await openEngine({ detach: true })
    // Whatever goes wrong there, the wait meets too, and reports.
    if (isWait) reportProgress(engine, String(args.run_id).trim(), request, signal).catch(() => {})
    return engine
  }

  try {
    const { text, details } = await workflow(open, args, { isWoken: false, signal })
    const ranOut = details.kind === "detached" && over.signal.aborted
    const opening = ranOut ? `One wait lasts at most ${formatDuration(maxWaitMs)}. Call "wait" again.\n` : ""
    // Text only: some clients show the model `structuredContent` in place of it, and the details are not bounded.
    return { content: [{ type: "text", text: opening + text }], isError: details.kind === "error" }
  } finally {
    clearTimeout(timer)
    over.abort()
    await engine?.close()
  }
}

/** `progress` must rise with each notification, which the count of finished nodes does not. So it counts these. */
async function reportProgress(engine: Engine, runId: string, request: McpRequest, signal: AbortSignal): Promise<void> {
  const progressToken = request._meta?.progressToken
  if (progressToken === undefined) return
  for (let progress = 1; ; progress++) {
    const { counts } = await engine.snapshot({ runId, drift: false })
    if (signal.aborted) return
    await request.notify({
      method: "notifications/progress",
      params: { progressToken, progress, message: tally(counts) },
    })
    await sleep(PROGRESS_EVERY_MS, undefined, { signal })
  }
}
