import { type Evidence, joinWords, type NodeSnapshot, type Snapshot } from "@omo-dag/engine"
import { fit, mark, oneLine, paint } from "./text.ts"

const TAIL_LINES = 8
const TAIL_COLUMNS = 160

export function evidenceName({ command, args = [], criterion }: Evidence): string {
  return fit(oneLine(command === undefined ? `review: ${criterion}` : joinWords([command, ...args])), 60)
}

/** The last lines that a failed check printed. A reviewer's reasons are in the failure's own message. */
export function evidenceTail(evidence: Evidence | undefined, indent: string): string[] {
  if (!evidence || evidence.passed || evidence.command === undefined) return []
  const lines = `${evidence.stdout}\n${evidence.stderr}`.split("\n").map(oneLine).filter(Boolean)
  return lines.slice(-TAIL_LINES).map((line) => indent + paint("dim", fit(line, TAIL_COLUMNS)))
}

/** What became of the run as a whole, beyond its nodes. */
export function describeAcceptance(snapshot: Snapshot): string[] {
  const { status, accepted, approved, branch, error, finalEvidence = [], drift, nodes } = snapshot
  const lines: string[] = []
  if (error && error.nodeId === undefined) {
    const failed = finalEvidence.findLast(({ fault }) => fault && error.message.includes(fault.message))
    lines.push(`  ${mark("failed")} Not accepted: ${oneLine(error.message)}`, ...evidenceTail(failed, "      "))
  }
  const judgment = approved ? ", and it was approved in place of its final judgment" : ""
  if (accepted)
    lines.push(
      `${paint("green", "Accepted:")} every check passed on the final tree${branch ? ` of ${branch}` : ""}${judgment}.`,
    )
  else if (branch && nodes.some(({ commit }) => commit)) {
    lines.push(`${status === "completed" ? "The work is" : "What has landed is"} on the branch ${branch}.`)
  }
  if (drift) {
    const what = branch ? `${branch} has ${drift.actual ? "moved" : "gone"}` : "the workspace has changed"
    lines.push(`${paint("yellow", "Drift:")} ${what} since it was last checked.`)
  }
  const repairable = nodes.find(isRepairable)
  const ref = repairable?.refs?.at(-1)
  if (ref) {
    lines.push(
      `To repair ${oneLine(repairable!.id)} by hand: \`git switch --detach ${ref}\`, commit, \`git update-ref ${ref} HEAD\`, and verify.`,
    )
  }
  return lines
}

/** Whether `verify` is a way on from a node's failure. */
export function isRepairable({ state, error, childCount }: NodeSnapshot): boolean {
  return (
    state === "failed" && !childCount && ["check_failed", "judgment_failed", "workspace_changed"].includes(error!.code)
  )
}
