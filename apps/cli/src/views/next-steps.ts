import { joinWords, type Refusal } from "@omo-dag/engine"
import { dagCommand, raiseBudget, type Step, widthOf } from "@omo-dag/engine/text"
import type { Command } from "commander"
import { paint, plainText, stdoutColumns, table } from "./text.ts"

/** A command is never cut or wrapped, so that it can be pasted. On a terminal with room, each says what it is for. */
export function nextLines(steps: (Step | string)[], columns = stdoutColumns()): string[] {
  const rows = steps.map((step, index) => [
    `${index === 0 ? paint("bold", "Next:") : "     "} ${showCommand(typeof step === "string" ? step : step.command)}`,
    typeof step === "string" ? "" : paint("dim", `# ${step.purpose}`),
  ])
  const explained = table(rows)
  const hasRoom = columns < Infinity && explained.every((line) => widthOf(line) <= columns)
  return hasRoom ? explained : rows.map(([command]) => command!)
}

export function showCommand(command: string): string {
  return paint("cyan", plainText(command).replaceAll(/[^\S ]/g, " "))
}

/** `words` is the command line that was refused, and `command` what the parser made of it. */
export function afterRefusal({ code, details }: Refusal, words: string[], command?: Command): string[] {
  const [verb, operands] = [command?.name() ?? "", command?.args ?? []]
  const runId = details.runId ?? operands[0] ?? "RUN"
  const onRun = (next: string, ...rest: string[]): string =>
    details.runId ? dagCommand(next, runId, ...rest) : joinWords(["dag", next, runId, ...rest])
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
    case "invalid_workspace":
      return [verb === "approve" ? onRun("finalize") : `${joinWords(["dag", "run", plan])} --dry-run`]
    case "budget_spent":
      return [raiseBudget(runId, [details.budget ?? "time"])]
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
