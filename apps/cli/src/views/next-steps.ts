import { joinWords, type Refusal, type RunRow, type Snapshot } from "@omo-dag/engine"
import type { Command } from "commander"
import { oneLine, shortId } from "./text.ts"

/** A command that can be pasted into a shell. */
export function dag(verb: string, runId: string, ...words: string[]): string {
  const guarded = words.some((word) => word.startsWith("-")) ? ["--", ...words] : words
  return joinWords(["dag", verb, shortId(runId), ...guarded])
}

export function nextLines(steps: string[]): string[] {
  return steps.map((step, index) => `${index === 0 ? "Next:" : "     "} ${oneLine(step)}`)
}

export function afterRun({ runId, status, nodes }: Snapshot): string[] {
  const failed = nodes.find(({ state }) => state === "failed")
  const logs = failed ? [dag("logs", runId, failed.id)] : []
  if (status === "completed") return [dag("output", runId, nodes.at(-1)!.id)]
  if (status === "failed" || status === "cancelled") return [...logs, dag("retry", runId)]
  return [...logs, ...(failed ? [dag("retry", runId)] : []), ...afterControl({ runId, status })]
}

export function afterControl({ runId, status }: Pick<RunRow, "runId" | "status">): string[] {
  return [dag(status === "paused" ? "resume" : status === "running" ? "wait" : "status", runId)]
}

/** `words` is the command line that was refused, and `command` what the parser made of it. */
export function afterRefusal({ code, details }: Refusal, words: string[], command?: Command): string[] {
  const [verb, operands] = [command?.name() ?? "", command?.args ?? []]
  const runId = details.runId ?? operands[0] ?? "RUN"
  const onRun = (next: string, ...rest: string[]): string =>
    details.runId ? dag(next, runId, ...rest) : joinWords(["dag", next, runId, ...rest])
  const plan = operands[verb === "amend" ? 1 : 0] ?? "PLAN"
  const node = details.nodeIds?.[0] ?? "NODE"
  const fresh = `${joinWords(["dag", "run", verb === "run" ? plan : "PLAN"])} --fresh`
  switch (code) {
    case "invalid_definition":
      return [joinWords(["dag", verb === "amend" ? "validate" : verb, plan])]
    case "definition_conflict":
      return [`${onRun("amend", plan)} --dry-run`, fresh]
    case "run_not_found":
    case "run_limit_exceeded":
    case "state_vanished":
      return ["dag ls"]
    case "journal_corrupt":
    case "invalid_amendment":
      return [fresh]
    case "amend_running_node":
      return [onRun("cancel", node), onRun("wait")]
    case "run_still_active":
      return [onRun("wait")]
    case "node_not_continuable":
      return [onRun("retry", node), onRun("amend", "PLAN")]
    case "node_not_found":
    case "node_not_retryable":
    case "node_has_no_task":
    case "run_not_owned":
      return [onRun("status")]
    case "invalid_arguments":
      return [command ? `dag ${verb} --help` : "dag --help"]
    default:
      return [joinWords(["dag", ...words])]
  }
}
