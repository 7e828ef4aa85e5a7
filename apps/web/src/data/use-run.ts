import type { NodeSnapshot, RefusalJson, RunView } from "@omo-dag/engine"
import { useState } from "preact/hooks"
import type { Shape } from "../graph/blocks.ts"
import { follow, Refused, textOf } from "./api.ts"
import type { Answer } from "./use-answer.ts"
import { useConnection } from "./use-connection.ts"
import { useHidden } from "./use-hidden.ts"

/** One line of /api/watch. Of the nodes it has those that differ from the line before, each with its place. */
type Frame = RunView & { changed: [number, NodeSnapshot][] }

/** A node that has not changed stays the same object. The snapshot's edges, waves and bottlenecks are left empty. */
export interface LiveRun extends RunView {
  /** It stays the same object until the nodes or their dependencies change. */
  shape: Shape
}

export function useRun(runId: string): Answer<LiveRun> {
  const [value, setValue] = useState<LiveRun>()
  // A hidden tab's title says what the run needs, so it follows the run for as long as that is at work.
  const isAsleep = useHidden() && value !== undefined && value.snapshot.status !== "running"
  const fault = useConnection(
    async (signal, recovered) => {
      if (isAsleep) return
      let unfinished = ""
      // A key goes on meaning the run that it meant when the page was opened.
      for await (const text of textOf(await follow("watch", { runId: value?.snapshot.runId ?? runId }, signal))) {
        const lines = text.split("\n")
        lines[0] = unfinished + lines[0]
        unfinished = lines.pop()!
        for (const line of lines) {
          const frame = JSON.parse(line) as Frame | { error: RefusalJson }
          if ("error" in frame) throw new Refused(frame.error)
          setValue((before) => withFrame(before, frame))
          recovered()
        }
      }
      throw new Error("The server has gone.")
    },
    [runId, isAsleep],
  )
  return { value, fault }
}

function withFrame(before: LiveRun | undefined, { snapshot, changed, ...rest }: Frame): LiveRun {
  const earlier = before?.snapshot.nodes ?? []
  const { total } = snapshot.counts
  const nodes = changed.length > 0 || total !== earlier.length ? earlier.slice(0, total) : earlier
  for (const [index, node] of changed) nodes[index] = node
  const linksOf = (node?: NodeSnapshot): string => JSON.stringify([node?.id, node?.dependsOn])
  const isSameShape =
    before && total === earlier.length && changed.every(([index, node]) => linksOf(node) === linksOf(earlier[index]))
  return { ...rest, snapshot: { ...snapshot, nodes }, shape: isSameShape ? before.shape : nodes }
}
