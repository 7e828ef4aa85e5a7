import * as z from "zod"
import { type Engine, Refusal, type RequestProgress } from "@omo-dag/engine"
import type { HostContext, PiSdk, ToolResult } from "../host.ts"
import { usageOf } from "../usage.ts"
import { ID, REQUEST, type Request, RESUMPTION, type Resumption } from "./inputs.ts"
import { keyOf, planOf } from "./plan.ts"
import { stateOf } from "./state.ts"
import { summaryOf } from "./summary.ts"

/** One call of a tool. Each throws its refusals. */
export interface Call {
  engine: Engine
  ctx: HostContext
  sdk: PiSdk
  signal?: AbortSignal
}

export async function execute(call: Call, args: unknown): Promise<ToolResult> {
  const request = parse<Request>(REQUEST, args)
  const plan = planOf(request, call.sdk, call.ctx)
  call.signal?.throwIfAborted()
  const { runId } = await call.engine.start(plan, { autoDag: request })
  return untilStopped(call, runId)
}

export async function status({ engine }: Call, args: unknown): Promise<ToolResult> {
  return resultOf(await progressOf(engine, parse<Pick<Request, "id">>(ID, args).id))
}

export async function abort({ engine }: Call, args: unknown): Promise<ToolResult> {
  const { runId } = (await progressOf(engine, parse<Pick<Request, "id">>(ID, args).id)).snapshot
  await engine.pause({ runId, now: true })
  return resultOf(await engine.request({ runId }))
}

export async function resume(call: Call, args: unknown): Promise<ToolResult> {
  const { id, action, ...operands } = parse<Resumption>(RESUMPTION, args)
  const { taskId, task } = operands
  const needed = action === "replace" ? "task" : action === "retry" || action === "verify" ? "taskId" : undefined
  for (const name of ["task", "taskId"] as const) {
    if (Boolean(operands[name]) !== (name === needed))
      throw new Error(`The action "${action}" ${name === needed ? "needs" : "takes no"} "${name}".`)
  }

  const earlier = await progressOf(call.engine, id)
  const { runId } = earlier.snapshot
  const request = earlier.request as Request
  const autoDag = task && { ...request, tasks: request.tasks.map((each) => (each.id === task.id ? task : each)) }
  const replacement = autoDag && { definition: planOf(autoDag, call.sdk, call.ctx), autoDag }
  call.signal?.throwIfAborted()
  await call.engine.intervene({ runId, action, nodeId: task?.id ?? taskId, replacement })
  return untilStopped(call, runId, earlier)
}

/** The host adds a result's `usage` to the parent's, so it holds only what was used during this call. */
async function untilStopped({ engine, signal }: Call, runId: string, earlier?: RequestProgress): Promise<ToolResult> {
  let stopping: Promise<unknown> | undefined
  // Whatever keeps a run from pausing also ends the wait, and is reported there.
  const stop = (): void => void (stopping = engine.pause({ runId, now: true }).catch(() => {}))
  if (signal?.aborted) stop()
  signal?.addEventListener("abort", stop)
  const { error } = await engine.wait({ runId }).finally(() => signal?.removeEventListener("abort", stop))
  await stopping
  if (error) throw Refusal.fromJSON(error)
  const progress = await engine.request({ runId })
  const paid = earlier && usageOf(earlier.snapshot)
  const usage = usageOf(progress.snapshot, paid && [paid])
  return { ...resultOf(progress), ...(usage && { usage }) }
}

function resultOf(progress: RequestProgress): ToolResult {
  const { drift } = progress
  const state = stateOf(progress)
  return { content: [{ type: "text", text: summaryOf(state, progress) }], details: { state, ...(drift && { drift }) } }
}

function progressOf(engine: Engine, id: string): Promise<RequestProgress> {
  return engine.request({ runId: keyOf(id) }).catch((error: Refusal) => {
    if (error.code !== "run_not_found") throw error
    throw new Error(`This conversation has no Auto DAG request ${JSON.stringify(id)}.`)
  })
}

function parse<Input>(schema: object, args: unknown): Input {
  const { data, error } = z.fromJSONSchema(schema as z.core.JSONSchema.JSONSchema).safeParse(args)
  if (error) throw new Error(`Invalid arguments:\n${z.prettifyError(error)}`)
  return data as Input
}
