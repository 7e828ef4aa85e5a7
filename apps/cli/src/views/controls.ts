import { type Engine, plural, type RunRow, statsOf } from "@omo-dag/engine"
import { dagCommand, stepsOn } from "@omo-dag/engine/text"
import { nextLines } from "./next-steps.ts"
import { effort, names, oneLine, paint, paragraph, shortId, standing, stdoutColumns, table } from "./text.ts"

type Reply<Name extends "cancel" | "retry" | "send" | "amend"> = Awaited<ReturnType<Engine[Name]>>
type Standing = Pick<RunRow, "runId" | "status" | "pause">

const MOST_RERUNS = 50
const PROMPT_IS_IN_RUN =
  "Put the new prompt in the plan's file too. Otherwise the next dag amend restores the old one, and runs the node again."

export function describeCancel(reply: Reply<"cancel">): string[] {
  return [
    reply.nodeIds.length > 0 ? `Cancelled ${names(reply.nodeIds)}.` : "Nothing was left to cancel.",
    ...describeStanding(reply),
  ]
}

export function describeRetry(reply: Reply<"retry">, hasNewPrompt: boolean): string[] {
  const note = hasNewPrompt
    ? paragraph(paint("yellow", "Note:"), PROMPT_IS_IN_RUN, stdoutColumns(), "  ", Infinity)
    : []
  return [`Retrying ${names(reply.nodeIds)}.`, ...note, ...describeStanding(reply)]
}

export function describeAnswer(verb: string): (reply: Standing & { nodeId?: string }) => string[] {
  return (reply) => [`${verb} ${oneLine(reply.nodeId ?? "the final tree")}.`, ...describeStanding(reply)]
}

export function describeSend(reply: Reply<"send">): string[] {
  const node = oneLine(reply.nodeId)
  const lines = {
    steer: `Sent to ${node}, which is running.`,
    revive: `Revived ${node} in its own conversation.`,
    queued: `Kept for ${node}, which gets it when it launches.`,
  }
  return [lines[reply.delivery], ...describeStanding(reply)]
}

/** `triedPlan` is the file of a dry run. */
export function describeAmendment(reply: Reply<"amend">, triedPlan: string | undefined): string[] {
  const { runId, changedNodeIds, addedNodeIds, removedNodeIds, reruns } = reply
  const changes = Object.entries({ Changed: changedNodeIds, Added: addedNodeIds, Removed: removedNodeIds }).flatMap(
    ([verb, ids]) => (ids.length > 0 ? `${verb}: ${names(ids)}` : []),
  )
  const cost = effort(statsOf(reruns))
  const rows = reruns
    .slice(0, MOST_RERUNS)
    .map(({ nodeId, runStats, ifChanged }) => [
      oneLine(nodeId) + (ifChanged ? " (if its item or its input changes)" : ""),
      effort(runStats),
    ])
  return [
    ...(changes.length > 0 ? changes : ["No node is changed."]),
    reruns.length === 0
      ? "Nothing that has run runs again."
      : `${plural(reruns.length, "node")} ${triedPlan ? "would" : "will"} run again${cost && `; ${reruns.length === 1 ? "its last attempt" : "their last attempts"} took ${cost}`}:`,
    ...table(rows, "  "),
    ...(reply.landedNodeIds.length > 0
      ? [`What ${names(reply.landedNodeIds)} landed stays on the branch: an amendment reverts no commit.`]
      : []),
    ...(triedPlan
      ? ["This was a dry run.", ...nextLines([dagCommand("amend", runId, triedPlan)])]
      : describeStanding(reply)),
  ]
}

export function describeStanding(run: Standing): string[] {
  return [`${shortId(run.runId)} is ${standing(run)}.`, ...nextLines(stepsOn(run))]
}
