import {
  type Acceptance,
  acceptanceJobs,
  agentAt,
  type Check,
  concurrencyOf,
  finalLists,
  firstUnpassed,
  type Job,
  passesFinalChecks,
  passKey,
  quote,
  roomFor,
  type RunState,
} from "@omo-dag/core"
import { type Decision, only } from "../decision.ts"
import { abortOrder, order, orderCheck, orderReview } from "./orders.ts"
import { finalReviewPrompt } from "./prompts.ts"

/** On the final tree: every node's checks again, then `finalChecks`, then the final judgment. */
export function advanceAcceptance(run: RunState, at: string): Decision | undefined {
  const { acceptance, counts, spec, tip } = run
  if (!acceptance) return undefined
  const { lead, lanes } = acceptance
  const jobs = acceptanceJobs(run)
  const busy = jobs.filter((job) => job.order)
  const abandon = only({ type: "dag.acceptance.abandoned" })
  const failed = jobs.find(({ fault }) => fault)

  if (acceptance.stale || run.cancelling) return busy.length === 0 ? abandon : busy.map(abortOrder).find(Boolean)
  if (failed) return busy.length === 0 ? refuse(run, failed, at) : busy.map(abortOrder).find(Boolean)
  if (lead.order) return undefined

  const { subject } = lead
  const next = subject
    ? nextCheck(run, acceptance)
    : order(run, lead, tip ? { kind: "locate", tip } : { kind: "identify" })
  const isPaused = run.status !== "running"
  if (next || lanes.size > 0) return isPaused ? (busy.length === 0 ? abandon : undefined) : next
  // A shared directory was edited between two checks, so the earlier ones have to run again.
  if (!passesFinalChecks(run, subject!)) return abandon

  const { finalJudgment } = spec.plan
  if (!finalJudgment || lead.reviewed)
    return only({ type: "dag.run.completed", counts: { ...counts }, accepted: { subject: subject! } })
  return isPaused || roomFor(run, agentAt(spec, finalJudgment.route)) === 0
    ? abandon
    : orderReview(run, lead, finalJudgment, finalReviewPrompt(run, finalJudgment), run.origin.base ?? "HEAD")
}

/** Each list runs in order in one place. In `worktree` mode the nodes' lists run side by side. */
function nextCheck(run: RunState, { lead: { subject }, lanes, nextLane }: Acceptance): Decision | undefined {
  const lists = finalLists(run)
  const isUnderWay = (check: Check): boolean =>
    [...lanes.values()].some(
      ({ order: other }) =>
        other?.operation.kind === "check" && passKey(other.operation.check, "") === passKey(check, ""),
    )

  for (const [lane, job] of lanes) {
    const check = job.order ? undefined : firstUnpassed(run, lists[lane]!.checks, job.subject!)
    if (check && !isUnderWay(check)) return orderCheck(run, job, check)
  }
  const width = run.tip === undefined ? 1 : concurrencyOf(run.spec)
  for (let lane = nextLane; lane < lists.length && lanes.size < width; lane++) {
    const { owner, checks } = lists[lane]!
    const check = firstUnpassed(run, checks, subject!)
    if (!check) continue
    const mustWait = isUnderWay(check) || (!owner && lanes.size > 0)
    return mustWait ? undefined : orderCheck(run, { lane, subject, worktrees: {} }, check)
  }
  return undefined
}

function refuse(run: RunState, { lane, fault }: Job, at: string): Decision {
  const owner = lane === undefined ? undefined : finalLists(run)[lane]!.owner
  const message = `on the final tree, ${fault!.message}${owner ? ` (it belongs to node ${quote(owner.id)})` : ""}`
  return only({ type: "dag.run.failed", counts: { ...run.counts }, error: { code: fault!.code, message, at } })
}
