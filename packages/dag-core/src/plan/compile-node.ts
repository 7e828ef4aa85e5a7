import * as z from "zod"
import type { NodeId } from "../ids.ts"
import type { Problem } from "../refusal.ts"
import { quote } from "../text.ts"
import type { PlanLimits } from "./compile.ts"
import { parseFields, valueAt } from "./fields.ts"
import type { Judgment, PlanNode, Route } from "./plan.ts"
import { type JudgmentFields, type NodeFields, type NodeOptions, nodeSchema } from "./schema.ts"

const AGENT_FIELDS = ["category", "subagent_type", "model", "load_skills"] as const

const APPROVAL_FIELDS = new Set(["id", "approval", "dependsOn", "label", "task_summary", "description", "estimate"])

/** A small plan is parsed sooner than a parser is generated. */
const NODES_BEFORE_COMPILING = 128

type Report = (code: string, message: string, field?: string) => void

/** Gives a node even for a faulty draft, so that the graph around it can still be checked. */
export function compileNode(
  draft: unknown,
  position: number,
  defaults: NodeOptions,
  limits: PlanLimits,
  problems: Problem[],
): PlanNode {
  const faults: Omit<Problem, "nodeIds">[] = []
  const report: Report = (code, message, field) => void faults.push({ code, message, path: field ? [field] : [] })
  const fields: Partial<NodeFields> =
    quickFields(draft, position) ?? parseFields(nodeSchema, draft, (fault) => faults.push(fault))
  const { prompt, run, approval, forEach, dependsOn = [] } = fields
  // An id that is no good still names its node, so that its dependents are not blamed too.
  const writtenId = fields.id ?? valueAt(draft, ["id"])
  const id = (typeof writtenId === "string" && writtenId !== "" ? writtenId : `nodes[${position}]`) as NodeId

  // What a faulty or misspelt field leaves missing is not a second fault.
  const isBlamed = (...names: string[]): boolean =>
    faults.some(
      ({ path = [], suggestion }) =>
        path.length === 0 || names.includes((path.length === 1 && suggestion) || String(path[0])),
    )

  let route: Route = { kind: "command" }
  if (approval !== undefined) {
    route = { kind: "approval" }
    for (const [field, value] of Object.entries(fields)) {
      if (APPROVAL_FIELDS.has(field) || isBlank(value)) continue
      report("invalid_field", `An approval only asks a person, so it cannot have "${field}".`, field)
    }
  } else if (prompt !== undefined && run) report("both_actions", 'It has both "prompt" and "run". Keep one.', "run")
  else if (prompt !== undefined) {
    if (!isBlamed("category", "subagent_type")) route = routeOf(fields, defaults, report) ?? route
  } else if (run) {
    for (const field of AGENT_FIELDS.filter((name) => !isBlank(fields[name]))) {
      report("invalid_field", `"${field}" is for an agent, and this node runs a command.`, field)
    }
  } else if (!isBlamed("prompt", "run", "approval")) {
    report("no_action", 'It needs a "prompt" for an agent, a command to "run", or a question for "approval".')
  }

  const tooLong = promptTooLong(prompt ?? "", limits)
  if (tooLong) report("prompt_bytes_exceeded", tooLong, "prompt")
  if (dependsOn.length > limits.max_nodes_per_run) {
    const message = `It has ${dependsOn.length} dependencies, and the setting max_nodes_per_run allows ${limits.max_nodes_per_run}.`
    report("dependency_fanout_exceeded", message, "dependsOn")
  }

  const judgment = judgmentOf(fields.judgment ?? defaults.judgment, (code, message) =>
    report(code, `"judgment": ${message}`, "judgment"),
  )

  for (const { message, path = [], ...fault } of faults) {
    problems.push({
      ...fault,
      message: `Node ${quote(id)}: ${message}`,
      nodeIds: [id],
      path: ["nodes", position, ...path],
    })
  }
  if (approval !== undefined) {
    const { label, task_summary: taskSummary, description, estimate: estimateMs } = fields
    return { id, approval, route, dependsOn: dependsOn as NodeId[], label, taskSummary, description, estimateMs }
  }
  return {
    id,
    prompt,
    run,
    forEach,
    maxItems: forEach ? (fields.maxItems ?? defaults.maxItems) : undefined,
    output: fields.output ?? defaults.output,
    route,
    dependsOn: dependsOn as NodeId[],
    label: fields.label ?? defaults.label,
    taskSummary: fields.task_summary ?? defaults.task_summary,
    description: fields.description ?? defaults.description,
    skills: run ? undefined : (fields.load_skills ?? defaults.load_skills),
    checks: unlessEmpty(fields.checks ?? defaults.checks),
    judgment,
    attempts: run ? undefined : (fields.attempts ?? defaults.attempts),
    writes: fields.writes ?? defaults.writes,
    retries: fields.retries ?? defaults.retries,
    timeoutMs: fields.timeout ?? defaults.timeout,
    idleTimeoutMs: fields.idleTimeout ?? defaults.idleTimeout,
    estimateMs: fields.estimate ?? defaults.estimate,
    queue: fields.queue ?? defaults.queue,
  }
}

let quickSchema: z.ZodType<NodeFields> | undefined

/** The fields of a sound node, by a parser that zod generates. */
function quickFields(draft: unknown, position: number): NodeFields | undefined {
  if (position < NODES_BEFORE_COMPILING) return undefined
  return (quickSchema ??= z.compile(nodeSchema)).safeParse(draft).data
}

export function judgmentOf(fields: JudgmentFields | undefined, report: Report): Judgment | undefined {
  const route = fields && routeOf(fields, { subagent_type: "reviewer" }, report)
  return route && { criterion: fields.criterion, route }
}

export function unlessEmpty<Item>(list: Item[] | undefined): Item[] | undefined {
  return list?.length ? list : undefined
}

export function promptTooLong(prompt: string, { max_prompt_bytes }: PlanLimits): string | undefined {
  const bytes = Buffer.byteLength(prompt)
  if (bytes <= max_prompt_bytes) return undefined
  return `The prompt has ${bytes} bytes, and the setting max_prompt_bytes allows ${max_prompt_bytes}.`
}

function routeOf(fields: Partial<NodeFields>, defaults: NodeOptions, report: Report): Route | undefined {
  const target = filled(fields.category) || filled(fields.subagent_type) ? fields : defaults
  const [category, agent] = [filled(target.category), filled(target.subagent_type)]
  if (category && agent) report("both_targets", 'It has both "category" and "subagent_type". Keep one.', "category")
  else if (category && filled(fields.model)) {
    report("category_with_model", 'A category picks its own model. Drop "model", or use "subagent_type".', "model")
  } else if (category) return { kind: "category", category }
  else if (agent) {
    // A default model that came with a default agent is for that agent alone.
    const defaultModel = (filled(defaults.subagent_type) ?? agent) === agent ? filled(defaults.model) : undefined
    const model = filled(fields.model) ?? defaultModel
    return model ? { kind: "agent", agent, model } : { kind: "agent", agent }
  } else
    report("no_target", 'No agent takes its prompt. Add "subagent_type: pi" or a "category", here or in "defaults".')
  return undefined
}

function filled(value: string | undefined): string | undefined {
  return value?.trim() || undefined
}

function isBlank(value: unknown): boolean {
  return typeof value === "string"
    ? !filled(value)
    : value === undefined || (Array.isArray(value) && value.length === 0)
}
