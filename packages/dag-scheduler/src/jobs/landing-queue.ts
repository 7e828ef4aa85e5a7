import { converses, currentTask, type Job, type NodeState, type RunState, type WorktreeName } from "@omo-dag/core"

export const BACK = "back"

/**
 * The commit on which each queued job's candidate belongs: the candidate of the nearest job ahead that may still land,
 * or else the tip. A job is left out while one ahead of it has yet to be stacked. `BACK` stands for one that would join.
 */
export function basesOf({ landingQueue, tip, isTipKnown }: RunState): Map<Job | typeof BACK, string> {
  const bases = new Map<Job | typeof BACK, string>()
  if (!isTipKnown) return bases
  let base = tip!
  for (const job of landingQueue) {
    bases.set(job, base)
    if (job.onto !== base) return bases
    if (!job.fault && !job.conflicts) base = job.subject as string
  }
  return bases.set(BACK, base)
}

/** Only then is its candidate the very tree that would land, so that a failure or a conflict counts. */
export function isFirstInQueue({ landingQueue }: RunState, job: Job): boolean {
  return landingQueue.values().next().value === job
}

/** A conversation names the paths that it has seen, so it goes on in the same worktree, once that is free. */
export function knownWorktree(node: NodeState): WorktreeName | undefined {
  const earlier = currentTask(node)
  return earlier && converses(earlier.driver) ? earlier.worktree : undefined
}

/**
 * Whether a job has to let another's change to the same files land first. If conflicts were all resolved at once, or
 * could be overtaken meanwhile, only one resolution in each round would still hold, and the others would be paid for again.
 */
export function mustGiveWay({ jobs, landingQueue }: RunState, job: Job): boolean {
  if (landingQueue.has(job) || (job.contested && job.launched)) return false
  const files = job.contested ?? job.work?.files ?? []
  const overlaps = (others: string[] | undefined): boolean => others?.some((file) => files.includes(file)) ?? false
  // Jobs that were sent back stand in the order in which they were.
  const all = [...jobs.values()]
  // One that waits for this job's worktree would never get it.
  const held = job.worktrees.agent
  if (held && all.some((other) => other !== job && !other.launched && knownWorktree(other.node!) === held)) return false
  const resolving = job.contested ? all.slice(0, all.indexOf(job)) : all
  // One that has no worktree yet may be waiting for this job's.
  const isAhead = (other: Job): boolean => other.worktrees.agent !== undefined && !landingQueue.has(other)
  if (resolving.some((other) => isAhead(other) && overlaps(other.contested))) return true
  return job.contested !== undefined && [...landingQueue].some((other) => overlaps(other.work!.files))
}
