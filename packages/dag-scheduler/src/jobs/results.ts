import {
  allJobs,
  type Check,
  type Evidence,
  type Fault,
  isMishap,
  isSameIdentity,
  type Job,
  joinWords,
  type Observation,
  type OperationResult,
  preview,
  quoteAll,
  type RunState,
  type TaskId,
  wordsOf,
} from "@omo-dag/core"
import { type Decision, only } from "../decision.ts"
import { noteAgent } from "../metering.ts"
import { addressOf } from "./orders.ts"

const REASON_CHARS = 300

/** A result counts only for the order that its job has in flight. What a check or a reviewer did becomes evidence. */
export function foldResult(run: RunState, orderId: TaskId, result: OperationResult, at: string): Decision {
  const job = allJobs(run).find(({ order }) => order?.id === orderId)
  if (!job) return only()
  const { operation, agent } = job.order!
  const address = { orderId, ...addressOf(job) }
  const hasSucceeded = "code" in result && !result.failure
  const news = noteAgent(run, agent, { ...result, hasSucceeded }, at)
  if (isMishap(result) || (operation.kind !== "check" && operation.kind !== "review")) {
    return only(...news, { type: "dag.workspace.ended", ...address, kind: operation.kind, result })
  }
  const observation = result as Observation
  const evidence =
    operation.kind === "check"
      ? checkEvidence(operation.check, observation, at)
      : { criterion: criterionOf(run, job), ...evidenceOf(observation, reviewFault(observation), at) }
  return only(...news, { type: "dag.evidence.added", ...address, evidence })
}

export function checkEvidence(check: Check, observation: Observation, at: string): Evidence {
  return {
    command: check.command,
    args: check.args,
    item: check.item,
    ...evidenceOf(observation, checkFault(check, observation), at),
  }
}

function evidenceOf(
  { before, code, stdout, stderr, runStats }: Observation,
  fault: Fault | undefined,
  at: string,
): Evidence {
  return { workspace: before, code, stdout, stderr, passed: !fault, at, runStats, fault }
}

function criterionOf({ spec }: RunState, { node }: Job): string {
  return (node ? node.plan.judgment : spec.plan.finalJudgment)?.criterion ?? ""
}

function checkFault(check: Check, observation: Observation): Fault | undefined {
  const name = `the check \`${preview(joinWords(wordsOf(check)), REASON_CHARS)}\``
  const { unstarted, failure, code } = observation
  if (unstarted) return { code: "check_failed", message: `${name} could not start: ${failure}`, correctable: false }
  const failed: Fault = { code: "check_failed", message: `${name} failed: ${failure}`, correctable: true }
  return meddling(name, observation) ?? (code === 0 && !failure ? undefined : failed)
}

/** Only a first line of PASS passes. A reviewer that gave no reply has said nothing about the work. */
function reviewFault(observation: Observation): Fault | undefined {
  const { failure, stdout } = observation
  const reply = stdout.trim()
  const refusal: Fault = failure
    ? { code: "judgment_failed", message: `the reviewer gave no verdict: ${failure}`, correctable: false }
    : {
        code: "judgment_failed",
        message: `the reviewer did not pass it: ${preview(reply, REASON_CHARS) || "(no reply)"}`,
        correctable: true,
      }
  const isPass = !failure && /^[*_`# ]*PASS[*_`.! \t\r]*(\n|$)/.test(reply)
  return meddling("the reviewer", observation) ?? (isPass ? undefined : refusal)
}

function meddling(who: string, { before, after, changed }: Observation): Fault | undefined {
  if (isSameIdentity(before, after)) return undefined
  const what = changed.length > 0 ? quoteAll(changed, 5) : before.index === after.index ? "HEAD" : "the index"
  const hint = changed.length > 0 ? ". If it builds these, have git ignore them" : ""
  return {
    code: "workspace_changed",
    message: `the workspace changed while ${who} ran: ${what}${hint}`,
    correctable: false,
  }
}
