import { joinWords, type RunEvent } from "@omo-dag/engine"
import { dayAndTime, DETAIL_CHARS, gist } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useRef } from "preact/hooks"
import { call } from "../data/api.ts"
import { useLatest } from "../data/use-answer.ts"
import { NodeLink } from "../parts/node-link.tsx"
import { Awaited } from "../parts/notices.tsx"
import { Rows } from "../parts/rows.tsx"
import { useScene } from "./scene.ts"

const MOST_EVENTS = 5000
/** The fields that say most, wherever in an event they are. */
const TELLING = ["kind", "reason", "attempt", "agent", "command", "criterion", "passed", "delivery", "message"]

interface Entry {
  seq: number
  at: string
  type: string
  nodeId?: string
  text: string
}

/** The journal's last events, newest first. After a break it asks for those past the last `seq` that it has. */
export function Events(): JSX.Element {
  const { run, runId, matches } = useScene()
  const { lastSeq } = run.snapshot
  const held = useRef<Entry[]>([])
  const { value, fault } = useLatest(runId, lastSeq, async (signal) => {
    for (let hasMore = true; hasMore;) {
      const sinceSeq = Math.max(held.current[0]?.seq ?? 0, lastSeq - MOST_EVENTS)
      const page = await call("history", { runId, sinceSeq, limit: MOST_EVENTS }, signal)
      held.current = [...page.events.map(entryOf).reverse(), ...held.current].slice(0, MOST_EVENTS)
      hasMore = page.hasMore
    }
    return held.current
  })
  if (!value) return <Awaited fault={fault} />
  return (
    <Rows
      name="events"
      label="Events"
      items={matches ? value.filter(({ nodeId }) => matches.has(nodeId!)) : value}
      header={["Seq", "Time", "Event", "Node", value.at(-1)!.seq > 1 ? `The last ${value.length} events` : ""].map(
        (name) => (
          <span role="columnheader">{name}</span>
        ),
      )}
      row={({ seq, at, type, nodeId, text }) => (
        <div key={seq} class="row" role="row">
          <small role="cell">{seq}</small>
          <small role="cell">{dayAndTime(at)}</small>
          <span role="cell">{type}</span>
          <span role="cell">{nodeId !== undefined && <NodeLink id={nodeId} />}</span>
          <span role="cell" title={text}>
            {text}
          </span>
        </div>
      )}
    />
  )
}

function entryOf(event: RunEvent): Entry {
  const { seq, at, type } = event
  const words =
    type === "dag.node.transitioned"
      ? [`${event.from} → ${event.to}`, (event.error ?? event.limit)?.message]
      : particulars(event)
  return {
    seq,
    at,
    type: type.replace("dag.", ""),
    nodeId: "nodeId" in event ? event.nodeId : undefined,
    text: gist(words.filter(Boolean).join(" · "), DETAIL_CHARS),
  }
}

function particulars(part: object): string[] {
  return Object.entries(part).flatMap(([name, value]: [string, string | object | null]) => {
    if (typeof value === "object") return Array.isArray(value) ? [] : particulars(value ?? {})
    if (!TELLING.includes(name)) return []
    if (name === "passed") return value ? "passed" : "failed"
    if (name === "command") return joinWords([value, ...((part as { args?: string[] }).args ?? [])])
    return name === "attempt" ? `attempt ${value}` : value
  })
}
