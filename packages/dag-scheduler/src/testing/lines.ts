import type { StoredEvent } from "@omo-dag/core"

/** `name=value` for each field that says something. Fingerprints are left out, since nobody can read them. */
export function fieldsOf(fields: object): string {
  return Object.entries(fields)
    .filter(([name, value]) => value !== undefined && value.length !== 0 && !/fingerprint/i.test(name))
    .map(
      ([name, value]) =>
        `${name}=${[value]
          .flat()
          .map((item) => item.nodeId ?? item)
          .join(",")}`,
    )
    .join(" ")
}

export function eventLine(event: StoredEvent): string {
  return `${event.type.replace(/^dag\.(node\.)?/, "")} ${detailOf(event)}`.replace(/^transitioned /, "").trim()
}

function detailOf(event: StoredEvent): string {
  switch (event.type) {
    case "dag.node.transitioned": {
      const { nodeId, from, to, reason, error } = event
      return `${nodeId}: ${from} -> ${to} (${[...Object.values(reason), error?.code].filter(Boolean).join(" ")})`
    }
    case "dag.wave.started":
    case "dag.wave.completed":
      return `${event.waveIndex} ${event.nodeIds.join(",")}`
    case "dag.node.task-attached":
    case "dag.node.reused":
      return `${event.nodeId} ${event.taskId}`
    case "dag.node.stopping":
      return `${event.nodeId} (${event.cause})`
    case "dag.node.steered":
      return `${event.nodeId} (${event.delivery})`
    case "dag.node.retried":
      return `${event.nodeId} ${fieldsOf({ execAttempt: event.execAttempt, promptChanged: event.promptChanged || undefined })}`
    case "dag.run.failed":
      return `error=${event.error.nodeId ?? event.error.code}`
    case "dag.run.completed":
      return event.accepted ? "accepted" : ""
    case "dag.agent.limited":
      return `${event.agent} until ${Date.parse(event.until)}${event.isGuess ? " (a guess)" : ""}`
    case "dag.node.rejected":
      return `${event.nodeId} (${event.error.code})`
    default: {
      const { type: _type, seq: _seq, at: _at, receipt: _receipt, ...fields } = event
      return fieldsOf({ ...fields, counts: undefined, workspace: undefined, accepted: undefined, spec: undefined })
    }
  }
}
