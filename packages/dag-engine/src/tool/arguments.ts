import * as z from "zod"
import { didYouMean, messageOf, parseFields, type PlanDefinition, quote, Refusal } from "@omo-dag/core"
import { seq } from "../operations/operation.ts"
import { type Action, ACTIONS } from "./declaration.ts"
import { forgive } from "./forgive.ts"

const schema = z.strictObject({
  action: z.unknown().optional(),
  definition: z.unknown().optional(),
  run_id: z.string().trim().optional(),
  node_id: z.string().optional(),
  node_ids: z.array(z.string()).optional(),
  message: z.string().optional(),
  prompt: z.string().optional(),
  reason: z.string().optional(),
  detach: z.boolean().optional(),
  offset: seq.optional(),
})

type Fields = z.output<typeof schema>

/** The arguments of one call. Each action asks for those that it needs, and any others are ignored. */
export class Arguments {
  readonly action: Action
  readonly given: Fields

  constructor(sent: unknown) {
    const faults: string[] = []
    this.given = parseFields(schema, forgive(sent), ({ message }) => faults.push(message))
    const { action } = this.given
    if (!ACTIONS.includes(action as Action)) {
      const fault =
        typeof action === "string"
          ? `There is no action ${quote(action)}.${didYouMean(action, ACTIONS)}`
          : '"action" is missing.'
      faults.unshift(`${fault} The actions are: ${ACTIONS.join(", ")}.`)
    }
    if (faults.length > 0) refuse(faults.join(" "))
    this.action = action as Action
  }

  need<Name extends keyof Fields>(name: Name): NonNullable<Fields[Name]> {
    return this.given[name] ?? refuse(`The action ${quote(this.action)} needs ${quote(name)}.`)
  }

  get definition(): PlanDefinition {
    const definition = this.need("definition")
    // The engine would take text for the path of a file.
    if (typeof definition !== "string") return definition as PlanDefinition
    try {
      JSON.parse(definition)
    } catch (error) {
      refuse(`"definition" must be an object, and this text is not valid JSON: ${messageOf(error)}.`)
    }
    return refuse('"definition" must be an object with "key" and "nodes".')
  }

  get nodeIds(): string[] | undefined {
    const { node_id, node_ids } = this.given
    if (node_id !== undefined && node_ids) refuse('Give "node_id" or "node_ids", not both.')
    return node_id === undefined ? node_ids : [node_id]
  }

  get nodeId(): string | undefined {
    const [first, ...others] = this.nodeIds ?? []
    return others.length > 0 ? refuse(`The action ${quote(this.action)} takes one "node_id".`) : first
  }

  needNodeId(): string {
    return this.nodeId ?? this.need("node_id")
  }
}

function refuse(message: string): never {
  throw new Refusal("invalid_arguments", message)
}
