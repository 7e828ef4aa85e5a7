import * as z from "zod"
import { type Engine, Refusal, type RunStatus } from "@omo-dag/engine"
import { EVENT_CHANNEL, type RequestName } from "./names.ts"

export const MOST_RUNS = 256
const DEFAULT_RUNS = 100
/** A client knows these codes, and `history_unavailable` for every other fault. */
const CLIENT_FAULTS = ["invalid_arguments", "run_not_found", "run_not_owned"]

export type Reply = { ok: true; value: unknown } | { ok: false; error: { code: string; message: string } }

/** A limit is clamped however large it is. The engine checks the rest. */
const limitUpTo = (most: number) => z.number().transform((limit) => Math.min(limit, most))

const listParams = z.object({
  statuses: z.custom<RunStatus[]>().optional(),
  limit: limitUpTo(MOST_RUNS).default(DEFAULT_RUNS),
})
const runParams = z.object({ runId: z.string() })
const historyParams = runParams.extend({
  sinceSeq: z.number().optional(),
  throughSeq: z.number().optional(),
  limit: limitUpTo(Number.MAX_SAFE_INTEGER).optional(),
  lane: z.enum(["boundary", "activity"]).optional(),
  types: z.array(z.string()).optional(),
})

const REQUESTS: Record<RequestName, (engine: Engine, params: unknown) => Promise<unknown>> = {
  async "omo.dag.list"(engine, params) {
    const query = listParams.parse(params)
    return { runs: (await engine.list(query)).runs, limit: query.limit }
  },
  "omo.dag.snapshot": (engine, params) => engine.snapshot(runParams.parse(params)),
  "omo.dag.history": (engine, params) => history(engine, historyParams.parse(params)),
  async "omo.dag.subscribe"(engine, params) {
    const query = historyParams.parse(params)
    const snapshot = await engine.snapshot({ runId: query.runId })
    const { runId, lastSeq: highWaterSeq } = snapshot
    const throughSeq = Math.min(query.throughSeq ?? Infinity, highWaterSeq)
    const page = await history(engine, { ...query, runId, throughSeq })
    return { schemaVersion: 1, eventName: EVENT_CHANNEL, snapshot, highWaterSeq, page }
  },
}

/** It never rejects. */
export async function answer(engine: () => Promise<Engine>, name: RequestName, params: unknown): Promise<Reply> {
  try {
    return { ok: true, value: await REQUESTS[name](await engine(), params ?? {}) }
  } catch (error) {
    const { code, message } =
      error instanceof z.ZodError ? { code: "invalid_arguments", message: z.prettifyError(error) } : Refusal.from(error)
    return { ok: false, error: { code: CLIENT_FAULTS.includes(code) ? code : "history_unavailable", message } }
  }
}

/** Activity is never stored, so its lane has no history. */
function history(engine: Engine, { lane, ...query }: z.output<typeof historyParams>): ReturnType<Engine["history"]> {
  return engine.history(lane === "activity" ? { ...query, types: [] } : query)
}
