import * as z from "zod"
import { parseReference } from "../data/template.ts"
import type { Check } from "../workspace.ts"
import { outputSchema } from "./output-schema.ts"
import {
  command,
  commandWith,
  dollars,
  duration,
  filledText,
  flag,
  listOf,
  namesTo,
  text,
  timeLimit,
  wholeNumber,
  word,
} from "./scalars.ts"

export const queueName = text.refine(
  (name) => /^\w[\w.:/-]{0,99}$/.test(name),
  'must be a name of at most 100 letters, digits, "_", "-", ".", ":" and "/"',
)

const nodeId = filledText
  .refine((id) => !/\p{Surrogate}/u.test(id), "must not contain half of a character")
  .refine(
    (id) => id !== "." && id !== ".." && !/[/\\:\0]/.test(id),
    'must not be "." or "..", nor contain "/", "\\", ":" or NUL',
  )

const checks = listOf(
  commandWith({ timeout: timeLimit.optional(), once: flag.optional() }).transform(
    ({ timeout, once, ...words }): Check => ({ ...words, timeoutMs: timeout, once: once || undefined }),
  ),
)

const MAX_GLOB_CHARS = 1000

const globs = listOf(
  filledText
    .refine((glob) => glob.length <= MAX_GLOB_CHARS, `must be ${MAX_GLOB_CHARS} characters or less`)
    // As an escape this backslash would be needless, and the glob would match nothing.
    .refine((glob) => !/\\([\p{L}\d]|\*[*.]|\*$)/u.test(glob), 'must part its folders with "/", not with a backslash')
    .refine(
      (glob) => !/^!?\/|(^|\/)\.\.(\/|$)/.test(glob),
      'must be a glob inside the project, with no ".." and no leading "/"',
    ),
)

const target = { category: text.optional(), subagent_type: text.optional(), model: word.optional() }

/** The criterion alone stands for a judgment by the built-in reviewer. */
const judgmentFields = z.strictObject({ criterion: filledText, ...target })
const judgment = z.preprocess(
  (value: string | z.input<typeof judgmentFields>) => (typeof value === "string" ? { criterion: value } : value),
  judgmentFields,
)

const A_LIST = "must be a list, or the path of one such as nodes.survey.output.modules"

const json = z.json()

/** It is copied here, since zod's own copy would lose a field named `__proto__`. */
const item = z
  .unknown()
  .refine((value) => json.safeParse(value).success, "must be a JSON value")
  .transform((value) => structuredClone(value))

const list = z.union(
  [
    z.array(item),
    z
      .string()
      .transform((path) => path.replace(/^\s*\{\{([^]*)\}\}\s*$/, "$1").trim())
      .refine((path) => parseReference(path)?.nodeId !== undefined, A_LIST),
  ],
  A_LIST,
)

/** The node fields that `defaults` may give. */
const nodeOptions = z.strictObject({
  ...target,
  load_skills: listOf(filledText).optional(),
  retries: wholeNumber(0).optional(),
  timeout: timeLimit.optional(),
  idleTimeout: timeLimit.optional(),
  estimate: duration.optional(),
  label: text.optional(),
  task_summary: text.optional(),
  description: text.optional(),
  checks: checks.optional(),
  judgment: judgment.optional(),
  attempts: wholeNumber(1).optional(),
  writes: globs.optional(),
  output: outputSchema.optional(),
  maxItems: wholeNumber(1).optional(),
  queue: queueName.optional(),
})

export const nodeSchema = z.strictObject({
  id: nodeId,
  prompt: filledText.optional(),
  run: command.optional(),
  dependsOn: listOf(text).optional(),
  ...nodeOptions.shape,
  approval: filledText.optional(),
  forEach: list.optional(),
})

const agentSchema = z.strictObject({
  driver: z.enum(["command", "pi", "acp"], 'must be "command", "pi" or "acp"').optional(),
  command: word.optional(),
  args: z.array(word, "must be a list of words").optional(),
  model: word.optional(),
  instructions: text.optional(),
  tools: listOf(word).optional(),
  permissions: z.enum(["directory", "all"], 'must be "directory" or "all"').optional(),
  env: namesTo(word, z.string().regex(/^[^=\0]+$/, "is not the name of a variable")).optional(),
  executionMode: z.enum(["process", "in-process"], 'must be "process" or "in-process"').optional(),
  concurrency: wholeNumber(1).optional(),
})

const categorySchema = z.strictObject({ agent: filledText.optional(), model: word.optional() })

/** The fields that plans and settings files share. */
export const routingShape = {
  agents: namesTo(agentSchema).optional(),
  categories: namesTo(categorySchema).optional(),
}

const defaultsSchema = nodeOptions.refine(
  ({ category, subagent_type, model }) => !category?.trim() || !(subagent_type?.trim() || model?.trim()),
  'has "category" beside "subagent_type" or "model". A category picks its own model and agent, so keep one or the other',
)

export const budgetSchema = z.strictObject({
  time: timeLimit.optional(),
  usd: dollars.optional(),
  tokens: wholeNumber(1).optional(),
})

/** A plan less its nodes, which are parsed one by one so that a fault in one hides none in the others. */
export const planFrameSchema = z.strictObject({
  $schema: text.optional(),
  key: filledText.optional(),
  name: filledText.optional(),
  goal: text.optional(),
  concurrency: wholeNumber(1).optional(),
  defaults: defaultsSchema.optional(),
  ...routingShape,
  nodes: z.array(z.unknown(), 'must be a list, in which each node begins with "- id: NAME"'),
  workspace: z.enum(["shared", "worktree"], 'must be "shared" or "worktree"').optional(),
  onFailure: z.enum(["continue", "stop"], 'must be "continue" or "stop"').optional(),
  setup: listOf(command).optional(),
  protect: globs.optional(),
  commitsAllowed: flag.optional(),
  finalChecks: checks.optional(),
  finalJudgment: judgment.optional(),
  budget: budgetSchema.optional(),
})

export type JudgmentFields = z.output<typeof judgment>
export type NodeFields = z.output<typeof nodeSchema>
export type NodeOptions = z.output<typeof nodeOptions>
export type AgentConfig = z.output<typeof agentSchema>
export type CategoryConfig = z.output<typeof categorySchema>

/** A plan as its author writes it. */
export type PlanDefinition = Omit<z.input<typeof planFrameSchema>, "nodes"> & { nodes: z.input<typeof nodeSchema>[] }
