import type { TaskId } from "@omo-dag/core"
import { type Delivery, EPITAPH, leaseId, type Report } from "./protocol.ts"
import type { Server, Sighting } from "./server.ts"

const LOOK_EVERY_MS = 250

export type ErrandSighting = Sighting<Report, Delivery>

/** How an errand ended on the server. */
export type Fate =
  | { kind: "delivered"; delivery: Delivery }
  /** A worker of another version would not take it. */
  | { kind: "refused"; reason: string }
  /** It was cancelled before any worker took it. */
  | { kind: "withdrawn" }
  /** Its worker fell silent, and can no longer deliver. */
  | { kind: "given-up"; mayHaveBegun: boolean; worker?: string }

export interface Following {
  /** The lease to begin with. */
  from: number
  graceMs: number
  /** Whether an earlier owner is known to have sent it. If the server has forgotten it since, it may have begun. */
  wasSent: boolean
  /** The next look waits for this, so a slow owner sees fewer heartbeats. */
  seen(sighting: ErrandSighting, lease: number): Promise<void>
}

/** Follows an errand from lease to lease, to its end. Any number of owners may do so in turn, and find the same. */
export async function follow(server: Server, id: TaskId, following: Following): Promise<Fate> {
  let mayHaveBegun = following.from > 0
  let worker: string | undefined
  for (let lease = following.from; ; lease++) {
    const look = (after?: Sighting): Promise<ErrandSighting | undefined> => server.look(leaseId(id, lease), { after })
    let sighting = await look()
    mayHaveBegun ||= following.wasSent && !sighting
    for (; sighting && sighting.type !== EPITAPH; sighting = await look(sighting)) {
      if (sighting.result) return { kind: "delivered", delivery: sighting.result }
      mayHaveBegun ||= sighting.details?.begun === true
      worker ??= sighting.worker
      await following.seen(sighting, lease)
      if (sighting.state !== "open") break
    }
    if (sighting?.type === EPITAPH && lease > 0) return { kind: "given-up", mayHaveBegun, worker }
    if (sighting?.state === "cancelled" && lease === 0) return { kind: "withdrawn" }
    if (sighting?.failure && !mayHaveBegun) return { kind: "refused", reason: sighting.failure }

    const next = leaseId(id, lease + 1)
    // If no worker was ever heard from, there is no work to wait for.
    if (mayHaveBegun || !sighting || sighting.details) await awaitRenewal(server, next, following.graceMs)
    await server.put(next, undefined, EPITAPH)
  }
}

/** Only time in which the server could be reached counts, since in any other the worker could not reach it either. */
async function awaitRenewal(server: Server, id: string, graceMs: number): Promise<void> {
  const sinceMs = performance.now()
  while (!(await server.look(id, { isBrief: true }))) {
    const leftMs = Math.max(sinceMs, server.link.troubledAtMs) + graceMs - performance.now()
    if (leftMs <= 0) return
    await server.link.pause(Math.min(leftMs, LOOK_EVERY_MS))
  }
}
