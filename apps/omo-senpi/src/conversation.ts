import { EventEmitter } from "node:events"
import type { Activity, Engine, RunEvent, RunId } from "@omo-dag/engine"
import { hasRuns } from "@omo-dag/engine/light"
import { forkSourceOf } from "./fork.ts"
import type { Host, HostContext, PiSdk, SessionStart } from "./host.ts"
import { load } from "./load.ts"

/** One session of the host, from its start to its shutdown. */
export class Conversation {
  /** Like `ctx`, it throws once `signal` has aborted. */
  readonly pi: Host
  readonly ctx: HostContext
  /** The host's own copy of Pi's SDK. */
  readonly sdk: PiSdk
  readonly sessionId: string
  /** Aborts at `session_shutdown`. */
  readonly signal: AbortSignal
  /** Resolves once the runs that were left are taken up, at once if there are none. It never rejects. */
  readonly recovered: Promise<void>
  /**
   * What happens from now on in this conversation's runs, whoever owns them. `events` are of one run, and each comes
   * once, in order. At `rest` a run's owner has let go of it. Nothing comes after `signal` has aborted.
   */
  readonly feed = new EventEmitter<{ events: [RunEvent[]]; activity: [Activity]; rest: [RunId] }>().setMaxListeners(0)

  readonly #closing = new AbortController()
  readonly #warned = new Set<string>()
  readonly #forkSource?: string
  #engine?: Promise<Engine>

  constructor(pi: Host, ctx: HostContext, start: SessionStart, sdk: PiSdk) {
    this.sdk = sdk
    this.pi = pi
    this.ctx = ctx
    this.sessionId = ctx.sessionManager.getSessionId()
    this.signal = this.#closing.signal
    this.#forkSource = forkSourceOf(start, ctx)
    const isNeeded = [this.sessionId, this.#forkSource].some((id) => id && hasRuns({ cwd: ctx.cwd, sessionId: id }))
    this.recovered = isNeeded ? this.safely(() => this.engine()) : Promise.resolve()
  }

  /** Loads the engine and recovers the runs, on first use. After a failure, such as bad settings, it tries afresh. */
  engine(): Promise<Engine> {
    this.#engine ??= load()
      .then(({ open }) => open(this, this.#forkSource))
      .catch((error: unknown) => {
        this.#engine = undefined
        throw error
      })
    return this.#engine
  }

  /** For timers and listeners: does nothing after shutdown, and turns a fault into one warning. */
  async safely(work: () => unknown): Promise<void> {
    try {
      if (!this.signal.aborted) await work()
    } catch (error) {
      this.warn(error instanceof Error ? error.message : String(error))
    }
  }

  /** Tells the person, once for each text. */
  warn(text: string): void {
    if (this.signal.aborted || this.#warned.has(text)) return
    this.#warned.add(text)
    try {
      this.ctx.ui.notify(`omo-dag: ${text}`, "warning")
    } catch {
      // A program that embeds Pi can drop a session with no shutdown. The dead context is the only sign of it.
      void this.close()
    }
  }

  /** Pauses the runs that this process owns. Agents in processes of their own carry on. */
  async close(): Promise<void> {
    this.#closing.abort()
    this.feed.removeAllListeners()
    const engine = await this.#engine?.catch(() => undefined)
    await engine?.close()
  }
}
