import { messageOf, Refusal } from "@omo-dag/core"
import { BudgetWatch } from "./budget.ts"
import { type Hands, HeldDuty } from "./duty.ts"
import type { Link } from "./link.ts"
import { type Dispatch, ERRAND, taskQueueOf } from "./protocol.ts"
import { WORKER_HEARTBEAT_MS } from "./queues.ts"
import { loadSdk } from "./sdk.ts"
import { Server, type Token } from "./server.ts"

export interface Shift {
  /** Resolves once it has drained, and rejects if it can no longer poll. */
  ended: Promise<void>
  /** Takes no more errands, and finishes those that it has. */
  drain(): void
  /** Stops the errands that it has. Each is still delivered. */
  stopErrands(): void
}

let hasRuntime = false

/** Polls one queue, and carries out at most `concurrency` errands at a time. */
export async function startShift(
  link: Link,
  { queue, concurrency }: { queue: string; concurrency: number },
  hands: Hands,
): Promise<Shift> {
  const { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } = loadSdk("worker")
  const { CompleteAsyncError } = loadSdk("client")
  if (!hasRuntime) {
    // The server's troubles are told once each through `onTrouble`, and not for every poll.
    const logging = { filter: makeTelemetryFilterString({ core: "ERROR", other: "ERROR" }), forward: {} }
    Runtime.install({
      logger: new DefaultLogger("ERROR"),
      telemetryOptions: { logging },
      shutdownSignals: [],
      workerHeartbeatInterval: WORKER_HEARTBEAT_MS,
    })
    hasRuntime = true
  }
  const server = new Server(link)
  const budgets = new BudgetWatch(server)
  const duties = new Set<HeldDuty>()

  /** The SDK's heartbeats give no answer, and its results end with the activity's timeout. So a duty sends its own. */
  async function serve(token: Token, dispatch: Dispatch): Promise<never> {
    const duty = new HeldDuty(server, budgets, hands, token, dispatch)
    duties.add(duty)
    await duty.run().finally(() => duties.delete(duty))
    throw new CompleteAsyncError()
  }

  const refuse = (error: unknown): never => {
    const message = `Cannot poll the Temporal server at ${link.options.address}: ${messageOf(error)}`
    throw new Refusal("temporal_unavailable", message)
  }
  const connection = await NativeConnection.connect(link.options).catch(refuse)
  const worker = await Worker.create({
    connection,
    namespace: link.namespace,
    identity: link.identity,
    taskQueue: taskQueueOf(queue),
    activities: { [ERRAND]: serve },
    interceptors: {
      activity: [
        ({ info }) => ({
          inbound: { execute: (input, next) => next({ ...input, args: [info.taskToken, ...input.args] }) },
        }),
      ],
    },
    maxConcurrentActivityTaskExecutions: concurrency,
    // Errands then go round the workers, and one that has frozen swallows only one.
    maxConcurrentActivityTaskPolls: 1,
  }).catch((error: unknown) => connection.close().then(() => refuse(error)))

  return {
    ended: worker
      .run()
      .catch(refuse)
      .finally(() => connection.close()),
    drain: () => void (worker.getState() === "RUNNING" && worker.shutdown()),
    stopErrands: () => duties.forEach((duty) => duty.stop()),
  }
}
