import type { Evidence, Identity, RequestProgress } from "@omo-dag/engine"
import type { Usage } from "../host.ts"
import { usageOf } from "../usage.ts"
import type { Check, Request, Task } from "./inputs.ts"

export type Status = "pending" | "running" | "completed" | "needs_attention"

export interface CheckEvidence extends Check {
  workspace: Identity
  code: number | null
  stdout: string
  stderr: string
  passed: boolean
  at: number
}

/** A task, or final verification. `checks` are those on the identity that was checked last. */
export interface Stage {
  status: Status
  checks: CheckEvidence[]
  failure?: string
  verifiedWorkspace?: Identity
}

export interface State {
  version: 9
  request: Request
  root: string
  baseHead: string
  status: Status
  tasks: (Stage & { request: Task; attempts: number; output?: string })[]
  final: Stage
  workspace: Identity
  usage?: Usage
  elapsedMs: number
  manualInterventions: number
  accepted: boolean
  acceptedAt?: number
  createdAt: number
  updatedAt: number
}

const STATUSES = {
  pending: "pending",
  running: "running",
  completed: "completed",
  paused: "needs_attention",
  failed: "needs_attention",
  cancelled: "needs_attention",
} as const

const PAUSES = {
  user: "the request was aborted",
  budget: "the time budget is spent",
  approval: "the request waits for an approval",
  usage_limit: "a usage limit has lasted 24 hours",
  session_shutdown: "the request was interrupted when its host shut down",
  interrupted: "the request was interrupted when its host died",
}

/** Auto DAG's own account of a run. Nothing of it is stored: it all comes from the journal. */
export function stateOf(progress: RequestProgress): State {
  const { snapshot, workspace, stoppedAt } = progress
  const { nodes, pause, error, finalEvidence = [], accepted = false } = snapshot
  const request = progress.request as Request
  const status = STATUSES[snapshot.status]
  const passes = [...nodes.flatMap(({ evidence = [] }) => evidence), ...finalEvidence].filter(({ passed }) => passed)

  /** The one stage at which the request stands shares its status. */
  function stage(checks: Check[], evidence: Evidence[], verified?: Identity, turn?: { failure?: string }): Stage {
    const shown = evidenceOf(checks, evidence, passes, verified)
    if (verified) return { status: "completed", checks: shown, verifiedWorkspace: verified }
    if (!turn || status !== "needs_attention") return { status: turn ? status : "pending", checks: shown }
    return { status, checks: shown, failure: turn.failure ?? (pause ? PAUSES[pause.reason] : "it was cancelled") }
  }

  const usage = usageOf(snapshot)
  const finalTurn = stoppedAt === undefined ? { failure: error?.message } : undefined
  return {
    version: 9,
    request,
    root: snapshot.project,
    baseHead: snapshot.base!,
    status,
    tasks: nodes.map(({ id, state, evidence = [], error: fault }, position) => {
      const { workers, output, verified } = progress.tasks[position]!
      const task = request.tasks[position]!
      const turn = id === stoppedAt ? { failure: fault?.message } : undefined
      const done = state === "completed" ? verified : undefined
      return {
        request: task,
        attempts: workers,
        ...(output && { output }),
        ...stage(task.checks, evidence, done, turn),
      }
    }),
    final: stage(request.finalChecks, finalEvidence, accepted ? workspace : undefined, finalTurn),
    workspace,
    ...(usage && { usage }),
    elapsedMs: progress.activeMs,
    manualInterventions: progress.interventions,
    accepted,
    ...(accepted && { acceptedAt: Date.parse(snapshot.completedAt!) }),
    createdAt: Date.parse(snapshot.createdAt),
    updatedAt: Date.parse(snapshot.updatedAt),
  }
}

/** A check that has passed on an identity is not run there again, so its evidence may be another stage's. */
function evidenceOf(checks: Check[], own: Evidence[], passes: Evidence[], verified?: Identity): CheckEvidence[] {
  const keyOf = (check: Partial<Check>, where?: Identity): string =>
    JSON.stringify([check.command, check.args, where?.branch, where?.head, where?.index, where?.tree])
  const last = verified ?? own.at(-1)?.workspace
  const byKey = new Map([...own, ...passes].map((evidence) => [keyOf(evidence, evidence.workspace), evidence]))
  return checks.flatMap((check) => {
    const evidence = byKey.get(keyOf(check, last))
    if (!evidence) return []
    const { workspace, code, stdout, stderr, passed, at } = evidence
    return { ...check, workspace, code, stdout, stderr, passed, at: Date.parse(at) }
  })
}
