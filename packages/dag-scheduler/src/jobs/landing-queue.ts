import type { Job, RunState } from "@omo-dag/core"

/**
 * The commit on which each queued job's candidate belongs: the candidate of the nearest job ahead that may still land,
 * or else the tip. A job is left out while one ahead of it has yet to be stacked.
 */
export function basesOf({ landingQueue, tip, isTipKnown }: RunState): Map<Job, string> {
  const bases = new Map<Job, string>()
  let base = tip!
  for (const job of isTipKnown ? landingQueue : []) {
    bases.set(job, base)
    if (job.onto !== base) break
    if (!job.fault && !job.conflicts) base = job.subject as string
  }
  return bases
}

/** Only then is its candidate the very tree that would land, so that a failure or a conflict counts. */
export function isFirstInQueue({ landingQueue }: RunState, job: Job): boolean {
  return landingQueue.values().next().value === job
}
