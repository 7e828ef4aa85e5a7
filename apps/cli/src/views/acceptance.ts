import { type Evidence, joinWords, plural, type Snapshot } from "@omo-dag/engine"
import { dagCommand, drifted, evidenceOf, failureOf, isBranchDeleted, isRepairable } from "@omo-dag/engine/text"
import { showCommand } from "./next-steps.ts"
import { fit, mark, names, oneLine, paint, paragraph, stdoutColumns } from "./text.ts"

const TAIL_COLUMNS = 160

export function evidenceName({ command, args = [], criterion }: Evidence): string {
  return fit(oneLine(command === undefined ? `review: ${criterion}` : joinWords([command, ...args])), 60)
}

/** Lines that a process printed. */
export function quoted(lines: string[], indent: string, columns = stdoutColumns()): string[] {
  return lines.map((line) => paint("dim", indent + fit(line, Math.min(TAIL_COLUMNS, columns - indent.length))))
}

/** What became of the work as a whole: where it landed, and whether it is accepted. */
export function describeAcceptance(snapshot: Snapshot, columns: number): string[] {
  const { accepted, approved, branch, error, finalEvidence, drift, nodes } = snapshot
  const lines: string[] = []
  const say = (lead: string, words: string): void => void lines.push(...paragraph(lead, oneLine(words), columns))
  const landed = nodes.filter(({ commit }) => commit).map(({ id }) => id)
  if (branch && landed.length > 0)
    say(paint("green", "Landed:"), `${plural(landed.length, "node")} on the branch ${branch}: ${names(landed, 4)}.`)
  else if (branch) say("Landed:", `nothing on the branch ${branch}.`)
  if (error && error.nodeId === undefined) {
    const failure = failureOf(error.message, evidenceOf(error.message, finalEvidence))
    say(`${mark("failed")} ${paint("red", "Not accepted:")}`, failure.headline)
    lines.push(...quoted(failure.lines, "  │ ", columns))
  }
  const judgment = approved ? ", and it was approved in place of its final judgment" : ""
  if (accepted) say(paint("green", "Accepted:"), `every check passed on the final tree${judgment}.`)
  if (isBranchDeleted(snapshot))
    say("Branch:", `${branch} has been deleted. It ended at ${(drift!.expected as string).slice(0, 12)}.`)
  else if (drift) say(paint("yellow", "Drift:"), `${drifted(snapshot)}.`)
  return lines
}

/** It holds commands, so it is not wrapped. */
export function describeRepair({ runId, nodes }: Snapshot): string[] {
  const repairable = nodes.find(isRepairable)
  const ref = repairable?.refs?.at(-1)
  if (!ref) return []
  const { id } = repairable!
  return [
    `To repair ${oneLine(id)} by hand, edit and commit after the first line:`,
    `  ${showCommand(`git switch --detach ${ref}`)}`,
    `  ${showCommand(`git update-ref ${ref} HEAD &&`)}`,
    `  ${showCommand(`git switch - && ${dagCommand("verify", runId, id)}`)}`,
  ]
}
