import { formatDuration, plural, type Snapshot, statsOf } from "@omo-dag/engine"
import { dayAndTime, elapsed, oneLine, restraints } from "@omo-dag/engine/text"
import type { ComponentChildren, JSX } from "preact"
import { Command } from "../parts/command.tsx"
import { cost, ticking, tokens } from "../parts/format.ts"
import { Progress } from "../parts/progress.tsx"
import { useScene } from "./scene.ts"

export function Summary(): JSX.Element {
  const { run, now, isAtWork, report, needs, spent, link } = useScene()
  const { status, counts, nodes, branch, createdAt, finalEvidence = [], diagnostics } = run.snapshot
  const told = status !== "running" && report.value?.status === status ? report.value : undefined
  const review = statsOf(finalEvidence)
  const total = (unit: "usd" | "tokens"): number => nodes.reduce((sum, node) => sum + spent(node)[unit], 0)
  const [usd, tokenCount] = [total("usd") + (review?.cost_usd ?? 0), total("tokens") + (review?.total_tokens ?? 0)]
  const remarks = [...restraints(run.snapshot), ...new Set(diagnostics.map(({ message }) => oneLine(message)))]

  return (
    <section class="summary" aria-label="Summary">
      <div class="verdict">
        <p>{told?.verdict ?? progressOf(run.snapshot)}</p>
        <Progress counts={counts} />
        {remarks.length > 0 && (
          <ul class="remarks">
            {remarks.map((remark) => (
              <li>{remark}</li>
            ))}
          </ul>
        )}
        {told?.next && needs.length === 0 && (
          <p class="next">
            Next <Command text={told.next} />
          </p>
        )}
      </div>
      <dl>
        {branch && (
          <Figure name="Landed" note={branch}>
            <a href={link({ view: "landed" })}>{plural(nodes.filter(({ commit }) => commit).length, "commit")}</a>
          </Figure>
        )}
        <Figure
          name="Time"
          note={run.remainingMs ? `about ${formatDuration(run.remainingMs)} left` : `from ${dayAndTime(createdAt)}`}
        >
          {isAtWork ? ticking(createdAt, now) : elapsed(run.snapshot)}
        </Figure>
        <Figure name="Cost" note={tokenCount ? `${tokens(tokenCount)} tokens` : usd ? "" : "none reported"}>
          {cost(usd) || "–"}
        </Figure>
      </dl>
    </section>
  )
}

function progressOf({ status, counts: { completed, total, failed, running, blocked } }: Snapshot): string {
  if (completed === total && status === "running") return "Every node has completed. The final tree is being checked."
  const others = Object.entries({ failed, "at work": running, waiting: blocked }).map(([word, count]) =>
    count > 0 ? `, ${count} ${word}` : "",
  )
  return `${completed} of ${plural(total, "node")} completed${others.join("")}.`
}

function Figure({ name, note, children }: { name: string; note: string; children: ComponentChildren }): JSX.Element {
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        <b>{children}</b>
        <small title={note}>{note}</small>
      </dd>
    </div>
  )
}
