import {
  acceptanceJobs,
  allJobs,
  allNodes,
  awaitsResume,
  type Control,
  type Effect,
  isInProcess,
  isTerminal,
  runningNodes,
  type RunState,
} from "@omo-dag/core"
import { isAboutToGoOn } from "../advance.ts"
import { refuseIfSpent } from "../budget.ts"
import { combine, type Decision, goOn, only, stop } from "../decision.ts"
import { abortOrder, repeatOrder } from "../jobs/orders.ts"
import { amend } from "./amend.ts"

/** A run that reads `running` to a new owner lost its last one. */
export function claim(run: RunState): Decision {
  const effects = [
    ...[...run.running.keys()].map((taskId): Effect => ({ type: "attach", taskId })),
    ...allNodes(run).flatMap(({ id, until }): Effect[] => (until ? [{ type: "wake", nodeId: id, until }] : [])),
    ...allJobs(run).flatMap((job) => repeatOrder(run, job)),
  ]
  return { events: run.status === "running" ? [{ type: "dag.run.paused", reason: "interrupted" }] : [], effects }
}

export function resume(
  run: RunState,
  { automatic, spec, budgetMs, budgetTokens, budgetUsd }: Control & { type: "resume" },
  at: string,
): Decision {
  if (isTerminal(run.status) || (automatic && awaitsResume(run.pauseReason, run.spec.autoDag))) return only()
  const same = spec?.fingerprint === run.spec.fingerprint ? spec : undefined
  const totals = Object.entries({ budgetMs, budgetTokens, budgetUsd }).filter(([, total]) => total !== undefined)
  const proposed = totals.length === 0 ? same : { ...(same ?? run.spec), ...Object.fromEntries(totals) }
  const retuned = proposed ? amend(run, proposed, []).events : []
  if (!automatic) refuseIfSpent(run, retuned.find((event) => "spec" in event)?.spec ?? run.spec, at)
  return run.status === "running" ? only(...retuned) : only(...retuned, goOn(run))
}

export function pause(run: RunState, now: boolean): Decision {
  if (isTerminal(run.status)) return only()
  const paused = run.pauseReason === "user" ? only() : only({ type: "dag.run.paused", reason: "user" })
  if (!now) return paused
  return combine([
    paused,
    ...runningNodes(run).map((node) => stop(node, "pause")),
    ...acceptanceJobs(run).flatMap((job) => abortOrder(job) ?? []),
  ])
}

export function leave(run: RunState, stopAttempts: boolean): Decision {
  if (stopAttempts) return pause(run, true)
  const isGoing = run.status === "running" || isAboutToGoOn(run)
  const paused = isGoing ? only({ type: "dag.run.paused", reason: "session_shutdown" }) : only()
  const inProcess = [...run.running.values()].filter(({ tasks }) => isInProcess(tasks.at(-1)!))
  return combine([paused, ...inProcess.map((node) => stop(node, "pause"))])
}
