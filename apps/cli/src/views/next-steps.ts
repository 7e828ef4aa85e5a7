import { joinWords, type NodeSnapshot, type Refusal, type RunRow, type Snapshot } from "@omo-dag/engine"
import { spentBudgets } from "@omo-dag/engine/text"
import type { Command } from "commander"
import { isRepairable } from "./acceptance.ts"
import { oneLine, shortId } from "./text.ts"

/** A command that can be pasted into a shell. */
export function dag(verb: string, runId: string, ...words: string[]): string {
  const guarded = words.some((word) => word.startsWith("-")) ? ["--", ...words] : words
  return joinWords(["dag", verb, shortId(runId), ...guarded])
}

export function nextLines(steps: string[]): string[] {
  return steps.map((step, index) => `${index === 0 ? "Next:" : "     "} ${oneLine(step)}`)
}

export function afterRun(snapshot: Snapshot): string[] {
  const { runId, status, nodes, counts, branch, base, error, drift } = snapshot
  if (status === "completed") {
    if (branch && drift) return [dag("audit", runId)]
    if (branch) return [dag("diff", runId), joinWords(["git", "merge", branch])]
    return [base ? dag("diff", runId) : dag("output", runId, nodes.at(-1)!.id)]
  }
  const isSettled = status === "failed" || status === "cancelled"
  if (isSettled && counts.completed === counts.total) {
    return [
      dag("amend", runId, "PLAN"),
      dag("finalize", runId),
      ...(error?.code === "judgment_failed" ? [dag("approve", runId)] : []),
    ]
  }
  const failed = nodes.find(({ state, childCount }) => state === "failed" && !childCount)
  const repairs = failed ? afterFailure(snapshot, failed) : isSettled ? [dag("retry", runId)] : []
  const asking = nodes.find(({ blocked }) => blocked?.reason === "approval")
  if (asking) return [...repairs, dag("approve", runId, asking.id), dag("reject", runId, asking.id)]
  if (snapshot.pause?.reason === "budget") return [...repairs, raiseBudget(runId, spentBudgets(snapshot.budget))]
  return isSettled ? repairs : [...repairs, ...afterControl({ runId, status })]
}

function raiseBudget(runId: string, units: ReturnType<typeof spentBudgets>): string {
  const totals = { time: "DURATION", tokens: "COUNT", usd: "DOLLARS" }
  return [dag("resume", runId), ...units.map((unit) => `--budget ${unit}=${totals[unit]}`)].join(" ")
}

function afterFailure({ runId }: Snapshot, node: NodeSnapshot): string[] {
  const { id, error } = node
  if (error?.code === "invalid_data") return [dag("amend", runId, "PLAN")]
  if (error?.code === "landing_failed" || error?.code === "approval_rejected") return [dag("retry", runId)]
  return isRepairable(node)
    ? [dag("diff", runId, id), dag("retry", runId), dag("verify", runId, id)]
    : [dag("logs", runId, id), dag("retry", runId)]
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
