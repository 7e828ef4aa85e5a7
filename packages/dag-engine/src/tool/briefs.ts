// What a model is told. Each text is bounded however large the run, and ends with what to do next.
import {
  type Evidence,
  isTerminal,
  joinWords,
  type NodeSnapshot,
  plural,
  preview,
  quote,
  type Refusal,
  type RefusalCode,
  type RunRow,
  type Snapshot,
} from "@omo-dag/core"
import { detail, oneLine, PAUSES, plainText, restraints, tally } from "../text.ts"

const MOST_NODES = 10
const MOST_RUNS = 20
const MOST_EVIDENCE = 5
const LINE_CHARS = 300
const STREAM_CHARS = 3000
const REFUSAL_CHARS = 4000

const NEXT_AFTER: Partial<Record<RefusalCode, string>> = {
  invalid_definition: "Nothing was changed. Fix these and call again.",
  definition_conflict: 'Use action "amend" with its run_id to keep its results, or "start" with another key.',
  run_not_found: 'Action "list" shows the runs.',
  run_not_owned: 'Action "list" shows the runs of this conversation.',
  amend_running_node: 'Use action "cancel" with that node_id first, or leave the node as it is.',
  run_still_active: 'Use action "wait", or "cancel".',
  node_not_found: 'Action "snapshot" shows the nodes.',
  node_not_retryable: 'Use action "send" to steer a running node, or "amend" to change a completed one.',
  node_has_no_task: 'Action "snapshot" shows where it stands.',
  node_not_continuable: 'Use action "retry" for a failed node, or "amend" to change the plan.',
  run_limit_exceeded: 'Use action "wait" or "cancel" on one of them first.',
}

const BUDGET_IS_THE_PERSONS = "Only the person can raise a budget. Tell them."

export function headline({ runId, name, status, pause, accepted, branch, counts }: RunRow): string {
  const standing = pause ? `paused (${PAUSES[pause.reason]})` : accepted ? "completed and accepted" : status
  return `Run ${runId} ${quote(name)}: ${standing}; ${tally(counts)}${branch ? `; branch ${clip(branch)}` : ""}.`
}

/** The headline, the first failure and the next step. */
export function outcomeBrief(snapshot: Snapshot, isWoken: boolean): string {
  const { error } = snapshot
  const where = error?.nodeId === undefined ? "in final acceptance" : `of node ${quote(error.nodeId)}`
  const failure = error ? [`First failure, ${where} (${error.code}): ${clip(error.message)}`] : []
  return [headline(snapshot), ...failure, ...restraints(snapshot), nextStep(snapshot, isWoken)].join("\n")
}

/** `outcomeBrief` with the nodes that matter most: failures, then work in flight, then the last results. */
export function runBrief(snapshot: Snapshot, isWoken: boolean): string {
  const { nodes } = snapshot
  const inState = (...states: string[]): NodeSnapshot[] => nodes.filter(({ state }) => states.includes(state))
  const done = inState("completed")
  const completed = new Set<string>(done.map(({ id }) => id))
  const ranked = [
    ...inState("failed"),
    ...inState("running", "blocked"),
    ...done.slice(-MOST_NODES),
    ...inState("cancelled", "skipped", "scheduled", "pending"),
  ]
  const lines = ranked.slice(0, MOST_NODES).map((node) => {
    const note = node.state === "completed" ? node.output : detail(node, completed)[0]
    return `- ${quote(node.id)} ${node.state}${note?.trim() ? `: ${clip(note)}` : ""}`
  })
  if (nodes.length > lines.length) lines.push(`- and ${plural(nodes.length - lines.length, "other node")}`)
  const [head, ...rest] = outcomeBrief(snapshot, isWoken).split("\n")
  return [head, ...lines, ...rest].join("\n")
}

export function listBrief(runs: RunRow[], damaged: { message: string }[]): string {
  if (runs.length + damaged.length === 0) return 'There are no runs. Action "start" begins one.'
  const lines = [...runs.map(headline), ...damaged.map(({ message }) => clip(message))]
  return [...firstOf(lines, MOST_RUNS), 'Action "snapshot" shows one run.'].join("\n")
}

/** The streams are shown for the newest failure only. */
export function evidenceBrief(evidence: Evidence[]): string {
  const failure = evidence.findLast(({ passed }) => !passed)
  const lines = evidence.slice(-MOST_EVIDENCE).map(({ command, args = [], criterion, passed, code }) => {
    const what =
      command === undefined ? `review: ${criterion}` : `check (exit ${code}): ${joinWords([command, ...args])}`
    return `- ${passed ? "passed" : "failed"} ${clip(what)}`
  })
  if (evidence.length > lines.length) lines.unshift(`- ${evidence.length - lines.length} earlier`)
  if (failure?.fault) lines.push(`The last failure: ${clip(failure.fault.message)}`)
  for (const name of ["stdout", "stderr"] as const)
    if (failure?.[name].trim()) lines.push(`Its ${name}:`, bothEnds(plainText(failure[name]).trim()))
  return lines.join("\n") || "No check or review has run."
}

export function refusalBrief({ code, message, details }: Refusal): string {
  // The engine's message for this one names a command, and that is the person's to run.
  if (code === "budget_spent") return `The run's budget is spent. ${BUDGET_IS_THE_PERSONS}`
  const cause = message.length > REFUSAL_CHARS ? `${preview(message, REFUSAL_CHARS)}…` : message
  const run = code === "definition_conflict" && `It is ${details.runId}.`
  return [plainText(cause), run, NEXT_AFTER[code]].filter(Boolean).join("\n")
}

export function firstOf(lines: string[], most: number): string[] {
  return lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more`] : lines
}

export function clip(text: string): string {
  const line = oneLine(preview(text, LINE_CHARS * 4))
  return line.length > LINE_CHARS ? `${preview(line, LINE_CHARS)}…` : line
}

function nextStep({ status, pause, error, branch, autoDag, nodes }: Snapshot, isWoken: boolean): string {
  if (autoDag) return "This is an Auto DAG request: use auto_dag_status and auto_dag_resume."
  if (pause?.reason === "budget") return BUDGET_IS_THE_PERSONS
  if (pause?.reason === "approval") {
    const asked = nodes.flatMap(({ id, prompt, blocked }) =>
      blocked?.reason === "approval" ? `Node ${quote(id)} asks: ${clip(prompt)}` : [],
    )
    return [
      ...firstOf(asked, 5),
      "Only the person can answer an approval, with dag approve or dag reject (/dag in Pi). Tell them.",
    ].join("\n")
  }
  if (pause?.reason === "user") return 'Action "resume" continues it. If the person paused it, leave that to them.'
  if (pause) return 'Action "resume" continues it.'
  if (!isTerminal(status)) {
    return isWoken
      ? "You will be told when it settles or needs you. Do not poll: do other work, or end your turn."
      : 'Nothing will tell you when it settles. Call action "wait" with detach: false until it has. It goes on if you leave.'
  }
  if (status === "cancelled") return 'Finished results are kept. Action "retry" runs the rest.'
  if (status === "completed")
    return `Action "output" with a node_id gives that node's reply.${branch ? " The branch is not merged." : ""}`
  return error?.nodeId === undefined
    ? 'Read why with action "evidence". Then "amend" in a node that fixes it, or fix it yourself and "finalize".'
    : 'Read why with action "evidence" or "output" and the node_id. Then "retry" (with a better prompt, if that was the cause), "amend", or fix it yourself and "verify".'
}

function bothEnds(text: string): string {
  if (text.length <= STREAM_CHARS) return text
  return `${preview(text, STREAM_CHARS / 3)}\n…\n${text.slice((-STREAM_CHARS * 2) / 3).replace(/^[\uDC00-\uDFFF]/, "")}`
}
