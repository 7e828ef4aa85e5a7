import * as z from "zod"
import { type Control, promptTooLong, Refusal, type Replies, rowOf, type RunId } from "@omo-dag/core"
import { step } from "@omo-dag/scheduler"
import { readOutline } from "@omo-dag/store"
import { type Context, inBackground } from "../context.ts"
import { catchUp, deliver } from "../owning/deliver.ts"
import type { Standing } from "../owning/owner.ts"
import { prepare } from "../prepare.ts"
import { findRun, readRun } from "../reading/read-run.ts"
import { filled, operation, planSource, runName } from "./operation.ts"

/** A control's own reply, and how the run stood just after it. */
export type Controlled<Type extends Control["type"]> = { runId: RunId } & Replies[Type] & Standing

export const pause = operation({ runId: runName, now: z.boolean().optional() }, (context, { runId, now }) =>
  control(context, runId, { type: "pause", now }),
)

export const cancel = operation(
  { runId: runName, nodeId: z.string().optional(), reason: z.string().optional() },
  (context, { runId, ...rest }) => control(context, runId, { type: "cancel", ...rest }),
)

export const retry = operation(
  { runId: runName, nodeIds: z.array(z.string()).optional(), prompt: filled.optional() },
  (context, { runId, nodeIds, prompt }) =>
    control(context, runId, { type: "retry", nodeIds, prompt: prompt && bounded(context, prompt) }),
)

export const send = operation(
  { runId: runName, nodeId: z.string(), message: filled },
  (context, { runId, nodeId, message }) =>
    control(context, runId, { type: "send", nodeId, message: bounded(context, message) }),
)

export const amend = operation(
  { runId: runName, definition: planSource, dryRun: z.boolean().optional() },
  async (context, input): Promise<Controlled<"amend">> => {
    const runId = await findRun(context, input.runId)
    const { key, origin, agents } = await readOutline(context.folder, runId)
    // The owner has these, though this process may not.
    const functionNames = Object.values(agents).flatMap(({ driver, name }) => (driver === "function" ? name : []))
    const prepared = await prepare(context, input.definition, {
      defaultKey: key,
      cwd: origin.cwd,
      functionNames,
      onWorkers: origin.temporal !== undefined,
    })
    const amendment: Control = { type: "amend", spec: prepared.spec, diagnostics: prepared.diagnostics }
    if (!input.dryRun) return control(context, runId, amendment)
    await inBackground(context, catchUp(context, runId))
    return readRun(context, runId, (run, lease) => {
      const { status, pause: paused } = rowOf(run, lease)
      return { runId, status, pause: paused, ...(step(run, amendment, run.updatedAt).reply as Replies["amend"]) }
    })
  },
)

export async function control<Sent extends Control>(
  context: Context,
  name: string,
  sent: Sent,
): Promise<Controlled<Sent["type"]>> {
  const runId: RunId = await findRun(context, name)
  try {
    return { runId, ...(await deliver(context, runId, sent)) }
  } catch (error) {
    if (error instanceof Refusal) error.details.runId = runId
    throw error
  }
}

function bounded({ settings }: Context, text: string): string {
  const fault = promptTooLong(text, settings)
  if (fault) throw new Refusal("invalid_arguments", fault)
  return text
}
