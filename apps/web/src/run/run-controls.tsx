import { spentBudgets } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { AskingControl, Control } from "../parts/controls.tsx"
import { cancel, pause, resume } from "./acts.ts"
import { useScene } from "./scene.ts"

const BUDGETS = { time: "Time, such as 1h30m", tokens: "Tokens", usd: "Dollars" }

export function RunControls(): JSX.Element {
  const { runId, run, isAtWork } = useScene()
  const { status, pause: paused } = run.snapshot
  return (
    <span class="buttons">
      {status === "running" && (
        <Control label="Pause" hint="Start nothing new, and let attempts finish" act={() => pause({ runId })} />
      )}
      {paused && isAtWork && (
        <Control label="Stop now" hint="Also stop the attempts in flight" act={() => pause({ runId, now: true })} />
      )}
      {paused && paused.reason !== "approval" && <Resume />}
      {(paused ?? status === "running") && (
        <AskingControl
          label="Cancel"
          tone="danger"
          question="Cancel this run?"
          confirm="Cancel the run"
          act={() => cancel({ runId })}
        >
          <p>Attempts in flight are stopped. Finished nodes keep their results, and the rest can be retried.</p>
        </AskingControl>
      )}
    </span>
  )
}

function Resume(): JSX.Element {
  const { runId, run } = useScene()
  const spent = spentBudgets(run.snapshot.budget)
  if (spent.length === 0) return <Control label="Resume" tone="primary" act={() => resume({ runId })} />
  const raise = ({ time, tokens, usd }: Record<string, string>): Promise<string> =>
    resume({ runId, budget: { time, tokens: tokens ? Number(tokens) : undefined, usd: usd ? Number(usd) : undefined } })
  return (
    <AskingControl label="Resume" tone="primary" question="Raise the budget" confirm="Raise and resume" act={raise}>
      <p>Give the new total, which includes what is already spent.</p>
      {spent.map((unit) => (
        <label>
          {BUDGETS[unit]}
          <input name={unit} required autofocus pattern={unit === "time" ? undefined : "[0-9]+(\\.[0-9]+)?"} />
        </label>
      ))}
    </AskingControl>
  )
}
