import { formatDuration, type Span } from "@omo-dag/engine"
import { dayAndTime, oneLine } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useMemo, useState } from "preact/hooks"
import { useAnswer } from "../data/use-answer.ts"
import { cost } from "../parts/format.ts"
import { NodeLink } from "../parts/node-link.tsx"
import { Awaited, Empty } from "../parts/notices.tsx"
import { Rows } from "../parts/rows.tsx"
import { ZoomButtons } from "../parts/zoom-buttons.tsx"
import { useScene } from "../run/scene.ts"
import { scaleOf, type Stretch } from "./scale.ts"

const MOST_ZOOM = 64
const TICKS = 8

type Look = "attempt" | "check" | "git" | "wait" | "queued"

const KINDS: Record<Span["kind"], [look: Look, name: string]> = {
  setup: ["git", "Setting up"],
  attempt: ["attempt", "Attempt"],
  check: ["check", "Check"],
  review: ["check", "Review"],
  landing: ["git", "Landing"],
  queued: ["queued", "Waiting for a slot"],
  approval: ["wait", "Waiting for approval"],
  backoff: ["wait", "Back-off"],
  usage_limit: ["wait", "Usage limit"],
  paused: ["wait", "Paused"],
}

const LEGEND = {
  attempt: "Attempt",
  "attempt failed": "Failed attempt",
  check: "Check",
  failed: "Failed check",
  git: "Setup, git",
  wait: "Wait",
  queued: "Queued",
}

export function Timeline(): JSX.Element {
  const { run, runId, now, isAtWork, matches, selected, link, byId } = useScene()
  const { lastSeq, status } = run.snapshot
  const { value, fault } = useAnswer("timeline", { runId }, `${lastSeq} ${status}`)
  const [zoom, setZoom] = useState(1)
  const [isPathOnly, setPathOnly] = useState(false)
  const lanes = useMemo(() => lanesOf(value?.spans ?? []), [value])
  if (!value) return <Awaited fault={fault} />
  if (lanes.length === 0) return <Empty title="Nothing has started yet" />

  const end = isAtWork && now > value.endedAt ? now : value.endedAt
  const stretchOf = ({ startedAt, endedAt = end }: Pick<Span, "startedAt" | "endedAt">): Stretch => [
    Date.parse(startedAt),
    Date.parse(endedAt),
  ]
  const whole = stretchOf({ startedAt: value.startedAt })
  const scale = scaleOf(whole, value.spans.filter(isWork).map(stretchOf))
  const place = ([fromMs, toMs]: Stretch): Record<string, string> => ({
    left: `${100 * scale.at(fromMs)}%`,
    width: `${100 * (scale.at(toMs) - scale.at(fromMs))}%`,
  })
  const ticks = scale.ticks(TICKS * zoom)
  const path = new Set<string | undefined>(value.path.map(({ nodeId }) => nodeId))
  // A fan-out's own work is only to gather its items.
  const isShown = (id: string): boolean =>
    !byId.get(id)?.childCount && (matches?.has(id) ?? true) && (!isPathOnly || path.has(id))
  const shown = lanes.filter(([id]) => (id === undefined ? !matches : isShown(id)))

  const bar = (span: Span): JSX.Element => {
    const { nodeId, kind, attempt, ok, label, message, runStats, startedAt, endedAt } = span
    const [look, name] = KINDS[kind]
    const [fromMs, toMs] = stretchOf(span)
    const length = formatDuration(Math.max(0, toMs - fromMs))
    const heading = [name, attempt, label && oneLine(label)].filter(Boolean).join(" ")
    const facts = [`${length} from ${dayAndTime(startedAt)}`, cost(runStats?.cost_usd)].filter(Boolean).join(" · ")
    const tab = look === "attempt" ? "transcript" : look === "check" ? "checks" : undefined
    return (
      <a
        class={`span ${look} ${ok === false ? "failed" : ""} ${endedAt ? "" : "open"}`}
        style={place([fromMs, toMs])}
        href={link(nodeId === undefined ? { view: "landed" } : { node: nodeId, tab, attempt })}
        title={[heading, facts, message && oneLine(message)].filter(Boolean).join("\n")}
        tabIndex={-1}
      >
        <span>{look === "wait" ? `${name} · ${length}` : (look === "attempt" || look === "check") && length}</span>
      </a>
    )
  }

  return (
    <div class="timeline">
      <Rows
        name="lanes"
        label="Timeline"
        items={shown}
        sought={shown.findIndex(([id]) => selected && id === selected.id)}
        zoom={zoom}
        header={
          <>
            <span role="columnheader">Node</span>
            <span class="track" role="columnheader">
              {ticks.map((ms) => (
                <small style={place([ms, ms])}>
                  {ms === whole[0] ? dayAndTime(value.startedAt) : `+${formatDuration(ms - whole[0])}`}
                </small>
              ))}
              {scale.cuts.map((cut) => (
                <small class="cut" style={place(cut)} title="No work was done in this time, which is not to scale">
                  {formatDuration(cut[1] - cut[0])}
                </small>
              ))}
            </span>
          </>
        }
        backdrop={
          <div class="rules" aria-hidden>
            {ticks.map((ms) => (
              <i style={place([ms, ms])} />
            ))}
            {scale.cuts.map((cut) => (
              <i class="cut" style={place(cut)} />
            ))}
          </div>
        }
        row={([id, spans]) => (
          <div
            key={id}
            class={path.has(id) ? "row critical" : "row"}
            role="row"
            aria-current={selected && id === selected.id}
          >
            <span role="rowheader">
              {id === undefined ? <small>The run as a whole</small> : <NodeLink id={id} hasTitle />}
            </span>
            <span class="track" role="cell">
              {spans.map(bar)}
            </span>
          </div>
        )}
      />
      <footer>
        <ZoomButtons
          onZoom={(steps) => setZoom(Math.min(MOST_ZOOM, Math.max(1, zoom * 2 ** steps)))}
          onFit={() => setZoom(1)}
        />
        <label class="legend critical">
          <input type="checkbox" checked={isPathOnly} onChange={() => setPathOnly(!isPathOnly)} />
          Only the path that decided the duration
        </label>
        {Object.entries(LEGEND).map(([look, name]) => (
          <span class="legend">
            <i class={`span ${look}`} />
            {name}
          </span>
        ))}
      </footer>
    </div>
  )
}

function isWork({ kind }: Span): boolean {
  return !["wait", "queued"].includes(KINDS[kind][0])
}

/** Each node's spans, in the order in which the nodes left the queue, and last those of the run. */
function lanesOf(spans: Span[]): [nodeId: string | undefined, spans: Span[]][] {
  const rank = ([id, own]: [string | undefined, Span[]]): number =>
    id === undefined ? Infinity : Date.parse(own.find(({ kind }) => kind !== "queued")?.startedAt ?? "9999")
  return [...Map.groupBy(spans, ({ nodeId }) => nodeId)]
    .map((lane) => ({ lane, rank: rank(lane) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ lane }) => lane)
}
