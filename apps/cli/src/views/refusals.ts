import { existsSync, readdirSync } from "node:fs"
import { join, parse } from "node:path"
import { joinWords, type Refusal } from "@omo-dag/engine"
import { dagCommand, nearest, resumeCommand } from "@omo-dag/engine/text"
import type { Command } from "commander"

const PLAN_ENDINGS = [".yaml", ".yml", ".json"]

/** `words` is the command line that was refused, and `command` what the parser made of it. */
export function afterRefusal({ code, details }: Refusal, words: string[], command?: Command): string[] {
  const [verb, operands] = [command?.name() ?? "", command?.args ?? []]
  const runId = details.runId ?? operands[0] ?? "RUN"
  const onRun = (next: string, ...rest: string[]): string =>
    details.runId ? dagCommand(next, runId, ...rest) : joinWords(["dag", next, runId, ...rest])
  const plan = operands[verb === "amend" ? 1 : 0] ?? "PLAN"
  const node = details.nodeIds?.[0] ?? "NODE"
  const fresh = `${joinWords(["dag", "run", verb === "run" ? plan : "PLAN"])} --fresh`
  /** The same command, with other operands from the first on. */
  const again = (...meant: string[]): string => {
    let at = words.indexOf(verb)
    const corrected = [...words]
    for (const [index, word] of meant.entries()) corrected[(at = words.indexOf(operands[index]!, at + 1))] = word
    return joinWords(["dag", ...corrected])
  }
  switch (code) {
    case "invalid_definition": {
      if (existsSync(plan)) return [joinWords(["dag", verb === "amend" ? "validate" : verb, plan])]
      const file = planLike(plan)
      if (file) return [verb === "amend" ? again(operands[0]!, file) : again(file)]
      return [verb !== "amend" && /\.ya?ml$/.test(plan) ? joinWords(["dag", "init", plan]) : `dag ${verb} --help`]
    }
    case "run_not_found":
      if (!isPlanName(runId)) return ["dag ls"]
      return [verb === "amend" && !isPlanName(plan) ? again(plan, runId) : again(parse(runId).name), "dag ls"]
    case "definition_conflict":
      return [`${onRun("amend", plan)} --dry-run`, fresh]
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
      return [resumeCommand(runId, [details.budget!])]
    case "run_still_active":
      return [onRun("wait")]
    case "node_not_continuable":
      return [onRun("why", node), onRun("amend", "PLAN")]
    case "node_not_found":
    case "node_not_retryable":
    case "node_has_no_task":
    case "run_not_owned":
      return [onRun("status")]
    case "invalid_arguments": {
      // The help has just been printed.
      if (words.length === 0) return ["dag doctor", "dag ls"]
      const [first] = command?.registeredArguments ?? []
      const lacksRun = operands.length === 0 && first?.required && first.name() === "run"
      return [...(lacksRun ? ["dag ls"] : []), command ? `dag ${verb} --help` : "dag --help"]
    }
    default:
      return [joinWords(["dag", ...words])]
  }
}

/** The file that was probably meant by one that is not there. */
function planLike(path: string): string | undefined {
  const { dir, base, name } = parse(path)
  let files: string[]
  try {
    files = readdirSync(dir || ".").filter(isPlanName)
  } catch {
    return undefined
  }
  const stemOf = (file: string): string => parse(file).name
  const found = nearest(isPlanName(base) ? name : base, files.map(stemOf))
  return found?.isClose
    ? join(
        dir,
        files.find((file) => stemOf(file) === found.choice)!,
      )
    : undefined
}

function isPlanName(name: string): boolean {
  return PLAN_ENDINGS.includes(parse(name).ext)
}
