import type { Link } from "./link.ts"
import { taskQueueOf } from "./protocol.ts"

export const WORKER_HEARTBEAT_MS = 1000
const WORKER_SILENCE_MS = 3 * WORKER_HEARTBEAT_MS
const WORKER_RUNNING = 1

/**
 * Tells which task queues have a worker. Their pollers would not do, since a full worker is none. The server lists each
 * worker's last heartbeat, but keeps a dead one's for five minutes, dated by that worker's clock. So a worker counts
 * for as long as its heartbeat is seen to change.
 */
export class QueueWatch {
  readonly #link: Link
  /** When each of the heartbeats that were listed last was first seen. */
  #seenAtMs = new Map<string, number>()

  constructor(link: Link) {
    this.#link = link
  }

  /** One call covers all queues, since by default a namespace allows ten a second. */
  async served(): Promise<Set<string>> {
    const query = `TaskQueue starts_with "${taskQueueOf("")}"`
    const { workersInfo } = await this.#link.callOnce((service, ours) => service.listWorkers({ ...ours, query }))
    const [served, before, nowMs] = [new Set<string>(), this.#seenAtMs, performance.now()]
    this.#seenAtMs = new Map()
    for (const { workerHeartbeat: worker } of workersInfo) {
      if (worker?.status !== WORKER_RUNNING) continue
      const heartbeat = JSON.stringify([worker.workerInstanceKey, worker.heartbeatTime])
      const seenAtMs = before.get(heartbeat) ?? nowMs
      this.#seenAtMs.set(heartbeat, seenAtMs)
      if (nowMs - seenAtMs < WORKER_SILENCE_MS) served.add(worker.taskQueue!)
    }
    return served
  }
}
