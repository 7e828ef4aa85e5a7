import { randomUUID } from "node:crypto"
import type { Link, Service } from "./link.ts"
import { loadSdk } from "./sdk.ts"

type StartRequest = Parameters<Service["startActivityExecution"]>[0]

const STATES: Record<number, Sighting["state"]> = { 1: "open", 4: "cancelled", 5: "terminated" }
const ID_REUSE = { allow: 1, reject: 3 }

/** The server ends a poll a second before its deadline, and refuses one of less than two. */
const TAKE_TIMEOUT_MS = 4000
/** An activity has to have a limit. An attempt's own timeouts are kept by its worker, from when it starts. */
const FOR_EVER_MS = 10 * 365 * 86_400_000

/** Nothing polls this queue. Its activities time out at once, and keep their input for the namespace's retention. */
const RECORDS = "omo-dag-records"

export interface Activity {
  type: string
  queue: string
  input?: unknown
  heartbeatTimeoutMs?: number
  /** How long it may wait for a worker. Default: for ever. */
  waitMs?: number
  /** It goes ahead of the others on its queue. */
  isUrgent?: boolean
  /** Its id may be used again once it has closed. */
  isReusable?: boolean
}

/** An activity as it was seen once. */
export interface Sighting<Details = unknown, Result = unknown> {
  type: string
  state: "open" | "cancelled" | "terminated" | "closed"
  worker?: string
  /** What its last heartbeat said, and when by the server's clock. */
  details?: Details
  beatAtMs: number
  result?: Result
  /** What a worker that could not take it said. */
  failure?: string
  /** Lets the next look wait for a change. */
  cursor: { runId: string; longPollToken: Uint8Array }
}

/** A worker's right to report on one activity. */
export type Token = Uint8Array

/** The standalone activities of one namespace. None is ever retried, and an id names one for good. */
export class Server {
  readonly link: Link
  readonly #converter = loadSdk("client").defaultPayloadConverter

  constructor(link: Link) {
    this.link = link
  }

  /** False if the id was taken already. */
  async start(activityId: string, activity: Activity): Promise<boolean> {
    const request = {
      activityId,
      // With it, the server knows a repeat of this very call from another's.
      requestId: randomUUID(),
      activityType: { name: activity.type },
      taskQueue: { name: activity.queue },
      input: this.#encode(activity.input),
      startToCloseTimeout: durationOf(FOR_EVER_MS),
      scheduleToStartTimeout: durationOf(activity.waitMs),
      heartbeatTimeout: durationOf(activity.heartbeatTimeoutMs),
      retryPolicy: { maximumAttempts: 1 },
      idReusePolicy: activity.isReusable ? ID_REUSE.allow : ID_REUSE.reject,
      priority: activity.isUrgent ? { priorityKey: 1 } : undefined,
    }
    return Boolean(await this.link.call((service, ours) => service.startActivityExecution({ ...ours, ...request })))
  }

  /** Stores a value under an id. False if the id was taken already. */
  put(id: string, value: unknown, type = "record"): Promise<boolean> {
    return this.start(id, { type, queue: RECORDS, input: value, waitMs: 1000 })
  }

  async get<Value>(activityId: string): Promise<Value | undefined> {
    const found = await this.link.call((service, ours) =>
      service.describeActivityExecution({ ...ours, activityId, includeInput: true }),
    )
    return this.#decode(found?.input)
  }

  /** With `after`, it waits a while for a change. Undefined if the server knows no such activity. */
  async look<Details, Result>(
    activityId: string,
    { after, isBrief = false }: { after?: Sighting; isBrief?: boolean } = {},
  ): Promise<Sighting<Details, Result> | undefined> {
    const request = { activityId, ...after?.cursor, includeOutcome: !isBrief, includeHeartbeatDetails: !isBrief }
    const found = await this.link.call((service, ours) => service.describeActivityExecution({ ...ours, ...request }))
    if (!found) return undefined
    const { info, outcome, runId, longPollToken } = found
    if (!info) return after as Sighting<Details, Result>
    return {
      type: info.activityType!.name!,
      state: STATES[info.status!] ?? "closed",
      worker: info.lastWorkerIdentity || undefined,
      details: this.#decode(info.heartbeatDetails),
      beatAtMs: Number(info.lastHeartbeatTime?.seconds ?? 0) * 1000,
      result: this.#decode(outcome?.result),
      failure: (outcome?.failure?.applicationFailureInfo && outcome.failure.message) || undefined,
      cursor: { runId, longPollToken },
    }
  }

  /** Takes the activity that this process has just started on a queue of its own. */
  async take(queue: string): Promise<Token | undefined> {
    const task = await this.link.call(
      (service, ours) => service.pollActivityTaskQueue({ ...ours, taskQueue: { name: queue } }),
      TAKE_TIMEOUT_MS,
    )
    return task?.taskToken.length ? task.taskToken : undefined
  }

  /** Undefined if the activity has closed. */
  beat(taskToken: Token, details: () => unknown): Promise<{ cancelRequested: boolean } | undefined> {
    return this.link.call((service, ours) =>
      service.recordActivityTaskHeartbeat({ ...ours, taskToken, details: this.#encode(details()) }),
    )
  }

  /** False if the activity has closed. */
  async complete(taskToken: Token, value?: unknown): Promise<boolean> {
    const request = { taskToken, result: this.#encode(value) }
    return Boolean(
      await this.link.call((service, ours) => service.respondActivityTaskCompleted({ ...ours, ...request })),
    )
  }

  /** Closes an activity that no worker has taken. A worker that has hears of it with its next heartbeat. */
  async cancel(activityId: string): Promise<void> {
    const request = { activityId, requestId: randomUUID() }
    await this.link.call((service, ours) => service.requestCancelActivityExecution({ ...ours, ...request }))
  }

  async terminate(activityId: string): Promise<void> {
    const request = { activityId, requestId: randomUUID() }
    await this.link.call((service, ours) => service.terminateActivityExecution({ ...ours, ...request }))
  }

  #encode(value: unknown): StartRequest["input"] {
    return { payloads: [this.#converter.toPayload(value)] }
  }

  #decode<Value>(encoded: StartRequest["input"]): Value | undefined {
    const payload = encoded?.payloads?.[0]
    return payload && this.#converter.fromPayload<Value>(payload)
  }
}

/** The SDK's types ask for a `Long`, and its encoder takes a number too. */
function durationOf(ms: number | undefined): StartRequest["heartbeatTimeout"] {
  return ms === undefined ? undefined : { seconds: Math.floor(ms / 1000) as never, nanos: (ms % 1000) * 1e6 }
}
