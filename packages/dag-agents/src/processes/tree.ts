import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises"
import { type ProcessRow, processTable } from "./table.ts"

/** An attempt's process group, with its leader's start time to tell it from a later group of the same number. */
export interface Group {
  id: number
  started?: string
}

/** The processes of some attempts: these, and all their descendants. */
export interface Tree {
  /** A group that is known to be ours, because its leader is our child or was until just now. */
  ownGroup?: number
  /** Groups on record from some time ago. */
  recordedGroups?: Group[]
  marked?: (taskId: string) => boolean
}

const TERM_GRACE_MS = 2000
const MAX_POLL_MS = 100

/** Resolves once the tree is gone: SIGTERM first, then SIGKILL. A process that we may not signal is left alone. */
export async function stopTree(tree: Tree): Promise<void> {
  const killAtMs = performance.now() + TERM_GRACE_MS
  /** Start times by pid. A process stays ours when it loses the parent through which it was found. */
  const known = new Map<number, string>()
  let groups: Set<number> | undefined
  for (let pollMs = 1; ; pollMs = Math.min(2 * pollMs, MAX_POLL_MS)) {
    const rows = await scan()
    const first = !groups
    // The number of a group that has emptied is free for anyone.
    const ours = groups ?? provenGroups(tree, rows)
    const inUse = (groups = new Set(rows.map((row) => row.group).filter((group) => ours.has(group))))
    const members = withDescendants(
      rows,
      (row) => inUse.has(row.group) || known.get(row.pid) === row.started || isMarked(tree, row),
    )
    if (members.size === 0) return

    const overdue = performance.now() >= killAtMs
    const end = overdue ? kill : terminate
    // A group is signalled as one, so that no fork slips through.
    const wholeGroups = first || overdue ? inUse : new Set<number>()
    for (const group of wholeGroups) end(-group)
    for (const { pid, parent, group, started } of members.values()) {
      // A child born during the grace is its parent's way of cleaning up.
      const due = first || overdue || (!known.has(pid) && !members.has(parent))
      if (!due) continue
      if (!wholeGroups.has(group)) end(pid)
      known.set(pid, started)
    }
    await sleep(pollMs)
  }
}

/** Sends one signal to each process of a tree. */
export async function signalTree(tree: Tree, name: NodeJS.Signals): Promise<void> {
  const rows = await scan()
  const groups = provenGroups(tree, rows)
  const members = [...withDescendants(rows, (row) => groups.has(row.group) || isMarked(tree, row)).values()]
  // A member that leads a group is signalled with it, so that no fork slips through.
  for (const { pid, group } of members) signal(pid === group ? -group : pid, name)
}

/** Whether a process, or with a negative number a group, exists and is ours to signal. */
export function signal(target: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, name)
  } catch {
    return false
  }
}

function terminate(target: number): void {
  signal(target, "SIGTERM")
  // A stopped process cannot handle a signal until it continues.
  signal(target, "SIGCONT")
}

function kill(target: number): void {
  signal(target, "SIGKILL")
}

function isMarked({ marked }: Tree, { marker }: ProcessRow): boolean {
  return marker !== undefined && marked !== undefined && marked(marker)
}

/** A recorded group is still the attempt's only if it holds the same leader, or a process with the marker. */
function provenGroups(tree: Tree, rows: ProcessRow[]): Set<number> {
  const recorded = new Map(tree.recordedGroups?.map(({ id, started }) => [id, started]))
  const proofs = rows.filter(
    (row) => recorded.has(row.group) && (recorded.get(row.pid) === row.started || isMarked(tree, row)),
  )
  const groups = new Set(proofs.map((row) => row.group))
  return tree.ownGroup === undefined ? groups : groups.add(tree.ownGroup)
}

function withDescendants(rows: ProcessRow[], isRoot: (row: ProcessRow) => boolean): Map<number, ProcessRow> {
  const children = new Map<number, ProcessRow[]>(rows.map((row) => [row.pid, []]))
  for (const row of rows) children.get(row.parent)?.push(row)
  const members = new Map(rows.filter(isRoot).map((row) => [row.pid, row]))
  for (const pid of members.keys()) for (const child of children.get(pid)!) members.set(child.pid, child)
  for (const { pid, zombie } of members.values()) if (zombie || !signal(pid, 0)) members.delete(pid)
  return members
}

let nextScan: Promise<ProcessRow[]> | undefined

/** Every other process, read after this call. Trees that are stopped together share one reading. */
function scan(): Promise<ProcessRow[]> {
  return (nextScan ??= nextTurn().then(() => {
    nextScan = undefined
    return processTable.all().filter((row) => row.pid !== process.pid)
  }))
}
