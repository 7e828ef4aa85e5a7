import { type Cause, formatDuration, type NodeSnapshot, type Span } from "@omo-dag/engine"
import { dayAndTime, oneLine, plainText } from "@omo-dag/engine/text"
import type { ComponentChildren, JSX } from "preact"
import { useAnswer } from "../data/use-answer.ts"
import { EvidenceList } from "../parts/evidence.tsx"
import { cost, tokens } from "../parts/format.ts"
import { StateIcon } from "../parts/icons.tsx"
import { shown } from "../parts/legible.ts"
import { NodeLink } from "../parts/node-link.tsx"
import { Awaited } from "../parts/notices.tsx"
import { useScene } from "../run/scene.ts"
import { Transcript } from "./texts.tsx"

const MOST_LINKS = 24
const TASKS = { agent: "Prompt", category: "Prompt", command: "Command", approval: "Question" }

export function Overview({ node, attempts }: { node: NodeSnapshot; attempts: Span[] }): JSX.Element {
  const { run, runId, now, link } = useScene()
  const { id, state, attempt, route, prompt, output, outputBytes = 0, dependsOn, parentId, childCount } = node
  const { nodes, lastSeq } = run.snapshot
  // Its words hold times, which grow stale with no event.
  const why = useAnswer("why", { runId, nodeId: id }, state === "completed" || `${lastSeq} ${now.slice(0, 18)}`)
  const causes = why.value?.state === state ? why.value.causes : undefined
  const idsOf = (fits: (other: NodeSnapshot) => boolean): string[] => nodes.filter(fits).map((other) => other.id)
  const isTold = state !== "completed" && childCount === undefined && attempt > 0 && !output
  return (
    <>
      {causes ? <Causes causes={causes} more={why.value!.moreCauses} /> : <Awaited fault={why.fault} />}
      <Facts node={node} />
      {isTold && (
        <Section title={state === "running" ? "Live transcript" : "Transcript"}>
          <Transcript key={attempt} nodeId={id} attempt={attempt} />
        </Section>
      )}
      {output && (
        <Section title="Output">
          <pre tabIndex={0}>{shown(output)}</pre>
          {outputBytes > new Blob([output]).size && (
            <a href={link({ tab: "output" })}>See more of its {outputBytes.toLocaleString("en")} bytes</a>
          )}
        </Section>
      )}
      <Section title={TASKS[route.kind]}>
        <pre class={route.kind === "command" ? "" : "prose"} tabIndex={0}>
          {plainText(prompt)}
        </pre>
      </Section>
      {attempts.length > 0 && (
        <Section title="Attempts">
          <ol class="attempts">
            {attempts.map((span) => (
              <Attempt {...span} />
            ))}
          </ol>
        </Section>
      )}
      <Links title="Item of" ids={parentId === undefined ? [] : [parentId]} />
      <Links title="Items" ids={idsOf((other) => other.parentId === id)} />
      <Links title="Depends on" ids={dependsOn} />
      <Links title="Needed by" ids={idsOf((other) => other.parentId === undefined && other.dependsOn.includes(id))} />
    </>
  )
}

function Section({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
  )
}

function Causes({ causes, more }: { causes: Cause[]; more: number }): JSX.Element {
  const { link } = useScene()
  return (
    <ul class="causes" aria-label="Why">
      {causes.map(({ nodeId, state, depth, message, history = [], evidence }) => (
        <li style={{ marginLeft: `${Math.min(depth, 4) * 14}px` }}>
          <StateIcon state={state} />
          <div>
            <p>{depth > 0 ? <a href={link({ node: nodeId }, "bare")}>{plainText(message)}</a> : plainText(message)}</p>
            {history.map((moment) => (
              <small>
                {dayAndTime(moment.at)} {plainText(moment.message)}
              </small>
            ))}
            {evidence && <EvidenceList list={[evidence]} />}
          </div>
        </li>
      ))}
      {more > 0 && <li class="aside">and {more} more</li>}
    </ul>
  )
}

function Facts({ node }: { node: NodeSnapshot }): JSX.Element {
  const { standing, spent } = useScene()
  const { route, runStats, commit, remote } = node
  const facts = {
    Agent: route.kind === "agent" ? route.agent : route.kind === "category" && route.category,
    Model: route.kind === "agent" && route.model,
    Time: standing(node).time,
    Cost: cost(spent(node).usd),
    Tokens: tokens(spent(node).tokens),
    "Tool calls": runStats?.tool_calls,
    Commit: commit?.slice(0, 7),
    Queue: remote?.queue,
    Worker: remote && (remote.worker ?? "none yet"),
  }
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, fact]) =>
          !!fact && (
            <div>
              <dt>{name}</dt>
              <dd>{oneLine(String(fact))}</dd>
            </div>
          ),
      )}
    </dl>
  )
}

function Attempt({ attempt, startedAt, endedAt, ok, message, runStats }: Span): JSX.Element {
  const { link, selected } = useScene()
  const isLive = selected!.state === "running" && selected!.attempt === attempt
  const length = endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt))
  return (
    <li>
      <a href={link({ tab: "transcript", attempt })}>
        <StateIcon state={ok ? "completed" : ok === false ? "failed" : isLive ? "running" : "cancelled"} />
        Attempt {attempt}
      </a>
      <small>{[dayAndTime(startedAt), length, cost(runStats?.cost_usd)].filter(Boolean).join(" · ")}</small>
      {message && <p>{oneLine(message)}</p>}
    </li>
  )
}

function Links({ title, ids }: { title: string; ids: string[] }): JSX.Element | null {
  if (ids.length === 0) return null
  return (
    <Section title={title}>
      <div class="links">
        {ids.slice(0, MOST_LINKS).map((id) => (
          <NodeLink id={id} />
        ))}
        {ids.length > MOST_LINKS && <small>and {ids.length - MOST_LINKS} more</small>}
      </div>
    </Section>
  )
}
