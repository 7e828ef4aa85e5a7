import type { Need } from "@omo-dag/engine"
import { DETAIL_CHARS, gist } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { Command } from "../parts/command.tsx"
import { Control } from "../parts/controls.tsx"
import { NodeLink } from "../parts/node-link.tsx"
import { approve, finalize, reject, retry } from "./acts.ts"
import { useScene } from "./scene.ts"

const MOST_SHOWN = 50
/** Failures can come in hundreds, and must not bury the rest. */
const LAST_KINDS = ["failure", "cancelled"]

export function Needs(): JSX.Element | null {
  const { needs, runId, link } = useScene()
  if (needs.length === 0) return null
  const repairs = needs.filter(({ kind }) => LAST_KINDS.includes(kind))
  const ordered = [...needs.filter(({ kind }) => !LAST_KINDS.includes(kind)), ...repairs]
  return (
    <section class="needs" aria-label="Needs you">
      <header>
        <h2>
          Needs you <span class="count">{needs.length}</span>
        </h2>
        {repairs.length > 1 && <Control label="Retry all" act={() => retry({ runId })} />}
      </header>
      <ul>
        {ordered.slice(0, MOST_SHOWN).map((need) => {
          const message = gist(need.message, DETAIL_CHARS)
          return (
            <li key={`${need.kind} ${need.nodeId}`} class={need.kind}>
              {need.nodeId !== undefined && <NodeLink id={need.nodeId} />}
              <p title={message}>{message}</p>
              {need.kind === "acceptance" && <a href={link({ view: "landed" })}>See the checks</a>}
              <Command text={need.command} />
              <Remedy {...need} />
            </li>
          )
        })}
        {needs.length > MOST_SHOWN && <li class="aside">and {needs.length - MOST_SHOWN} more</li>}
      </ul>
    </section>
  )
}

/** The need's command as a button, if the page can do it. An open node has its own, and Resume is in the top bar. */
function Remedy({ kind, nodeId, command }: Need): JSX.Element {
  const { runId, selected } = useScene()
  const verb = nodeId !== undefined && nodeId === selected?.id ? undefined : command.split(" ")[1]
  const nodeIds = nodeId === undefined ? undefined : [nodeId]
  return (
    <span class="buttons">
      {verb === "retry" && <Control label="Retry" tone="primary" act={() => retry({ runId, nodeIds })} />}
      {(verb === "finalize" || kind === "acceptance") && (
        <Control
          label="Finalize"
          hint="Check the final tree again"
          tone={verb === "finalize" ? "primary" : undefined}
          act={() => finalize({ runId })}
        />
      )}
      {verb === "approve" && nodeId !== undefined && <Control label="Reject" act={() => reject({ runId, nodeId })} />}
      {verb === "approve" && <Control label="Approve" tone="primary" act={() => approve({ runId, nodeId })} />}
    </span>
  )
}
