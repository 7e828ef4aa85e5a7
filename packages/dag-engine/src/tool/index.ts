// The `workflow` tool, for any host.
import { Refusal } from "@omo-dag/core"
import type { Engine } from "../engine.ts"
import { type Answer, type Caller, HANDLERS } from "./actions.ts"
import { Arguments } from "./arguments.ts"
import { refusalBrief } from "./briefs.ts"

export type { Answer } from "./actions.ts"
export { firstOf, outcomeBrief } from "./briefs.ts"

const TARGET_FAULTS = ["both_targets", "no_target", "category_with_model"]

/** Serves one call. A refusal is an answer like any other, also when it is the engine that cannot be opened. */
export async function workflow(
  engine: () => Promise<Engine>,
  sent: unknown,
  options: Omit<Caller, "engine">,
): Promise<Answer> {
  try {
    const args = new Arguments(sent)
    return await HANDLERS[args.action]({ ...options, engine: await engine() }, args)
  } catch (error) {
    return refused(Refusal.from(error))
  }
}

function refused(refusal: Refusal): Answer {
  const { code, details } = refusal
  const message = refusalBrief(refusal)
  const errors = details.errors ?? []
  const nodes = errors
    .filter((problem) => TARGET_FAULTS.includes(problem.code))
    .flatMap((problem) => problem.nodeIds.map((id) => ({ node_id: id, code: problem.code, message: problem.message })))
  return {
    text: `Refused (${code}): ${message}`,
    details: {
      kind: "error",
      error: { code, message, nodes, errors, diagnostics: [], node_ids: details.nodeIds ?? [] },
    },
  }
}
