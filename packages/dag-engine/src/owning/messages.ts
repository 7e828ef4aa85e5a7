import * as z from "zod"
import { type Control, isMapping, Refusal, type RunState, valueAt } from "@omo-dag/core"

/** The sender has compiled it. To check it all again would double the cost of a large amendment. */
const isSpec = (spec: unknown): boolean => {
  const nodes = valueAt(spec, ["plan", "nodes"])
  const isNode = (node: unknown): boolean => isMapping(valueAt(node, ["route"]))
  return Array.isArray(nodes) && nodes.every(isNode) && isMapping(valueAt(spec, ["agents"]))
}

/** Made on first use, since most owners are never sent a control. */
const controlSchema = z.lazy(() => {
  const [text, flag, amount, spec] = [z.string(), z.boolean(), z.number().positive(), z.custom(isSpec)]
  const mapping = z.custom(isMapping)
  const fields: Record<Control["type"], z.ZodObject> = {
    resume: z.object({ automatic: flag, spec, budgetMs: amount, budgetTokens: amount, budgetUsd: amount }).partial(),
    pause: z.object({ now: flag.optional() }),
    cancel: z.object({ nodeId: text, reason: text }).partial(),
    retry: z.object({ nodeIds: z.array(text), prompt: text }).partial(),
    send: z.object({ nodeId: text, message: text }),
    amend: z.object({ spec, diagnostics: z.array(mapping) }),
    verify: z.object({ nodeId: text }),
    answer: z.object({ nodeId: text, approved: flag, note: text.optional() }),
    finalize: z.object({}),
    approve: z.object({ subject: z.union([text, mapping]) }),
    intervene: z.object({ intervention: z.object({ action: text }), found: mapping }),
  }
  return z.union(
    Object.entries(fields).map(([type, own]) => own.extend({ type: z.literal(type), controlId: text.optional() })),
  )
})

/** What reaches an owner's socket may come from another release. In the loop, a malformed control would stop the run. */
export function refuseUnlessControl(message: Control, { spec }: RunState): void {
  if (!controlSchema.safeParse(message).success || (message.type === "intervene" && !spec.autoDag))
    throw new Refusal("invalid_arguments", "The run's owner does not know this request. It may be of another release.")
}
