import { randomUUID } from "node:crypto"
import { setMaxListeners } from "node:events"
import { hostname } from "node:os"
import { setTimeout as sleep } from "node:timers/promises"
import { messageOf, quote, Refusal } from "@omo-dag/core"
import type * as Sdk from "@temporalio/client"
import type { ClientConnectConfig } from "@temporalio/envconfig"
import { loadSdk } from "./sdk.ts"

type Service = Sdk.Connection["workflowService"]
type StartRequest = Parameters<Service["startActivityExecution"]>[0]

const GRPC = {
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  alreadyExists: 6,
  resourceExhausted: 8,
  failedPrecondition: 9,
  unimplemented: 12,
}
const STATUS = { running: 1, cancelled: 4, terminated: 5 }
const ID_REUSE = { allow: 1, reject: 3 }
const WORKER_RUNNING = 1

const CONNECT_TIMEOUT_MS = 5000
const CALL_TIMEOUT_MS = 30_000
/** The server ends a poll a second before its deadline, and refuses one of less than two. */
const TAKE_TIMEOUT_MS = 4000
const RETRY_MS = 500
/** An activity has to have a limit. An attempt's own timeouts are kept by its worker, from when it starts. */
const FOR_EVER_MS = 10 * 365 * 86_400_000
export const WORKER_HEARTBEAT_MS = 1000
const WORKER_SILENCE_S = 5

/**
 * A server that is starting, or failing over, may not serve our namespace yet. But one that is named by its id is that of
 * a token from before the server lost its state.
 */
const NOT_YET = /^namespace(?! [\da-f-]{36} is not found)/i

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

/**
 * The standalone activities of one namespace. None is ever retried, and an id names one for good. Each call goes on
 * until the server has answered it or this is closed, so that an outage only delays it.
 */
export class Server {
  readonly identity = `${process.pid}@${hostname()}`
  readonly namespace: string
  readonly connectionOptions: ClientConnectConfig["connectionOptions"] & { address: string }
  /** When a call last went unanswered. */
  troubledAtMs = -Infinity
  /** Told why the server cannot be reached, and then, with nothing, that it can. */
  onTrouble?: (cause: string | undefined) => void

  readonly #sdk: typeof Sdk
  readonly #connection: Sdk.Connection
  readonly #closing = new AbortController()
  readonly #calls = new Set<AbortController>()
  #isTroubled = false

  /** TLS, the API key and, unless it is given, the namespace come from Temporal's variables and its profile. */
  static async connect(address: string, namespace?: string): Promise<Server> {
    const [sdk, { loadClientConnectConfig }] = [loadSdk("client"), loadSdk("envconfig")]
    let server: Server | undefined
    try {
      const config = loadClientConnectConfig()
      server = new Server(sdk, address, { ...config, namespace: namespace ?? config.namespace })
      await server.#greet()
      return server
    } catch (error) {
      await server?.close()
      throw new Refusal("temporal_unavailable", `Cannot use the Temporal server at ${address}: ${causeOf(error)}.`)
    }
  }

  private constructor(sdk: typeof Sdk, address: string, { namespace, connectionOptions }: ClientConnectConfig) {
    this.#sdk = sdk
    this.namespace = namespace || "default"
    this.connectionOptions = { ...connectionOptions, address }
    this.#connection = sdk.Connection.lazy({
      ...this.connectionOptions,
      // The SDK's own retries give up, and hide an outage until they do.
      interceptors: [],
      // gRPC would wait up to two minutes, and a worker has seconds to show that it outlived a restart.
      channelArgs: { "grpc.initial_reconnect_backoff_ms": RETRY_MS / 2, "grpc.max_reconnect_backoff_ms": RETRY_MS },
    })
    setMaxListeners(0, this.#closing.signal)
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted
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
    return Boolean(await this.#call((service, ours) => service.startActivityExecution({ ...ours, ...request })))
  }

  /** Stores a value under an id. False if the id was taken already. */
  put(id: string, value: unknown, type = "record"): Promise<boolean> {
    return this.start(id, { type, queue: RECORDS, input: value, waitMs: 1000 })
  }

  async get<Value>(activityId: string): Promise<Value | undefined> {
    const found = await this.#call((service, ours) =>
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
    const found = await this.#call((service, ours) => service.describeActivityExecution({ ...ours, ...request }))
    if (!found) return undefined
    const { info, outcome, runId, longPollToken } = found
    if (!info) return after as Sighting<Details, Result>
    const states = { [STATUS.running]: "open", [STATUS.cancelled]: "cancelled", [STATUS.terminated]: "terminated" }
    return {
      type: info.activityType!.name!,
      state: (states[info.status!] as Sighting["state"] | undefined) ?? "closed",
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
    const task = await this.#call(
      (service, ours) => service.pollActivityTaskQueue({ ...ours, taskQueue: { name: queue } }),
      TAKE_TIMEOUT_MS,
    )
    return task?.taskToken.length ? task.taskToken : undefined
  }

  /** Undefined if the activity has closed. */
  beat(taskToken: Token, details: () => unknown): Promise<{ cancelRequested: boolean } | undefined> {
    return this.#call((service, ours) =>
      service.recordActivityTaskHeartbeat({ ...ours, taskToken, details: this.#encode(details()) }),
    )
  }

  /** False if the activity has closed. */
  async complete(taskToken: Token, value?: unknown): Promise<boolean> {
    const request = { taskToken, result: this.#encode(value) }
    return Boolean(await this.#call((service, ours) => service.respondActivityTaskCompleted({ ...ours, ...request })))
  }

  /** Closes an activity that no worker has taken. A worker that has hears of it with its next heartbeat. */
  async cancel(activityId: string): Promise<void> {
    const request = { activityId, requestId: randomUUID() }
    await this.#call((service, ours) => service.requestCancelActivityExecution({ ...ours, ...request }))
  }

  async terminate(activityId: string): Promise<void> {
    const request = { activityId, requestId: randomUUID() }
    await this.#call((service, ours) => service.terminateActivityExecution({ ...ours, ...request }))
  }

  /**
   * By the workers' own heartbeats. A queue's pollers would not do: a full worker is none, and a dead one stays one for
   * minutes. This is only for display, so it is asked once, and rejects if the server will not say.
   */
  async hasWorker(queue: string): Promise<boolean> {
    const query = `TaskQueue="${queue}"`
    const { workersInfo } = await this.#try((service, ours) => service.listWorkers({ ...ours, query }), CALL_TIMEOUT_MS)
    return workersInfo.some(
      ({ workerHeartbeat: worker }) =>
        worker?.status === WORKER_RUNNING && Number(worker.elapsedSinceLastHeartbeat?.seconds ?? 0) < WORKER_SILENCE_S,
    )
  }

  /** Rejects once this is closed. */
  pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#closing.signal })
  }

  /** Every call that is under way rejects. */
  async close(): Promise<void> {
    this.#closing.abort()
    for (const call of this.#calls) call.abort()
    await this.#connection.close()
  }

  async #greet(): Promise<void> {
    const { namespaceInfo } = await this.#try((service, ours) => service.describeNamespace(ours), CONNECT_TIMEOUT_MS)
    if (namespaceInfo?.capabilities?.standaloneActivities) return
    throw new Error(
      `the namespace ${quote(this.namespace)} has no standalone activities. They need server 1.31 or later, with activity.enableStandalone`,
    )
  }

  /** Undefined if the server says that the activity is missing, there already, or in no state for this. */
  async #call<Reply>(call: Call<Reply>, timeoutMs = CALL_TIMEOUT_MS): Promise<Reply | undefined> {
    for (;;) {
      try {
        const reply = await this.#try(call, timeoutMs)
        this.#note(undefined)
        return reply
      } catch (error) {
        this.#closing.signal.throwIfAborted()
        if (!this.#sdk.isGrpcServiceError(error)) throw error
        const code: number = error.code
        if ([GRPC.notFound, GRPC.alreadyExists, GRPC.failedPrecondition].includes(code) && !NOT_YET.test(error.details))
          return void this.#note(undefined)
        if (code === GRPC.invalidArgument || code === GRPC.unimplemented)
          throw new Refusal("temporal_unavailable", `The Temporal server refused a request: ${causeOf(error)}.`)
        // A server that only asks us to slow down is within reach.
        if (code !== GRPC.resourceExhausted) this.#note(causeOf(error))
      }
      await this.pause(RETRY_MS)
    }
  }

  async #try<Reply>(call: Call<Reply>, timeoutMs: number): Promise<Reply> {
    this.#closing.signal.throwIfAborted()
    // One for each call, since the SDK never takes its listener off a signal.
    const own = new AbortController()
    const connection = this.#connection
    const send = (): Promise<Reply> =>
      call(connection.workflowService, { namespace: this.namespace, identity: this.identity })
    this.#calls.add(own)
    try {
      return await connection.withAbortSignal(own.signal, () => connection.withDeadline(Date.now() + timeoutMs, send))
    } finally {
      this.#calls.delete(own)
    }
  }

  #note(trouble: string | undefined): void {
    if (trouble !== undefined) this.troubledAtMs = performance.now()
    if (this.#isTroubled === (trouble !== undefined)) return
    this.#isTroubled = !this.#isTroubled
    this.onTrouble?.(trouble)
  }

  #encode(value: unknown): StartRequest["input"] {
    return { payloads: [this.#sdk.defaultPayloadConverter.toPayload(value)] }
  }

  #decode<Value>(encoded: StartRequest["input"]): Value | undefined {
    const payload = encoded?.payloads?.[0]
    return payload && this.#sdk.defaultPayloadConverter.fromPayload<Value>(payload)
  }
}

type Call<Reply> = (service: Service, ours: { namespace: string; identity: string }) => Promise<Reply>

/** The SDK's types ask for a `Long`, and its encoder takes a number too. */
function durationOf(ms: number | undefined): StartRequest["heartbeatTimeout"] {
  return ms === undefined ? undefined : { seconds: Math.floor(ms / 1000) as never, nanos: (ms % 1000) * 1e6 }
}

function causeOf(error: unknown): string {
  const { code, details = messageOf(error) } = error as { code?: unknown; details?: string }
  if (code === GRPC.deadlineExceeded) return "it does not answer"
  return details.replace(/^No connection established\. Last error: (Error: )?|[.\s]*(Resolution note:\s*)?$/g, "")
}
