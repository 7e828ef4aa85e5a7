import { type Evidence, joinWords } from "@omo-dag/engine"
import { dayAndTime, oneLine, plainText } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useState } from "preact/hooks"
import { cost } from "./format.ts"
import { State } from "./icons.tsx"
import { shown } from "./legible.ts"

export function EvidenceList({ list }: { list: Evidence[] }): JSX.Element {
  return (
    <>
      {list.map((evidence) => (
        <Finding key={evidence.at + evidence.command} evidence={evidence} />
      ))}
    </>
  )
}

function Finding({ evidence }: { evidence: Evidence }): JSX.Element {
  const { command, args = [], criterion, passed, code, stdout, stderr, fault, workspace, at, runStats } = evidence
  const [isOpen, setOpen] = useState(!passed)
  const facts = [
    code !== null && command && `exit ${code}`,
    `tree ${workspace.tree.slice(0, 7)}`,
    dayAndTime(at),
    cost(runStats?.cost_usd),
  ]
  return (
    <details class="fold" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <code>{oneLine(command === undefined ? `review: ${criterion}` : joinWords([command, ...args]))}</code>
        <State state={passed ? "completed" : "failed"} word={passed ? "passed" : "failed"} />
      </summary>
      {isOpen && (
        <>
          <p class="aside">{facts.filter(Boolean).join(" · ")}</p>
          {[stdout, stderr].map((text) => text.trim() && <pre tabIndex={0}>{shown(text).trimEnd()}</pre>)}
          {fault && !(stdout + stderr).trim() && <pre>{plainText(fault.message)}</pre>}
        </>
      )}
    </details>
  )
}
