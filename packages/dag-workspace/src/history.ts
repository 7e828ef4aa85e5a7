import { decode, Git, records } from "./git.ts"

export interface LandedCommit {
  commit: string
  tree: string
  parents: string[]
  runId?: string
  nodeId?: string
}

/** The patch between two commits or trees, with paths from the top of the repository. */
export function diffOf(cwd: string, from: string, to: string): AsyncIterable<Uint8Array> {
  return streamDiff(new Git({ cwd }), from, to)
}

export function streamDiff(git: Git, from: string, to: string): AsyncIterable<Uint8Array> {
  const plain = ["--no-ext-diff", "--no-textconv", "--no-color"]
  return git.stream(["diff-tree", "-r", "-p", "--find-renames", ...plain, "--end-of-options", from, to, "--"])
}

/** The commits after `from` up to `to`, along first parents, oldest first. */
export async function readCommits(cwd: string, from: string, to: string): Promise<LandedCommit[]> {
  const format = "--format=%H %T %P%n%B%x00"
  const args = ["rev-list", "--first-parent", "--reverse", format, "--end-of-options", `${from}..${to}`, "--"]
  return records(decode(await new Git({ cwd }).run(args))).map((record) => {
    const [, ids, ...message] = record.trim().split("\n")
    const [commit, tree, ...parents] = ids!.trim().split(" ")
    const trailers = message.slice(message.lastIndexOf("") + 1)
    const [runId, nodeId] = [trailer(trailers, "Dag-Run: "), trailer(trailers, "Dag-Node: ")]
    return { commit: commit!, tree: tree!, parents, ...(runId && { runId }), ...(nodeId && { nodeId }) }
  })
}

function trailer(lines: string[], start: string): string | undefined {
  const value = lines.findLast((line) => line.startsWith(start))?.slice(start.length)
  try {
    return value?.startsWith('"') ? (JSON.parse(value) as string) : value
  } catch {
    return value
  }
}
