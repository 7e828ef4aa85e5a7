/**
 * A transcript is commands, each with the lines that it must give: events, syncs, effects and answers, in order.
 *
 *   > a succeeds                  the lines that follow are all that happens
 *   > a succeeds ...              whatever happens is passed over
 *   > a succeeds ... start|stop   only the lines that match are compared
 *   > a succeeds; b fails         both reach the loop in one turn
 *
 * Checks, reviews and the kinds of operation named by `hold` wait until their node `passes`, `flunks`, `conflicts`,
 * `breaks` or `aborts`. The user can `edit` and `commit` in the shared directory, and move the result `branch`.
 * After `overlap`, all work changes the same file.
 * An agent `uses TOKENS USD` as it works. A review can add how its agent ended, as in `a aborts limited 5000`.
 */
import { expect } from "bun:test"
import {
  type Control,
  type Intervention,
  type NodeId,
  type OperationKind,
  type Outcome,
  type RunStats,
  type Spec,
  spendingOf,
  type TaskId,
} from "@omo-dag/core"
import { Rig } from "./rig.ts"

/** The plans that `amend NAME` and `resume NAME` mean. `resume MS`, `resume tokens N` and `resume usd N` set a new budget. */
type Plans = Record<string, Spec>

export async function transcript(subject: Spec | Rig, script: string, plans: Plans = {}): Promise<Rig> {
  const rig = subject instanceof Rig ? subject : new Rig(subject)
  const expected = script.trim().split(/\n\s*/)
  const actual: string[] = []
  for (const line of expected.filter((each) => each.startsWith("> "))) {
    const [commands, filter] = line.slice(2).split(" ...")
    for (const command of commands!.split("; ")) perform(rig, command, plans)
    const lines = await rig.settle()
    const isShown = (each: string): boolean =>
      filter === undefined || each.startsWith("owner stops") || (filter !== "" && new RegExp(filter.trim()).test(each))
    actual.push(line, ...lines.filter(isShown))
  }
  expect(actual.join("\n")).toBe(expected.join("\n"))
  return rig
}

function perform(rig: Rig, command: string, plans: Plans): void {
  const words = command.split(" ")
  const controlId = words.at(-1)!.startsWith("#") ? words.pop() : undefined
  const [first = "", second = "", ...rest] = words
  const control = controlOf(first, words.slice(1), plans)
  if (control) return rig.control({ ...control, controlId })
  if (first === "intervene") {
    const intervention = { action: second, nodeId: rest[0], spec: plans[rest[1]!] } as Intervention
    return rig.control({ type: "intervene", intervention, found: rig.workspace.identity })
  }
  const { workspace } = rig
  if (first === "approve") return rig.control({ type: "approve", subject: workspace.identity })
  if (first === "hold") return void workspace.held.add(second as OperationKind)
  if (first === "overlap") return void (workspace.files = ["file"])
  if (first === "edit") return void (workspace.identity = { ...workspace.identity, tree: second })
  if (first === "commit") return void (workspace.identity = { ...workspace.identity, head: "moved" })
  if (first === "branch") return void (workspace.tip = second)
  const review =
    rest[0] === "limited" || rest[0] === "spent" ? outcomeOf("review" as TaskId, rest[0], rest.slice(1)) : undefined
  if (workspace.answer(first, second, review)) return
  if (first === "crash") return rig.crash()
  if (first === "nothing") return
  if (first === "wait") return rig.wait(Number(second))
  if (first === "leave") return rig.post({ type: "leave", stopAttempts: second === "--now" })
  if (first === "reuse") return rig.post({ type: "reuse", nodeId: second as NodeId })
  if (first === "adopt" || first === "relaunch") return rig.post({ type: first, taskId: rig.taskOf(second) })
  const taskId = first.startsWith("run.") ? (first as TaskId) : rig.taskOf(first)
  if (second === "uses") return rig.post({ type: "spent", taskId, spending: spendingOf(statsOf(rest)) })
  rig.post({ type: "outcome", taskId, outcome: outcomeOf(taskId, second, rest) })
}

function controlOf(verb: string, words: string[], plans: Plans): Control | undefined {
  const [first = "", ...rest] = words
  switch (verb) {
    case "resume":
      return {
        type: "resume",
        automatic: first === "--automatic",
        spec: plans[first],
        budgetMs: Number(first) || undefined,
        budgetTokens: first === "tokens" ? Number(rest[0]) : undefined,
        budgetUsd: first === "usd" ? Number(rest[0]) : undefined,
      }
    case "pause":
      return { type: "pause", now: first === "--now" }
    case "cancel":
      return { type: "cancel", nodeId: words[0] }
    case "retry": {
      const [names = "", prompt] = words.join(" ").split("--prompt ")
      return { type: "retry", nodeIds: names.match(/\S+/g) ?? undefined, prompt }
    }
    case "send":
      return { type: "send", nodeId: first, message: rest.join(" ") }
    case "verify":
      return { type: "verify", nodeId: first }
    case "yes":
    case "no":
      return { type: "answer", nodeId: first, approved: verb === "yes" }
    case "finalize":
      return { type: "finalize" }
    case "amend":
      return { type: "amend", spec: plans[first]!, diagnostics: [] }
    default:
      return undefined
  }
}

function statsOf([tokens, usd]: string[]): RunStats {
  return { runtime_ms: 0, turns: 1, tool_calls: 0, total_tokens: Number(tokens), cost_usd: Number(usd) }
}

/** `succeeds`, `succeeds hearing ID`, `succeeds after MS`, `spent TOKENS USD`, `limited [UNTIL_MS]`, `fails`, `vanishes` or `stops`. */
function outcomeOf(taskId: TaskId, verb: string, [how, ...heard]: string[]): Outcome {
  if (verb === "spent") return { kind: "succeeded", runStats: statsOf([how!, ...heard]) }
  if (verb === "limited") {
    const limit = { message: "limit reached", resetAt: how && new Date(Number(how)).toISOString() }
    return { kind: "failed", code: "task_error", message: "limit reached", limit }
  }
  if (how === "after") return { kind: "succeeded", runStats: { runtime_ms: Number(heard[0]), turns: 0, tool_calls: 0 } }
  if (verb === "succeeds")
    return { kind: "succeeded", output: { text: taskId, bytes: taskId.length }, heard: heard.map(Number) }
  if (verb === "fails") return { kind: "failed", code: "task_error", message: "it failed" }
  if (verb === "vanishes") return { kind: "failed", code: "task_lost", message: "it is gone" }
  if (verb === "stops") return { kind: "stopped" }
  throw new Error(`"${verb}" is no command`)
}
