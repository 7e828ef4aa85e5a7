import { type Job, joinWords, type Operation, type RunState, wordsOf } from "@omo-dag/core"

/** What a node's job is busy with. Undefined while that is its agent. */
export function stepOf({ landingQueue }: RunState, job: Job): string | undefined {
  if (job.order) return describeOperation(job.order.operation)
  if (!job.launched) return "waiting for a worktree, or for another change to the same files"
  if (!job.outcome) return undefined
  const [first] = landingQueue
  return first && first !== job ? `waiting for ${first.node!.id} to land` : "waiting for its turn"
}

function describeOperation(operation: Operation): string {
  switch (operation.kind) {
    case "check":
      return `running the check ${joinWords(wordsOf(operation.check))}`
    case "review":
      return "being reviewed"
    case "prepare":
      return "preparing its worktree"
    case "identify":
    case "capture":
      return "recording the files"
    case "locate":
    case "stack":
      return "merging onto the result branch"
    case "land":
      return "moving the result branch"
  }
}
