// Whether a run's attempts stay on this machine, or go to workers.
import * as z from "zod"
import {
  DEFAULT_QUEUE,
  isInProcess,
  needsGit,
  queueName,
  quoteAll,
  Refusal,
  type Spec,
  type TemporalOrigin,
  timeLimit,
} from "@omo-dag/core"
import { Link } from "@omo-dag/temporal"
import { inspectRemote } from "@omo-dag/workspace"
import { filled } from "./operations/operation.ts"

const HEARTBEAT_TIMEOUT_MS = 15_000
const LEAST_HEARTBEAT_TIMEOUT_MS = 3000

export interface Placement {
  /** The address of a Temporal server. With it, attempts and checks run on workers. */
  temporal?: string
  /** For `workspace: worktree` on workers: the git remote through which code travels, as a name or a URL. */
  remote?: string
  /** For the nodes that name none. */
  queue?: string
  /** How long a worker may be silent before its attempts are lost. Default: `15s`. */
  heartbeatTimeout?: string
}

export const placementFields = {
  temporal: filled.optional(),
  remote: filled.optional(),
  queue: queueName.optional(),
  heartbeatTimeout: timeLimit.refine((ms) => ms >= LEAST_HEARTBEAT_TIMEOUT_MS, "must be 3s or more").optional(),
}

type Given = z.output<z.ZodObject<typeof placementFields>>

/** Tries the server and the remote, so that a run which could not go on is never made. Undefined for a local run. */
export async function place(
  cwd: string,
  { spec, base }: { spec: Spec; base?: string },
  { temporal: address, remote, queue, heartbeatTimeout }: Given,
): Promise<TemporalOrigin | undefined> {
  if (address === undefined) {
    if ((remote ?? queue ?? heartbeatTimeout) === undefined) return undefined
    throw new Refusal("invalid_arguments", "--remote, --queue and --heartbeat-timeout are for a run with --temporal.")
  }
  if (spec.plan.workspace && remote === undefined) {
    const message = `In "worktree" mode, code travels to the workers through a git remote. Name one that they can all reach, with --remote NAME_OR_URL.`
    throw new Refusal("invalid_arguments", message)
  }
  const link = await Link.open(address)
  await link.close()
  return {
    address,
    namespace: link.namespace,
    queue: queue ?? DEFAULT_QUEUE,
    heartbeatTimeoutMs: heartbeatTimeout ?? HEARTBEAT_TIMEOUT_MS,
    ...(spec.plan.workspace && { remote: await inspectRemote(cwd, remote!, base!) }),
  }
}

export function refuseUnlessPortable({ plan, agents }: Pick<Spec, "plan" | "agents">): void {
  if (!plan.workspace && needsGit(plan)) {
    const message = `A plan with checks, judgments, "writes", "protect" or "commitsAllowed" cannot run on Temporal in "shared" mode: workers share no folder, so there is no one tree to check. Use "workspace: worktree", with --remote.`
    throw new Refusal("invalid_workspace", message)
  }
  const local = new Set(Object.values(agents).flatMap((agent) => (isInProcess(agent) ? agent.name : [])))
  if (plan.workspace && local.size > 0) {
    const message = `The agents ${quoteAll([...local])} run in the owner's process, and on Temporal the worktrees are on the workers.`
    throw new Refusal("invalid_arguments", message)
  }
}
