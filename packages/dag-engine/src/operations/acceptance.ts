import * as z from "zod"
import { quoteAll, Refusal } from "@omo-dag/core"
import { findRun, readRun } from "../reading/read-run.ts"
import { subjectNow } from "../reading/workspace.ts"
import { control } from "./controls.ts"
import { filled, operation, runName } from "./operation.ts"

export const verify = operation({ runId: runName, nodeId: z.string() }, (context, { runId, nodeId }) =>
  control(context, runId, { type: "verify", nodeId }),
)

export const finalize = operation({ runId: runName }, (context, { runId }) =>
  control(context, runId, { type: "finalize" }),
)

const note = filled.max(4000, "must be 4,000 characters or less").optional()

export const reject = operation({ runId: runName, nodeId: z.string(), note }, (context, { runId, ...answer }) =>
  control(context, runId, { type: "answer", approved: false, ...answer }),
)

/** A person's yes to an `approval` node or, with none named, their word in place of the final judgment. */
export const approve = operation({ runId: runName, nodeId: z.string().optional(), note }, async (context, input) => {
  const runId = await findRun(context, input.runId)
  const { asking } = await readRun(context, runId, ({ approvals }) => ({ asking: [...approvals].map(({ id }) => id) }))
  const nodeId = input.nodeId ?? (asking.length === 1 ? asking[0] : undefined)
  if (nodeId !== undefined) return control(context, runId, { type: "answer", approved: true, nodeId, note: input.note })
  if (asking.length > 0)
    throw new Refusal("invalid_arguments", `Name the approval: ${quoteAll(asking)}.`, { runId, nodeIds: asking })
  const { origin, spec } = await readRun(context, runId, (run) => ({ origin: run.origin, spec: run.spec }))
  const subject = spec.plan.finalJudgment && (await subjectNow(origin))
  return control(context, runId, { type: "approve", subject: subject ?? "" })
})
