import * as z from "zod"
import { command, duration, filledText, listOf, namesTo, text, timeLimit, wholeNumber, word } from "./scalars.ts"

/** A field of the plan format whose feature this version lacks. It is refused, so that it is never ignored. */
const unsupported = z.never("is not supported by this version of omo-dag").optional()

const nodeId = filledText.refine(
  (id) => id !== "." && id !== ".." && !/[/\\:\0]/.test(id),
  'must not be "." or "..", nor contain "/", "\\", ":" or NUL',
)

/** The node fields that `defaults` may give. */
const nodeOptions = z.strictObject({
  category: text.optional(),
  subagent_type: text.optional(),
  model: word.optional(),
  load_skills: listOf(filledText).optional(),
  retries: wholeNumber(0).optional(),
  timeout: timeLimit.optional(),
  idleTimeout: timeLimit.optional(),
  estimate: duration.optional(),
  label: text.optional(),
  task_summary: text.optional(),
  description: text.optional(),
  checks: unsupported,
  judgment: unsupported,
  attempts: unsupported,
  writes: unsupported,
  output: unsupported,
  maxItems: unsupported,
  queue: unsupported,
})

export const nodeSchema = z.strictObject({
  id: nodeId,
  prompt: filledText.optional(),
  run: command.optional(),
  dependsOn: listOf(text).optional(),
  ...nodeOptions.shape,
  approval: unsupported,
  forEach: unsupported,
})

export const agentSchema = z.strictObject({
  driver: z.enum(["command", "pi"], 'must be "command" or "pi"; this version of omo-dag has no other').optional(),
  command: word.optional(),
  args: z.array(word, "must be a list of words").optional(),
  model: word.optional(),
  instructions: text.optional(),
  tools: listOf(word).optional(),
  env: namesTo(word, z.string().regex(/^[^=\0]+$/, "is not the name of a variable")).optional(),
  executionMode: z.literal("process", 'must be "process" in this version of omo-dag').optional(),
  concurrency: unsupported,
})

export const categorySchema = z.strictObject({ agent: filledText.optional(), model: word.optional() })

/** The fields that plans and settings files share. */
export const routingShape = {
  agents: namesTo(agentSchema).optional(),
  categories: namesTo(categorySchema).optional(),
}

const defaultsSchema = nodeOptions.refine(
  ({ category, subagent_type, model }) => !category?.trim() || !(subagent_type?.trim() || model?.trim()),
  'has "category" beside "subagent_type" or "model". A category picks its own model and agent, so keep one or the other',
)

/** A plan less its nodes, which are parsed one by one so that a fault in one hides none in the others. */
export const planFrameSchema = z.strictObject({
  key: filledText.optional(),
  name: filledText.optional(),
  goal: text.optional(),
  concurrency: wholeNumber(1).optional(),
  defaults: defaultsSchema.optional(),
  ...routingShape,
  nodes: z.array(z.unknown(), 'must be a list, in which each node begins with "- id: NAME"'),
  workspace: z.literal("shared", 'must be "shared" in this version of omo-dag').optional(),
  onFailure: z.literal("continue", 'must be "continue" in this version of omo-dag').optional(),
  setup: unsupported,
  budget: unsupported,
  protect: unsupported,
  commitsAllowed: unsupported,
  finalChecks: unsupported,
  finalJudgment: unsupported,
})

export type NodeFields = z.output<typeof nodeSchema>
export type NodeOptions = z.output<typeof nodeOptions>
export type AgentConfig = z.output<typeof agentSchema>
export type CategoryConfig = z.output<typeof categorySchema>

/** A plan as its author writes it. */
export type PlanDefinition = Omit<z.input<typeof planFrameSchema>, "nodes"> & { nodes: z.input<typeof nodeSchema>[] }
