import { setMaxListeners } from "node:events"
import { hostname } from "node:os"
import { setTimeout as sleep } from "node:timers/promises"
import { messageOf, quote, Refusal } from "@omo-dag/core"
import type * as Sdk from "@temporalio/client"
import type { ClientConnectConfig } from "@temporalio/envconfig"
import { loadSdk } from "./sdk.ts"

export type Service = Sdk.Connection["workflowService"]

/** Sends one request, which has to include `ours`. */
type Call<Reply> = (service: Service, ours: { namespace: string; identity: string }) => Promise<Reply>

const GRPC = {
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  alreadyExists: 6,
  resourceExhausted: 8,
  failedPrecondition: 9,
  unimplemented: 12,
}

const CONNECT_TIMEOUT_MS = 5000
/** Longer than the 20 s for which the server holds a call that waits for a change. */
const CALL_TIMEOUT_MS = 30_000
const RETRY_MS = 500

/**
 * A server that is starting, or failing over, may not serve our namespace yet. But one that is named by its id is that of
 * a token from before the server lost its state.
 */
const NOT_YET = /^namespace(?! [\da-f-]{36} is not found)/i

/** The connection to one namespace. An outage only delays its calls. */
export class Link {
  readonly identity = `${process.pid}@${hostname()}`
  readonly namespace: string
  readonly options: ClientConnectConfig["connectionOptions"] & { address: string }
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
  static async open(address: string, namespace?: string): Promise<Link> {
    const [sdk, { loadClientConnectConfig }] = [loadSdk("client"), loadSdk("envconfig")]
    let link: Link | undefined
    try {
      const config = loadClientConnectConfig()
      link = new Link(sdk, address, { ...config, namespace: namespace ?? config.namespace })
      await link.#greet()
      return link
    } catch (error) {
      await link?.close()
      throw new Refusal("temporal_unavailable", `Cannot use the Temporal server at ${address}: ${causeOf(error)}.`)
    }
  }

  private constructor(sdk: typeof Sdk, address: string, { namespace, connectionOptions }: ClientConnectConfig) {
    this.#sdk = sdk
    this.namespace = namespace || "default"
    this.options = { ...connectionOptions, address }
    this.#connection = sdk.Connection.lazy({
      ...this.options,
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

  /**
   * Goes on until the server has answered, or this is closed. Undefined if the answer is that the activity is missing,
   * there already, or in no state for this.
   */
  async call<Reply>(call: Call<Reply>, timeoutMs?: number): Promise<Reply | undefined> {
    for (;;) {
      try {
        const reply = await this.callOnce(call, timeoutMs)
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

  async callOnce<Reply>(call: Call<Reply>, timeoutMs = CALL_TIMEOUT_MS): Promise<Reply> {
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
    const described = await this.callOnce((service, ours) => service.describeNamespace(ours), CONNECT_TIMEOUT_MS)
    if (described.namespaceInfo?.capabilities?.standaloneActivities) return
    throw new Error(
      `the namespace ${quote(this.namespace)} has no standalone activities. They need server 1.31 or later, with activity.enableStandalone`,
    )
  }

  #note(trouble: string | undefined): void {
    if (trouble !== undefined) this.troubledAtMs = performance.now()
    if (this.#isTroubled === (trouble !== undefined)) return
    this.#isTroubled = !this.#isTroubled
    this.onTrouble?.(trouble)
  }
}

function causeOf(error: unknown): string {
  const { code, details = messageOf(error) } = error as { code?: unknown; details?: string }
  if (code === GRPC.deadlineExceeded) return "it does not answer"
  if (/wrong.version.number/i.test(details)) return "it does not speak TLS. Set TEMPORAL_TLS=false"
  return details.replace(/^No connection established\. Last error: (Error: )?|[.\s]*(Resolution note:\s*)?$/g, "")
}
