import { oneLine, plainText } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { Diff } from "../parts/diff.tsx"
import { EvidenceList } from "../parts/evidence.tsx"
import { NodeLink } from "../parts/node-link.tsx"
import { Awaited, Empty } from "../parts/notices.tsx"
import { useScene } from "./scene.ts"

/** What the run has made, and the evidence for it. */
export function Landed(): JSX.Element {
  const { report, runId, matches } = useScene()
  if (!report.value) return <Awaited fault={report.fault} />
  const { goal, branch, base, landed, finalEvidence, status } = report.value
  if (!base) {
    return (
      <Empty title="This run keeps no record of files">
        Its plan has no checks and no worktrees. Open a node to see its output.
      </Empty>
    )
  }
  return (
    <div class="sheet landed">
      {goal && <p class="goal">{plainText(goal)}</p>}
      {finalEvidence.length > 0 && (
        <section>
          <h2>Checks of the final tree</h2>
          <EvidenceList list={finalEvidence} />
        </section>
      )}
      <section>
        <h2>{branch ? `Commits on ${oneLine(branch)}` : "Checked work"}</h2>
        {landed.length === 0 && <p class="aside">Nothing has landed.</p>}
        <ol>
          {landed
            .filter(({ nodeId }) => matches?.has(nodeId) ?? true)
            .map(({ nodeId, commit, evidence }) => (
              <li key={commit ?? nodeId}>
                <code>{commit?.slice(0, 7)}</code>
                <NodeLink id={nodeId} tab="changes" hasTitle />
                <div>{evidence.length > 0 ? <EvidenceList list={evidence} /> : <small>It has no checks.</small>}</div>
              </li>
            ))}
        </ol>
      </section>
      <section>
        <h2>All changes since {base.slice(0, 7)}</h2>
        <Diff input={{ runId }} version={`${landed.length} ${status}`} />
      </section>
    </div>
  )
}
