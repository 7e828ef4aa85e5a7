import type { Finding, NodeId } from "@omo-dag/core"
import type { Tampering } from "./owner.ts"

/** The journal's sync does nothing. No kill of a process would ever show it. */
export const missingSync: Tampering = {
  disk: (disk) => ({ ...disk, open: (path, mode) => ({ ...disk.open(path, mode), sync: async () => {} }) }),
}

/** The loop is told that a launch is on record while the write is still under way. */
export const launchBeforeRecord: Tampering = {
  journal: (journal) => ({
    close: () => journal.close(),
    append(events) {
      const written = journal.append(events)
      if (!events.some(({ type }) => type === "dag.node.task-attached")) return written
      written.catch(() => {})
      return Promise.resolve()
    },
  }),
}

/** Outcomes are filed by node and not by launch, so one that was folded is folded again into the next launch. */
export const doubleFold: Tampering = {
  findings(onFinding, state) {
    const ends = new Map<NodeId, Finding>()
    return (taskId, finding) => {
      const nodeId = state.running.get(taskId)?.id
      if (!nodeId || finding.kind !== "ended") return onFinding(taskId, finding)
      if (!ends.has(nodeId)) ends.set(nodeId, finding)
      onFinding(taskId, ends.get(nodeId)!)
    }
  },
}

/** A candidate's checks are reported as passed, and never run. */
export const uncheckedLanding: Tampering = {
  workspace: (workspace, onResult) => ({
    stop: (id) => workspace.stop(id),
    perform(order) {
      const { id, nodeId, operation } = order
      if (!nodeId || operation.kind !== "check" || !operation.seat) return workspace.perform(order)
      const identity = { branch: "", head: operation.seat.commit, index: "", tree: "" }
      onResult(id, { before: identity, after: identity, changed: [], code: 0, stdout: "", stderr: "" })
    },
  }),
}
