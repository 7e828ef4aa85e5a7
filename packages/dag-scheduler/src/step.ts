import type { Control, Input, RunState } from "@omo-dag/core"
import { advance } from "./advance.ts"
import { adopt, due, foldOutcome, relaunch, reuse } from "./attempts.ts"
import { amend } from "./controls/amend.ts"
import { answer } from "./controls/answer.ts"
import { cancel } from "./controls/cancel.ts"
import { intervene } from "./controls/intervene.ts"
import { claim, leave, pause, resume } from "./controls/pause.ts"
import { retry } from "./controls/retry.ts"
import { send } from "./controls/send.ts"
import { approve, finalize, verify } from "./controls/verify.ts"
import { type Decision, only } from "./decision.ts"
import { foldResult } from "./jobs/results.ts"
import { foldSpending } from "./metering.ts"

/**
 * Decides what one input means for a run at the time `at`. It reads no clock, does no I/O and changes nothing, so a
 * control can be tried out by calling it. A control that cannot be applied throws a `Refusal`.
 */
export function step(run: RunState, input: Input, at: string): Decision {
  switch (input.type) {
    case "advance":
      return advance(run, input.slots, at)
    case "performed":
      return foldResult(run, input.orderId, input.result, at)
    case "outcome":
      return foldOutcome(run, input.taskId, input.outcome, at)
    case "spent":
      return foldSpending(run, input.taskId, input.spending)
    case "due":
      return due(run, input.nodeId, input.until)
    case "claim":
      return claim(run)
    case "leave":
      return leave(run, input.stopAttempts)
    case "adopt":
      return adopt(run, input.taskId)
    case "relaunch":
      return relaunch(run, input.taskId, at)
    case "reuse":
      return reuse(run, input.nodeId)
    default:
      return onceById(run, input, at)
  }
}

function onceById(run: RunState, control: Control, at: string): Decision {
  const { controlId } = control
  const earlier = controlId === undefined ? undefined : run.receipts.get(controlId)
  if (earlier) return { ...only(), reply: earlier }
  const { events, effects, reply = {} } = decide(run, control, at)
  if (controlId === undefined || !events[0]) return { events, effects, reply }
  return { events: events.with(0, { ...events[0], receipt: { controlId, reply } }), effects, reply }
}

function decide(run: RunState, control: Control, at: string): Decision {
  switch (control.type) {
    case "resume":
      return resume(run, control, at)
    case "pause":
      return pause(run, control.now ?? false)
    case "cancel":
      return cancel(run, control.nodeId, control.reason, at)
    case "retry":
      return retry(run, control.nodeIds, control.prompt)
    case "send":
      return send(run, control.nodeId, control.message)
    case "amend":
      return amend(run, control.spec, control.diagnostics)
    case "verify":
      return verify(run, control.nodeId)
    case "answer":
      return answer(run, control.nodeId, control.approved, control.note, at)
    case "finalize":
      return finalize(run)
    case "approve":
      return approve(run, control.subject)
    case "intervene":
      return intervene(run, control.intervention, control.found, at)
  }
}
