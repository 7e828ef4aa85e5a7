// What the four tools take. The host loads this at every start, so the schemas are plain JSON Schema.

export type ModelClass = "fast" | "balanced"

export interface Check {
  command: string
  args: string[]
}

/** Who does a piece of work. */
export interface Casting {
  role: string
  modelClass: ModelClass
}

export interface Judgment extends Casting {
  criterion: string
}

export interface Task extends Casting {
  id: string
  requirements: string
  deliverable: string
  dependsOn: string[]
  checks: Check[]
  judgment?: Judgment
}

export type Request = {
  id: string
  goal: string
  commitsAllowed: boolean
  budgetMs: number
  tasks: Task[]
  finalChecks: Check[]
  finalJudgment?: Judgment
}

const ACTIONS = ["retry", "replace", "verify", "finalize", "approve_final_judgment"] as const

export interface Resumption {
  id: string
  action: (typeof ACTIONS)[number]
  taskId?: string
  task?: Task
}

function object(required: Record<string, object>, optional: Record<string, object> = {}): object {
  const properties = { ...required, ...optional }
  return { type: "object", properties, required: Object.keys(required), additionalProperties: false }
}

const text = { type: "string", minLength: 1 }
const texts = { type: "array", items: { type: "string" } }
const casting = {
  role: { ...text, description: "implementer, reviewer, scout, or one of the user's Roles" },
  modelClass: { type: "string", enum: ["fast", "balanced"] },
}
const checks = {
  type: "array",
  minItems: 1,
  items: object({ command: text, args: texts }),
  description: "Run with no shell. Each must exit 0 and change no file.",
}
const judgment = object({ criterion: text, ...casting })
const task = object(
  { id: text, ...casting, requirements: text, deliverable: text, dependsOn: texts, checks },
  { judgment },
)

export const REQUEST = object(
  {
    id: text,
    goal: text,
    commitsAllowed: { type: "boolean" },
    budgetMs: { type: "integer", minimum: 1, description: "Active time for the whole request, resumes included." },
    tasks: { type: "array", minItems: 1, items: task },
    finalChecks: checks,
  },
  { finalJudgment: judgment },
)

export const ID = object({ id: text })

export const RESUMPTION = object(
  { id: text, action: { type: "string", enum: ACTIONS } },
  { taskId: { type: "string", description: "For retry and verify." }, task },
)
