import type { JSX } from "preact"
import { useLayoutEffect, useMemo, useRef } from "preact/hooks"
import { MOST_CHARS, useText } from "../data/use-text.ts"
import { Awaited } from "../parts/notices.tsx"
import { Rest } from "../parts/rest.tsx"
import { useScene } from "../run/scene.ts"

/** How the drivers of Pi and ACP begin each entry. */
const ENTRY = /^(?=\[(?:user|assistant|tool|result|tool error|error)\] )/m
const NEAR_END_PX = 24

/** It follows the end, unless the reader has scrolled up. */
export function Transcript({ nodeId, attempt }: { nodeId: string; attempt: number }): JSX.Element {
  const { runId, byId } = useScene()
  const { state, attempt: newest } = byId.get(nodeId)!
  const isLive = state === "running" && attempt === newest
  const input = { runId, nodeId, attempt }
  const { text, isCut, fault } = useText("logs", { ...input, follow: true, tailBytes: MOST_CHARS }, isLive)
  const scroller = useRef<HTMLPreElement>(null)
  const isAtEnd = useRef(true)
  useLayoutEffect(() => void (isAtEnd.current && scroller.current?.scrollTo(0, scroller.current.scrollHeight)), [text])
  const entries = useMemo(
    () =>
      text
        ?.split(ENTRY)
        .map((entry) => <span data-entry={ENTRY.test(entry) && entry.slice(1, entry.indexOf("]"))}>{entry}</span>),
    [text],
  )
  if (!text && !fault && isLive) return <p class="aside">It has printed nothing yet.</p>
  if (text === undefined) return <Awaited fault={fault} />
  if (text === "") return <p class="aside">It printed nothing.</p>
  return (
    <>
      {isCut && <Rest verb="logs" {...input} />}
      <pre
        class="log"
        ref={scroller}
        tabIndex={0}
        role="log"
        aria-label="Transcript"
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
          (isAtEnd.current = scrollTop + clientHeight > scrollHeight - NEAR_END_PX)
        }
      >
        {entries}
      </pre>
    </>
  )
}

export function Output({ nodeId }: { nodeId: string }): JSX.Element {
  const { runId } = useScene()
  const { text, isCut, fault } = useText("output", { runId, nodeId })
  if (text === undefined) return <Awaited fault={fault} />
  if (text === "") return <p class="aside">Its output is empty.</p>
  return (
    <>
      {isCut && <Rest verb="output" runId={runId} nodeId={nodeId} />}
      <pre class="log" tabIndex={0}>
        {text}
      </pre>
    </>
  )
}
