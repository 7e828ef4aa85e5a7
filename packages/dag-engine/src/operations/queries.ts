import { statSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import * as z from "zod"
import { finishedTask, plural, quote, Refusal, RUN_STATUSES, type RunId, type RunState, type Task } from "@omo-dag/core"
import { nodeNamed } from "@omo-dag/scheduler"
import { RunReader } from "@omo-dag/store"
import { keeperWatch, outputBytes, transcriptBytes, transcriptPath } from "../reading/attempt-files.ts"
import * as events from "../reading/events.ts"
import { awaitResult, findRun, readList, readRun, readSnapshot } from "../reading/read-run.ts"
import { count, operation, runName, seq } from "./operation.ts"

const LAUNCH_POLL_MS = 100

/** `drift: false` spares the look at the workspace, which runs git. */
export const snapshot = operation(
  { runId: runName, drift: z.boolean().optional() },
  async (context, { runId, drift }) => readSnapshot(context, await findRun(context, runId), drift),
)

/** Never owns a run or launches anything. */
export const wait = operation({ runId: runName }, async (context, { runId }) =>
  awaitResult(context, await findRun(context, runId)),
)

export const list = operation({ statuses: z.array(z.enum(RUN_STATUSES)).optional(), limit: count.optional() }, readList)

export const history = operation(
  {
    runId: runName,
    sinceSeq: seq.optional(),
    throughSeq: seq.optional(),
    limit: count.optional(),
    types: z.array(z.string()).optional(),
  },
  async (context, { runId, sinceSeq = 0, throughSeq = Infinity, limit, types }) => {
    const { history_default_limit, history_max_limit } = context.settings
    const stored = await events.storedEvents(context, await findRun(context, runId), sinceSeq)
    const wanted = stored.events.filter((event) => event.seq <= throughSeq && (types?.includes(event.type) ?? true))
    const page = wanted.slice(0, Math.min(limit ?? history_default_limit, history_max_limit))
    return {
      events: page,
      nextSinceSeq: page.at(-1)?.seq ?? sinceSeq,
      headSeq: stored.headSeq,
      hasMore: page.length < wanted.length,
    }
  },
)

/** Every event after `sinceSeq`, in one list. */
export const journal = operation(
  { runId: runName, sinceSeq: seq.optional() },
  async (context, { runId, sinceSeq = 0 }) => events.storedEvents(context, await findRun(context, runId), sinceSeq),
)

/** The events after `sinceSeq`, as they come, for as long as the run has an owner. */
export const subscribe = operation(
  {
    runId: runName,
    sinceSeq: seq.optional(),
    ring: z.number().min(1).or(z.literal(Infinity)).optional(),
    signal: z.instanceof(AbortSignal).optional(),
  },
  async (context, { runId, sinceSeq = 0, ring = context.settings.subscriber_ring, signal }) =>
    events.subscribe(context, await findRun(context, runId), sinceSeq, ring, signal),
)

/** A node's result, byte for byte. */
export const output = operation({ runId: runName, nodeId: z.string() }, async (context, input) => {
  const runId = await findRun(context, input.runId)
  const task = await readRun(context, runId, (run) => {
    const node = nodeNamed(run, input.nodeId)
    return finishedTask(node) ?? refuseNoTask(runId, input.nodeId, `has no output: it is ${node.state}`)
  })
  return { runId, nodeId: input.nodeId, taskId: task.taskId, bytes: outputBytes(context.folder, runId, task) }
})

/** The transcript of one launch of a node: by default, its newest. With `tailBytes`, it begins that far from its end. */
export const logs = operation(
  {
    runId: runName,
    nodeId: z.string(),
    attempt: count.optional(),
    follow: z.boolean().optional(),
    tailBytes: count.optional(),
    signal: z.instanceof(AbortSignal).optional(),
  },
  async (context, { nodeId, attempt, follow, signal, tailBytes = Infinity, ...input }) => {
    const { folder, closing } = context
    const isFollowing = (): boolean => Boolean(follow) && !signal?.aborted && !closing.signal.aborted
    const runId = await findRun(context, input.runId)
    const reader = new RunReader(folder, runId)
    const launchIn = (run: RunState): Task | undefined => nodeNamed(run, nodeId).tasks.at((attempt ?? 0) - 1)
    let { run, holder } = await reader.read()
    const isToCome = (): boolean => ["pending", "scheduled", "blocked"].includes(nodeNamed(run, nodeId).state)
    while (isFollowing() && holder && !launchIn(run) && isToCome()) {
      await sleep(LAUNCH_POLL_MS)
      ;({ run, holder } = await reader.read())
    }
    const launches = nodeNamed(run, nodeId).tasks.length
    const task =
      launchIn(run) ??
      refuseNoTask(runId, nodeId, launches ? `has had only ${plural(launches, "attempt")}` : "has not started")
    const kept = keeperWatch(folder, runId)
    const isLive = async (): Promise<boolean> => {
      if (!isFollowing()) return false
      const now = await reader.read()
      return now.run.running.has(task.taskId) && (now.holder !== undefined || (await kept()).has(task.taskId))
    }
    const size = statSync(transcriptPath(folder, runId, task.taskId), { throwIfNoEntry: false })?.size ?? 0
    const skippedBytes = Math.max(0, size - tailBytes)
    const bytes = transcriptBytes(folder, runId, task, isLive, skippedBytes)
    return { runId, nodeId, taskId: task.taskId, ...(skippedBytes > 0 && { skippedBytes }), bytes }
  },
)

function refuseNoTask(runId: RunId, nodeId: string, why: string): never {
  throw new Refusal("node_has_no_task", `Node ${quote(nodeId)} ${why}.`, { runId, nodeIds: [nodeId] })
}
