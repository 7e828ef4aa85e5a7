import type { RunRow } from "@omo-dag/engine"
import { dayAndTime, oneLine, PAUSES, plainText, shortId, tally } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useAnswer } from "../data/use-answer.ts"
import { useNow } from "../data/use-now.ts"
import { Command } from "../parts/command.tsx"
import { cost, statusWord } from "../parts/format.ts"
import { State } from "../parts/icons.tsx"
import { Awaited, Break, Empty } from "../parts/notices.tsx"
import { Progress } from "../parts/progress.tsx"
import { TopBar } from "../parts/top-bar.tsx"
import { hrefOf } from "../route.ts"

export function RunList(): JSX.Element {
  const second = useNow(true).slice(0, 19)
  const { value, fault } = useAnswer("list", {}, second)
  const { runs = [], damaged = [] } = value ?? {}
  return (
    <>
      <TopBar title="Runs" />
      <Break fault={fault} />
      <main class="sheet">
        {!value ? (
          !fault && <Awaited fault={fault} />
        ) : runs.length + damaged.length === 0 ? (
          <Empty title="This project has no runs yet">
            <p>Write a plan and run it. It will show here at once.</p>
            <Command text="dag init" /> <Command text="dag run PLAN" />
          </Empty>
        ) : (
          <>
            <h1>Runs{runs[0] && ` of ${oneLine(runs[0].project.split("/").at(-1)!)}`}</h1>
            <ul class="run-list">
              {runs.map((run) => (
                <Run key={run.runId} {...run} />
              ))}
              {damaged.map(({ runId, message }) => (
                <li key={runId} class="damaged">
                  <State state="failed" word="damaged" />
                  <span>
                    <b>{shortId(runId)}</b>
                    <small>{plainText(message)}</small>
                  </span>
                </li>
              ))}
            </ul>
          </>
        )}
      </main>
    </>
  )
}

function Run(run: RunRow): JSX.Element {
  const { runId, name, status, pause, branch, counts, updatedAt } = run
  return (
    <li>
      <a href={hrefOf({ run: runId })}>
        <State state={status} word={statusWord(run)} />
        <span>
          <b>{oneLine(name)}</b>
          <small>{[shortId(runId), branch, pause && PAUSES[pause.reason]].filter(Boolean).join(" · ")}</small>
        </span>
        <span>
          <Progress counts={counts} />
          <small>{tally(counts)}</small>
        </span>
        <span class="when">
          <time dateTime={updatedAt}>{dayAndTime(updatedAt)}</time>
          <small>{cost(run.spent?.usd)}</small>
        </span>
      </a>
    </li>
  )
}
