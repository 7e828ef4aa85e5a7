import type { Evidence, NodeSnapshot, Span } from "@omo-dag/engine"
import { oneLine } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useLayoutEffect, useRef } from "preact/hooks"
import { useAnswer } from "../data/use-answer.ts"
import { useKeys } from "../keys.ts"
import { Diff } from "../parts/diff.tsx"
import { EvidenceList } from "../parts/evidence.tsx"
import { IconButton, State } from "../parts/icons.tsx"
import { titleOf } from "../parts/node-link.tsx"
import { Tabs } from "../parts/tabs.tsx"
import { useScene } from "../run/scene.ts"
import { MessageForm, NodeControls } from "./controls.tsx"
import { Overview } from "./overview.tsx"
import { Output, Transcript } from "./texts.tsx"

export function NodePanel(): JSX.Element {
  const { selected: node, route, link } = useScene()
  const panel = useRef<HTMLElement>(null)
  const opener = useRef(document.activeElement as HTMLElement)
  const close = (): void => {
    location.assign(link({}, "bare"))
    opener.current.focus()
  }
  useKeys({ Escape: close })
  // The search keeps the focus, to go on to its next match.
  useLayoutEffect(() => void (opener.current.matches("input") || panel.current!.focus()), [])
  return (
    <aside class="panel" ref={panel} tabIndex={-1} aria-label={`Node ${oneLine(route.node!)}`}>
      <header>
        <h2>{oneLine(route.node!)}</h2>
        {node && <State state={node.state} />}
        <IconButton icon="close" label="Close the node" onClick={close} />
        {node && titleOf(node) && <p>{titleOf(node)}</p>}
      </header>
      {node ? <Details node={node} /> : <p class="aside">The run has no such node.</p>}
    </aside>
  )
}

function Details({ node }: { node: NodeSnapshot }): JSX.Element {
  const { run, runId, route, link } = useScene()
  const { id: nodeId, state, attempt: launches, evidence = [], outputBytes, childCount } = node
  const hasWorked = launches > 0 && childCount === undefined
  const version = `${state} ${node.phase} ${launches} ${evidence.length}`
  const timeline = useAnswer("timeline", hasWorked ? { runId } : undefined, version)
  const attempts = timeline.value?.spans.filter((span) => span.nodeId === nodeId && span.kind === "attempt") ?? []
  const tabs = Object.entries({
    overview: true,
    transcript: hasWorked,
    output: outputBytes !== undefined,
    changes: hasWorked && run.snapshot.base,
    checks: evidence.length > 0,
  }).flatMap(([name, isThere]) => (isThere ? name : []))
  const tab = tabs.includes(route.tab!) ? route.tab! : "overview"
  const attempt = route.attempt && Math.min(route.attempt, launches)

  return (
    <>
      <NodeControls node={node} />
      <Tabs label="Parts of the node" names={tabs} current={tab} href={(name) => link({ tab: name })} />
      {launches > 1 && ["transcript", "changes", "checks"].includes(tab) && (
        <nav class="attempt-picker" aria-label="Attempts">
          <a href={link({ attempt: undefined })} aria-current={!attempt}>
            {tab === "transcript" ? "Newest" : tab === "changes" ? "Result" : "All"}
          </a>
          {Array.from({ length: launches }, (_, index) => (
            <a href={link({ attempt: index + 1 })} aria-current={attempt === index + 1}>
              Attempt {index + 1}
            </a>
          ))}
        </nav>
      )}
      <div class={`pane ${tab}`} key={`${tab} ${attempt}`}>
        {tab === "overview" && <Overview node={node} attempts={attempts} />}
        {tab === "transcript" && <Transcript key={attempt ?? launches} nodeId={nodeId} attempt={attempt ?? launches} />}
        {tab === "output" && <Output key={node.completedAt} nodeId={nodeId} />}
        {tab === "changes" && <Diff input={{ runId, nodeId, attempt }} version={version} />}
        {tab === "checks" && <Checks evidence={evidence} attempts={attempts} attempt={attempt} />}
      </div>
      <MessageForm node={node} />
    </>
  )
}

function Checks(props: { evidence: Evidence[]; attempts: Span[]; attempt?: number }): JSX.Element {
  const { evidence, attempts, attempt } = props
  const isWanted = ({ at }: { at: string }): boolean =>
    attempts.findLast(({ startedAt }) => startedAt < at)?.attempt === attempt
  const list = attempt ? evidence.filter(isWanted) : evidence
  return list.length > 0 ? <EvidenceList list={list} /> : <p class="aside">No check ran on this attempt.</p>
}
