import { type NodeSnapshot, Refusal, type RunView, type Snapshot } from "@omo-dag/engine"

/**
 * Each view as a line of JSON. A snapshot can be megabytes, so a line has only the nodes that differ from the line
 * before, each with its place, and none of what their `dependsOn` already says. A refusal is the last line.
 */
export async function* framesOf(views: AsyncIterable<RunView>): AsyncGenerator<string> {
  let last: Snapshot | undefined
  const sent: string[] = []
  const isNews = ([index, node]: [number, NodeSnapshot]): boolean =>
    sent[index] !== (sent[index] = JSON.stringify(node))
  try {
    for await (const view of views) {
      const { nodes } = view.snapshot
      const snapshot = { ...view.snapshot, nodes: [], edges: [], waves: [], bottlenecks: [] }
      const changed = view.snapshot === last ? [] : [...nodes.entries()].filter(isNews)
      ;[last, sent.length] = [view.snapshot, nodes.length]
      yield `${JSON.stringify({ ...view, snapshot, changed })}\n`
    }
  } catch (error) {
    yield `${JSON.stringify({ error: Refusal.from(error) })}\n`
  }
}
