import { setTimeout as sleep } from "node:timers/promises"
import {
  allNodes,
  type Channel,
  type Lease,
  type NodeId,
  type RunId,
  type RunState,
  type Snapshot,
  type Spending,
  type TaskId,
} from "@omo-dag/core"
import { takesMessage } from "@omo-dag/scheduler"
import { connect, RunReader } from "@omo-dag/store"
import type { Context } from "../context.ts"
import { remainingMsOf } from "../explaining/estimate.ts"
import { type Need, needsOf } from "../explaining/needs.ts"
import { stepOf } from "../explaining/steps.ts"
import type { FromOwner, Glimpse, Owner, ToOwner } from "../owning/owner.ts"
import { markWaiting } from "./attempt-files.ts"
import { snapshotNow } from "./read-run.ts"

const LOOK_EVERY_MS = 50
const GLANCE_EVERY_MS = 200
/** A silence and a missing worker show in a snapshot, and in no event. */
const REFRESH_EVERY_MS = 2000
/** A snapshot of a huge run is slow, so a watcher rests this many times as long as it worked. */
const REST_FACTOR = 4

/** What a running node is doing now. */
export interface NodeActivity {
  nodeId: NodeId
  /** In the agent's own terms or, outside its turn, the step that is under way: "running the check …". */
  activity?: string
  lastAssistantLine?: string
  /** When its launch in flight was last active. */
  at?: string
  /** What that launch has used. It is not yet in the node's `runStats`. */
  spent?: Spending
}

export interface RunView {
  /** The same object as in the last view, if only the activities have changed. */
  snapshot: Snapshot
  needs: Need[]
  /** The nodes for which `send` would take a message. */
  listening: NodeId[]
  activities: NodeActivity[]
  /** As of `at`. Absent unless the run is running and has estimates. */
  remainingMs?: number
  at: string
}

interface Seen {
  changed?: RunView
  workMs: number
}

/** The run as it is now, and then whenever it has changed, until `signal` aborts. A slow reader gets only the latest. */
export async function* watchRun(context: Context, runId: RunId, signal?: AbortSignal): AsyncGenerator<RunView> {
  const reader = new RunReader(context.folder, runId)
  const glances = new Glances(context, runId)
  let last: { view: RunView; pid?: number; isOwned: boolean; takenMs: number; activities: string } | undefined

  function look(run: RunState, lease: Lease): Seen {
    const startMs = performance.now()
    const isCurrent =
      last?.view.snapshot.lastSeq === run.lastSeq &&
      last.isOwned === Boolean(lease) &&
      last.pid === lease?.pid &&
      (run.counts.running === 0 || startMs - last.takenMs < REFRESH_EVERY_MS)
    const activities = activitiesOf(run, lease ? glances.latest() : new Map())
    const told = JSON.stringify(activities)
    if (isCurrent && told === last!.activities) return { workMs: 0 }
    const view = { ...(isCurrent ? last!.view : viewOf(context, run, lease)), activities }
    last = {
      view,
      pid: lease?.pid,
      isOwned: Boolean(lease),
      takenMs: isCurrent ? last!.takenMs : startMs,
      activities: told,
    }
    return { changed: view, workMs: performance.now() - startMs }
  }

  try {
    while (!signal?.aborted && !context.closing.signal.aborted) {
      const seen: Seen =
        (await context.owners.get(runId)?.read((run) => look(run, { pid: process.pid }))) ??
        (await reader.read().then(({ run, holder }) => look(run, holder)))
      if (seen.changed) {
        await markWaiting(context.folder, seen.changed.snapshot)
        yield seen.changed
      }
      const owner = context.owners.get(runId)
      if (owner && !seen.changed && last!.view.snapshot.status === "running") await untilNews(context, owner, signal)
      else await sleep(Math.max(LOOK_EVERY_MS, REST_FACTOR * seen.workMs), undefined, { signal }).catch(() => {})
    }
  } finally {
    await glances.close()
  }
}

/** An owner that watches its own run is told of changes, and so can sleep while its agents work. */
function untilNews({ news }: Context, { commits }: Owner, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer)
      commits.off("commit", wake)
      news.off("activity", wake)
      signal?.removeEventListener("abort", wake)
      resolve()
    }
    const timer = setTimeout(wake, signal?.aborted ? 0 : REFRESH_EVERY_MS)
    commits.on("commit", wake)
    news.on("activity", wake)
    signal?.addEventListener("abort", wake)
  })
}

function viewOf(context: Context, run: RunState, lease: Lease): Omit<RunView, "activities"> {
  const snapshot = snapshotNow(context, run, lease)
  const at = new Date().toISOString()
  const remainingMs = snapshot.status === "running" ? remainingMsOf(run, at) : undefined
  const listening = allNodes(run).flatMap((node) => (takesMessage(run, node) ? node.id : []))
  return { snapshot, needs: needsOf(snapshot), listening, ...(remainingMs !== undefined && { remainingMs }), at }
}

function activitiesOf(run: RunState, glimpses: Map<TaskId, Glimpse>): NodeActivity[] {
  const ofAgents = [...run.running].map(([taskId, { id }]): NodeActivity => {
    const { activity: { activity, lastAssistantLine, at } = {}, spent } = glimpses.get(taskId) ?? {}
    return { nodeId: id, activity, lastAssistantLine, at, spent }
  })
  const ofJobs = [...run.jobs].flatMap(([{ id }, job]): NodeActivity | [] => {
    const activity = stepOf(run, job)
    return activity === undefined ? [] : { nodeId: id, activity }
  })
  return [...ofAgents, ...ofJobs]
}

/** Activity is never stored, so it has to be asked of the owner. One that is slow to answer holds up no view. */
class Glances {
  readonly #context: Context
  readonly #runId: RunId
  #glimpses = new Map<TaskId, Glimpse>()
  #asking?: Promise<Channel<FromOwner, ToOwner> | undefined>
  #askedMs = -Infinity

  constructor(context: Context, runId: RunId) {
    this.#context = context
    this.#runId = runId
  }

  latest(): Map<TaskId, Glimpse> {
    const own = this.#context.owners.get(this.#runId)
    if (!own && !this.#asking && performance.now() - this.#askedMs >= GLANCE_EVERY_MS) void this.#ask()
    return own?.glimpses ?? this.#glimpses
  }

  async close(): Promise<void> {
    ;(await this.#asking)?.close()
  }

  async #ask(): Promise<void> {
    this.#askedMs = performance.now()
    this.#asking = connect<FromOwner, ToOwner>(this.#context.folder.socket(this.#runId, "owner")).catch(() => undefined)
    const channel = await this.#asking
    channel?.receive(({ glimpses }) => {
      this.#glimpses = new Map(glimpses)
      channel.close()
    })
    channel?.send({ type: "glance" })
    await channel?.closed
    this.#asking = undefined
  }
}
