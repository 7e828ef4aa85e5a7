import { type Evidence, joinWords, type Snapshot } from "@omo-dag/engine"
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
export function describeAcceptance({ status, accepted, branch, error, finalEvidence = [], drift }: Snapshot): string[] {
  const lines: string[] = []
  if (error && error.nodeId === undefined) {
    const failed = finalEvidence.findLast(({ fault }) => fault && error.message.includes(fault.message))
    lines.push(`  ${mark("failed")} Not accepted: ${oneLine(error.message)}`, ...evidenceTail(failed, "      "))
  }
  if (accepted)
    lines.push(`${paint("green", "Accepted:")} every check passed on the final tree${branch ? ` of ${branch}` : ""}.`)
  else if (branch)
    lines.push(`${status === "completed" ? "The work is" : "What has landed is"} on the branch ${branch}.`)
  if (drift) {
    const what = branch ? `${branch} has ${drift.actual ? "moved" : "gone"}` : "the workspace has changed"
    lines.push(`${paint("yellow", "Drift:")} ${what} since it was last checked.`)
  }
  return lines
}
