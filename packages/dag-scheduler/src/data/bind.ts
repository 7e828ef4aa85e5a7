import {
  currentTask,
  DEFAULT_SETTINGS,
  expand,
  isSameWork,
  itemOf,
  mapTexts,
  mayHaveTemplates,
  type NodeState,
  parseReference,
  type PlanNode,
  promptTooLong,
  quote,
  quoteAll,
  readReply,
  type Reference,
  type RunState,
  type Task,
  type Templated,
  textOfValue,
  valueAlong,
} from "@omo-dag/core"
import { type Decision, nodeError, only, transition } from "../decision.ts"
import { DataFault, wholeText } from "./outputs.ts"

const DEFAULT_MAX_ITEMS = 100
const MAX_FILLED_CHARS = 32 * 2 ** 20

/** A fan-out's children all name the same output, which is parsed once for them. */
const parsed = new WeakMap<Task, ReturnType<typeof readReply>>()

export function needsBinding({ spec }: RunState, node: NodeState): boolean {
  if (node.bound || spec.autoDag) return false
  return mayHaveTemplates(node.plan) || (node.parent !== undefined && node.plan.checks !== undefined)
}

/** Fills in a node's templates as it is about to start, and journals the result. */
export function bind(run: RunState, node: NodeState, at: string): Decision {
  return unlessFaulty(node, at, () => only({ type: "dag.node.bound", nodeId: node.id, fields: filledIn(run, node) }))
}

/** `template` is the node's own, or for an earlier child the one that its parent has now. */
function filledIn(run: RunState, node: NodeState, template = node.declared): Templated {
  let filledChars = 0
  const fill = (reference: Reference, written: string): string | undefined => {
    if (reference.nodeId === undefined && !node.parent) return undefined
    const text = textOfValue(valueOf(run, node, reference, written))
    if ((filledChars += text.length) <= MAX_FILLED_CHARS) return text
    throw new DataFault("its templates come to more than 32 MiB; read large outputs from $DAG_INPUTS")
  }
  const fields = mapTexts(template, (text) => expand(text, fill))
  const tooLong = promptTooLong(fields.prompt ?? "", run.spec.limits ?? DEFAULT_SETTINGS)
  if (tooLong) throw new DataFault(`${tooLong} Let the agent read large outputs from $DAG_INPUTS`)
  const item = itemOf(node)
  if (item !== undefined) fields.checks &&= fields.checks.map((check) => ({ ...check, item }))
  return fields
}

function isOutdated(run: RunState, child: NodeState, template: PlanNode): boolean {
  try {
    return (
      child.bound !== undefined &&
      !isSameWork({ ...template, ...filledIn(run, child, template) }, { ...template, ...child.bound })
    )
  } catch (error) {
    if (error instanceof DataFault) return true
    throw error
  }
}

/** Makes the list of a `forEach`. */
export function expandList(run: RunState, node: NodeState, at: string): Decision {
  return unlessFaulty(node, at, () => {
    const { forEach, maxItems, prompt } = node.declared
    const items = typeof forEach === "string" ? valueOf(run, node, parseReference(forEach)!, forEach, true) : forEach
    if (!Array.isArray(items)) throw new DataFault(`${forEach as string} is not a list`)
    const most = typeof forEach === "string" ? (maxItems ?? (prompt ? DEFAULT_MAX_ITEMS : Infinity)) : Infinity
    if (items.length > most) throw new DataFault(`its list has ${items.length} items, and "maxItems" allows ${most}`)
    const { max_nodes_per_run } = run.spec.limits ?? DEFAULT_SETTINGS
    if (run.counts.total + items.length > max_nodes_per_run) {
      throw new DataFault(
        `its ${items.length} items would take the run past the ${max_nodes_per_run} nodes of max_nodes_per_run`,
      )
    }
    const outdated = node.formerChildren?.flatMap((child) => (isOutdated(run, child, node.declared) ? child.id : []))
    return only({ type: "dag.node.expanded", nodeId: node.id, items, outdated })
  })
}

function valueOf(
  run: RunState,
  node: NodeState,
  { nodeId, path }: Reference,
  written: string,
  asJson = path.length > 0,
): unknown {
  try {
    const root = nodeId === undefined ? node.item : outputOf(run, currentTask(run.byId.get(nodeId)!)!, asJson)
    const value = valueAlong(root, path)
    if (value !== undefined) return value
    const depth = path.findIndex((_, at) => valueAlong(root, path.slice(0, at + 1)) === undefined)
    const holder = valueAlong(root, path.slice(0, depth))
    const fields = typeof holder === "object" && holder !== null ? Object.keys(holder) : []
    throw new DataFault(`there is no ${quote(path[depth]!)}${fields.length > 0 ? `, only ${quoteAll(fields)}` : ""}`)
  } catch (error) {
    throw error instanceof DataFault ? new DataFault(`${written} cannot be filled in: ${error.message}`) : error
  }
}

function outputOf(run: RunState, task: Task, asJson: boolean): unknown {
  if (!asJson) return wholeText(run, task)
  if (!parsed.has(task)) parsed.set(task, readReply(task.json ?? wholeText(run, task)))
  const read = parsed.get(task)!
  if ("misfit" in read) throw new DataFault(read.misfit)
  return read.value
}

function unlessFaulty(node: NodeState, at: string, decide: () => Decision): Decision {
  try {
    return decide()
  } catch (error) {
    if (!(error instanceof DataFault)) throw error
    return only(
      transition(node, "failed", { kind: "failed" }, { error: nodeError(node, "invalid_data", error.message, at) }),
    )
  }
}
