// A worker's agents must not go on without it, since their attempts will be given to another. The guard is a process
// of its own that sees to this when the worker cannot: killed, suspended, or cut off.
import type { Channel, TaskId } from "@omo-dag/core"
import { type Group, signalTree, stopTree, type Tree } from "../processes/tree.ts"

/** An errand's processes may run for `forMs` more. Without it, the errand is over. */
export interface ToGuard {
  id: TaskId
  groups: Group[]
  forMs?: number
}

/** A daemon that one attempt left may be serving another, so it is stopped only once the worker is idle. */
const SWEEP_AFTER_MS = 60_000

/** The body of the guard. It freezes errands whose time has run out, and stops them all once the worker has gone. */
export async function runGuard(worker: Channel<ToGuard, never>): Promise<void> {
  const live = new Map<string, { groups: Group[]; timer: NodeJS.Timeout }>()
  const frozen = new Set<string>()
  let ended = new Set<string>()
  let sweeping: NodeJS.Timeout | undefined
  let last = Promise.resolve()
  const inTurn = (step: () => Promise<void>): void => void (last = last.then(step).catch(() => {}))

  function sweep(): void {
    const tree = treeOf(ended)
    ended = new Set()
    inTurn(() => stopTree(tree))
  }

  worker.receive(({ id, groups, forMs }) => {
    const tree = treeOf(new Set([id]), groups)
    clearTimeout(live.get(id)?.timer)
    clearTimeout(sweeping)
    if (frozen.delete(id)) inTurn(() => signalTree(tree, "SIGCONT"))
    if (forMs === undefined) {
      live.delete(id)
      ended.add(id)
      if (live.size === 0) sweeping = setTimeout(sweep, SWEEP_AFTER_MS)
    } else {
      const freeze = (): void => void (frozen.add(id), inTurn(() => signalTree(tree, "SIGSTOP")))
      live.set(id, { groups, timer: setTimeout(freeze, forMs) })
    }
  })

  await worker.closed
  clearTimeout(sweeping)
  for (const { timer } of live.values()) clearTimeout(timer)
  await last
  const groups = [...live.values()].flatMap((errand) => errand.groups)
  await stopTree(treeOf(new Set([...live.keys(), ...ended]), groups))
}

/** For a worker whose last guard may have died with it. */
export function stopErrands(ids: string[]): Promise<void> {
  return stopTree(treeOf(new Set(ids)))
}

/** An errand's commands are launched under ids that begin with its own: `RUN.N`. */
function treeOf(ids: Set<string>, recordedGroups: Group[] = []): Tree {
  return { recordedGroups, marked: (marker) => ids.has(marker.split(".", 2).join(".")) }
}

/** The worker's side. `summon` starts a guard, and is called again if that one dies. */
export class Guard {
  readonly #summon: () => Promise<Channel<never, ToGuard>>
  readonly #errands = new Map<TaskId, { groups: Group[]; untilMs: number; frozenMs: number }>()
  #channel?: Channel<never, ToGuard>
  #isClosed = false

  constructor(summon: () => Promise<Channel<never, ToGuard>>) {
    this.#summon = summon
  }

  /** Resolves once there is a guard. `onLost` is told if a later one cannot be had. */
  async start(onLost: (error: unknown) => void): Promise<void> {
    const channel = (this.#channel = await this.#summon())
    channel.receive(() => {})
    if (this.#isClosed) return channel.close()
    for (const id of this.#errands.keys()) this.#tell(id)
    channel.closed.then(() => (this.#isClosed ? undefined : this.start(onLost))).catch(onLost)
  }

  extend(id: TaskId, forMs: number): void {
    const nowMs = performance.now()
    const groups = this.#errands.get(id)?.groups ?? []
    this.#errands.set(id, { groups, untilMs: nowMs + forMs, frozenMs: nowMs - this.nowMs(id, nowMs) })
    this.#tell(id)
  }

  /** The time by an errand's own clock, which stands still while the errand is frozen. */
  nowMs(id: TaskId, realMs = performance.now()): number {
    const { untilMs = Infinity, frozenMs = 0 } = this.#errands.get(id) ?? {}
    return Math.min(realMs, untilMs) - frozenMs
  }

  spawned(id: TaskId, group: Group): void {
    if (this.#errands.get(id)?.groups.push(group)) this.#tell(id)
  }

  release(id: TaskId): void {
    this.#channel?.send({ id, groups: this.#errands.get(id)?.groups ?? [] })
    this.#errands.delete(id)
  }

  close(): void {
    this.#isClosed = true
    this.#channel?.close()
  }

  #tell(id: TaskId): void {
    const { groups, untilMs } = this.#errands.get(id)!
    this.#channel?.send({ id, groups, forMs: Math.max(0, untilMs - performance.now()) })
  }
}
