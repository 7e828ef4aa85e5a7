import { oneLine, plainText, shortId } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useState } from "preact/hooks"
import { Refused } from "../data/api.ts"
import { useAnswer } from "../data/use-answer.ts"
import { useNow } from "../data/use-now.ts"
import { type LiveRun, useRun } from "../data/use-run.ts"
import { Graph } from "../graph/graph.tsx"
import { NodePanel } from "../node/panel.tsx"
import { statusWord } from "../parts/format.ts"
import { State } from "../parts/icons.tsx"
import { Awaited, Break, Empty } from "../parts/notices.tsx"
import { TopBar } from "../parts/top-bar.tsx"
import type { Route } from "../route.ts"
import { Timeline } from "../timeline/timeline.tsx"
import { Events } from "./events.tsx"
import { Landed } from "./landed.tsx"
import { Needs } from "./needs.tsx"
import { NodeTable } from "./node-table.tsx"
import { RunControls } from "./run-controls.tsx"
import { type Filter, SceneContext, sceneOf } from "./scene.ts"
import { Summary } from "./summary.tsx"
import { Toolbar } from "./toolbar.tsx"

const VIEWS = new Map([
  ["graph", Graph],
  ["timeline", Timeline],
  ["nodes", NodeTable],
  ["landed", Landed],
  ["events", Events],
])

const FAULT_TITLES: Record<string, string> = {
  run_not_found: "There is no such run",
  journal_corrupt: "This run is damaged",
}

export function RunPage({ runId, route }: { runId: string; route: Route }): JSX.Element {
  const { value, fault } = useRun(runId)
  if (value) return <Run run={value} route={route} fault={fault} />
  return (
    <>
      <TopBar title={oneLine(runId)} />
      {fault instanceof Refused ? (
        <Empty title={FAULT_TITLES[fault.code] ?? "This run cannot be shown"}>
          <p role="alert">{plainText(fault.message)}</p>
          <a href="#/">See the project's runs</a>
        </Empty>
      ) : fault ? (
        <Break fault={fault} />
      ) : (
        <Awaited fault={fault} />
      )}
    </>
  )
}

function Run({ run, route, fault }: { run: LiveRun; route: Route; fault: unknown }): JSX.Element {
  const { runId, name, status, lastSeq, counts } = run.snapshot
  const view = VIEWS.has(route.view!) ? route.view! : "graph"
  const View = VIEWS.get(view)!
  const [filter, setFilter] = useState<Filter>({ words: "" })
  const now = useNow(!fault && (status === "running" || counts.running + counts.blocked > 0))
  // While a run is running, the live view has all that the summary needs.
  const report = useAnswer(
    "report",
    status !== "running" || view === "landed" ? { runId } : undefined,
    `${lastSeq} ${status}`,
  )
  const scene = sceneOf(run, { ...route, view }, filter, report, now)
  const { length } = scene.needs
  return (
    <SceneContext value={scene}>
      <TopBar title={`${length > 0 ? `(${length}) ` : ""}${oneLine(name)}: ${statusWord(run.snapshot)}`}>
        <h1>{oneLine(name)}</h1>
        <State state={status} word={statusWord(run.snapshot)} />
        <code class="run-id" title={runId}>
          {shortId(runId)}
        </code>
        <RunControls />
      </TopBar>
      <Break fault={fault} />
      <main class={fault ? "run stale" : "run"} data-seq={lastSeq}>
        <div class="stage">
          <Summary />
          <Needs />
          <Toolbar views={[...VIEWS.keys()]} filter={filter} onFilter={setFilter} />
          <View />
        </div>
        {route.node !== undefined && <NodePanel key={route.node} />}
      </main>
    </SceneContext>
  )
}
