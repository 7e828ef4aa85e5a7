// What a model is told. Each text is bounded however large the run, and ends with what to do next.
import {
  type Evidence,
  isTerminal,
  joinWords,
  type NodeSnapshot,
  plainText,
  plural,
  preview,
  quote,
  type Refusal,
  type RefusalCode,
  type RunRow,
  type Snapshot,
} from "@omo-dag/core"
import { type Need, needsOf } from "../explaining/needs.ts"
import type { Explanation } from "../explaining/why.ts"
import { causeLines, completedIds, detail, failureLine, isRepairable, PAUSES, restraints, tally } from "../text.ts"

const MOST_NODES = 10
const MOST_RUNS = 20
const MOST_NEEDS = 4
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
const YOU_ARE_WOKEN = "You will be told when it settles or needs you. Do not poll: do other work, or end your turn."
const NOTHING_WAKES_YOU = 'Nothing will tell you when it settles. Call action "wait" with detach: false until it has.'

function headline({ runId, name, status, pause, accepted, branch, counts }: RunRow): string {
  const standing = pause ? `paused (${PAUSES[pause.reason]})` : accepted ? "completed and accepted" : status
  return `Run ${runId} ${quote(name)}: ${standing}; ${tally(counts)}${branch ? `; branch ${clip(branch)}` : ""}.`
}

/** The headline, the nodes that are `listed`, whatever else holds the run up, and the next steps. */
export function outcomeBrief(snapshot: Snapshot, isWoken: boolean, listed: NodeSnapshot[] = []): string {
  const needs = needsOf(snapshot)
  const unlisted = needs.filter(({ nodeId }) => !listed.some(({ id }) => id === nodeId))
  return [
    headline(snapshot),
    ...nodeLines(snapshot, listed),
    ...needLines(snapshot, unlisted),
    ...restraints(snapshot),
    ...nextSteps(snapshot, needs, isWoken),
  ].join("\n")
}

/** `outcomeBrief` with the nodes that matter most: failures, then work in flight, then the last results. */
export function runBrief(snapshot: Snapshot, isWoken: boolean): string {
  const { nodes } = snapshot
  const inState = (...states: string[]): NodeSnapshot[] => nodes.filter(({ state }) => states.includes(state))
  const ranked = [
    ...inState("failed"),
    ...inState("running", "blocked"),
    ...inState("completed").slice(-MOST_NODES),
    ...inState("cancelled", "skipped", "scheduled", "pending"),
  ]
  return outcomeBrief(snapshot, isWoken, ranked.slice(0, MOST_NODES))
}

export function whyBrief(explanation: Explanation, snapshot: Snapshot, isWoken: boolean): string {
  const causes = causeLines({ paint: (_colour, text) => text, columns: 2 * LINE_CHARS }, explanation)
  const needs = needsOf(snapshot).filter(
    ({ nodeId }) => nodeId === undefined || explanation.causes.some((cause) => cause.nodeId === nodeId),
  )
  return [
    ...causes,
    ...nextSteps(snapshot, needs, isWoken, 'Action "evidence" has more of what a check printed.'),
  ].join("\n")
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
  return failureLine(text, LINE_CHARS)
}

function nodeLines(snapshot: Snapshot, listed: NodeSnapshot[]): string[] {
  const completed = completedIds(snapshot)
  const lines = listed.map((node) => {
    const note = node.state === "completed" ? node.output : detail(node, completed)[0]
    return `- ${quote(node.id)} ${node.state}${note?.trim() ? `: ${clip(note)}` : ""}`
  })
  const others = snapshot.nodes.length - listed.length
  return listed.length > 0 && others > 0 ? [...lines, `- and ${plural(others, "other node")}`] : lines
}

/** The run's own error comes first. A pause and a cancellation are in the headline already. */
function needLines({ error }: Snapshot, needs: Need[]): string[] {
  const where = error?.nodeId === undefined ? "in final acceptance" : `of node ${quote(error.nodeId)}`
  const first = error ? [`First failure, ${where} (${error.code}): ${clip(error.message)}`] : []
  const others = needs.flatMap(({ kind, nodeId, message }) => {
    if (kind === "drift") return `Drift: ${clip(message)}.`
    if (nodeId === undefined || nodeId === error?.nodeId || kind === "cancelled") return []
    return `Node ${quote(nodeId)} ${kind === "approval" ? "asks" : kind === "failure" ? "failed" : "waits"}: ${clip(message)}`
  })
  return firstOf([...first, ...others], MOST_NEEDS)
}

/** One step for each kind of need, in the tool's own words, and then what to expect. */
function nextSteps(
  { status, pause, branch, autoDag, nodes }: Snapshot,
  needs: Need[],
  isWoken: boolean,
  howToLearnMore = 'Action "why" with the node_id says what led to a failure.',
): string[] {
  if (autoDag) return ["This is an Auto DAG request: use auto_dag_status and auto_dag_resume."]
  const orRepair = nodes.some(isRepairable) ? ' Or fix it yourself and "verify".' : ""
  const ifTheirs = pause?.reason === "user" ? " If the person paused it, leave that to them." : ""
  const steps: Record<Need["kind"], string | undefined> = {
    failure: `${howToLearnMore} Then "retry" (with a better prompt, if that was the cause) or "amend".${orRepair}`,
    acceptance:
      'Action "evidence" shows the final checks. Then "amend" in a node that fixes it, or fix it yourself and "finalize".',
    approval: "Only the person can answer an approval, with dag approve or dag reject (/dag in Pi). Tell them.",
    cancelled: 'Finished results are kept. Action "retry" runs what was cancelled.',
    no_worker: "Only the person can start a worker, with dag worker. Tell them.",
    no_server: "The run goes on once its Temporal server answers again. Tell the person.",
    pause: pause?.reason === "budget" ? BUDGET_IS_THE_PERSONS : `Action "resume" continues it.${ifTheirs}`,
    drift: undefined,
  }
  const lines = [...new Set(needs.flatMap(({ kind }) => steps[kind] ?? []))]
  if (status === "completed")
    lines.push(`Action "output" with a node_id gives that node's reply.${branch ? " The branch is not merged." : ""}`)
  else if (!isTerminal(status) && !pause) lines.push(isWoken ? YOU_ARE_WOKEN : NOTHING_WAKES_YOU)
  return lines
}

function bothEnds(text: string): string {
  if (text.length <= STREAM_CHARS) return text
  return `${preview(text, STREAM_CHARS / 3)}\n…\n${text.slice((-STREAM_CHARS * 2) / 3).replace(/^[\uDC00-\uDFFF]/, "")}`
}
