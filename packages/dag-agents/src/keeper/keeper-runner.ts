import { setTimeout as sleep } from "node:timers/promises"
import { type Channel, Refusal, type Runner, type RunnerListener, type TaskId } from "@omo-dag/core"
import type { Environment } from "../drivers/driver.ts"
import type { FromKeeper, ToKeeper } from "./protocol.ts"

type KeeperChannel = Channel<FromKeeper, ToKeeper>

export interface KeeperRunner extends Runner {
  /** Resolves once a keeper has answered, and rejects with the cause if none will. */
  ready(): Promise<void>
  /** Leaves running attempts alone. If there are none, it waits for the keeper's last sweep. */
  close(): Promise<void>
  /** Resolves if no keeper can be had. The listener then hears nothing more. */
  failed: Promise<Refusal>
}

/** A keeper that is lost sooner than this, without having seen a task to its end, has died at once. */
const SHORT_LIFE_MS = 2000
const MAX_SHORT_LIVES = 8
const RECONNECT_STEP_MS = 20

/** The owner's side of the keeper. `connect` starts a keeper if none is alive. */
export function keeperRunner(
  connect: () => Promise<KeeperChannel>,
  listener: RunnerListener,
  env = (): Environment => process.env,
): KeeperRunner {
  /** For each task, what the next keeper must be told: to start or attach it, then its messages and its stop. */
  const unfinished = new Map<TaskId, ToKeeper[]>()
  let keeper: KeeperChannel | undefined
  let allowance: ToKeeper | undefined
  let connecting: Promise<void> | undefined
  let shortLives = 0
  let closing: Promise<void> | undefined
  let fault: Refusal | undefined
  let announce: (refusal: Refusal) => void
  const failed = new Promise<Refusal>((resolve) => (announce = resolve))

  function fail(refusal: Refusal): void {
    announce((fault ??= refusal))
  }

  function ensureKeeper(): Promise<void> | undefined {
    if (keeper || fault || closing) return connecting
    return (connecting ??= findKeeper())
  }

  async function findKeeper(): Promise<void> {
    try {
      await Promise.resolve()
      while (!keeper && !fault) {
        if (shortLives >= MAX_SHORT_LIVES) throw new Error("The process that keeps this run's agents keeps dying.")
        if (shortLives > 0) await sleep(shortLives * RECONNECT_STEP_MS)
        await greet(await connect())
      }
    } catch (error) {
      fail(Refusal.from(error))
    } finally {
      connecting = undefined
    }
  }

  /** Resolves once the keeper has welcomed us or gone. Nothing is entrusted to one that may be on its way out. */
  function greet(channel: KeeperChannel): Promise<void> {
    const connectedMs = performance.now()
    return new Promise((resolve) => {
      channel.receive((message) => {
        if (message.type !== "welcome") return hear(message)
        keeper = channel
        if (allowance) channel.send(allowance)
        for (const taskId of unfinished.keys()) brief(taskId)
        resolve()
      })
      channel.send({ type: "hello", env: env() })
      void channel.closed.then(() => {
        keeper = undefined
        shortLives = performance.now() - connectedMs < SHORT_LIFE_MS ? shortLives + 1 : 0
        resolve()
        if (unfinished.size > 0) void ensureKeeper()
      })
    })
  }

  function hear(message: Exclude<FromKeeper, { type: "welcome" }>): void {
    if (message.type === "refused") return fail(Refusal.fromJSON(message.refusal))
    if (closing) return
    if (message.type === "activity") return listener.activity(message.activity)
    const { taskId } = message
    if (!unfinished.has(taskId)) return
    if (message.type === "spent") return listener.spent?.(taskId, message.spending)
    const { finding } = message
    if (finding.kind !== "running") {
      unfinished.delete(taskId)
      shortLives = 0
    }
    listener.found(taskId, finding)
  }

  function brief(taskId: TaskId): void {
    if (!keeper) return void ensureKeeper()
    const requests = unfinished.get(taskId)!
    for (const request of requests) keeper.send(request)
    requests[0] = { type: "attach", taskId }
  }

  function follow(taskId: TaskId, request: ToKeeper): void {
    if (closing) return
    if (!unfinished.has(taskId)) unfinished.set(taskId, [request])
    else if (request.type === "start") return
    brief(taskId)
  }

  function tell(taskId: TaskId, request: ToKeeper): void {
    if (!closing && unfinished.get(taskId)?.push(request)) keeper?.send(request)
  }

  async function close(): Promise<void> {
    await connecting
    if (unfinished.size > 0) keeper?.close()
    else keeper?.send({ type: "bye" })
    await keeper?.closed
  }

  return {
    start: (launch) => follow(launch.taskId, { type: "start", launch }),
    attach: (taskId) => follow(taskId, { type: "attach", taskId }),
    send: (taskId, message) => tell(taskId, { type: "send", taskId, message }),
    stop: (taskId) => tell(taskId, { type: "stop", taskId }),
    allow(latest) {
      allowance = { type: "allow", allowance: latest }
      keeper?.send(allowance)
    },
    failed,
    async ready() {
      await ensureKeeper()
      if (fault) throw fault
    },
    close: () => (closing ??= close()),
  }
}
