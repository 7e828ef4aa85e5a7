import type { NodeSnapshot } from "@omo-dag/engine"
import type { JSX } from "preact"
import { useState } from "preact/hooks"
import { cost, tokens } from "../parts/format.ts"
import { NodeLink } from "../parts/node-link.tsx"
import { Rows } from "../parts/rows.tsx"
import { useScene } from "./scene.ts"

const BY_URGENCY = ["pending", "skipped", "completed", "scheduled", "running", "blocked", "cancelled", "failed"]

interface Column {
  show: (node: NodeSnapshot) => string | JSX.Element
  /** The greatest come first. Without it, the order is the plan's. */
  rank?: (node: NodeSnapshot) => number
}

export function NodeTable(): JSX.Element {
  const { run, matches, selected, standing, spent, now } = useScene()
  const [order, setOrder] = useState("Node")
  const columns: Record<string, Column> = {
    Node: { show: ({ id }) => <NodeLink id={id} hasTitle /> },
    State: {
      show: (node) => (
        <>
          <em data-look={node.state}>{node.state}</em>{" "}
          <small>{node.state === "completed" ? node.commit?.slice(0, 7) : standing(node).note}</small>
        </>
      ),
      rank: ({ state }) => BY_URGENCY.indexOf(state),
    },
    Attempts: { show: ({ attempt }) => String(attempt || ""), rank: ({ attempt }) => attempt },
    Time: {
      show: (node) => standing(node).time,
      rank: ({ state, startedAt = now, runStats }) =>
        state === "running" ? Date.parse(now) - Date.parse(startedAt) : (runStats?.runtime_ms ?? 0),
    },
    Tokens: { show: (node) => tokens(spent(node).tokens), rank: (node) => spent(node).tokens },
    Cost: { show: (node) => cost(spent(node).usd), rank: (node) => spent(node).usd },
  }
  const { rank } = columns[order]!
  const nodes = run.snapshot.nodes.filter(({ id }) => matches?.has(id) ?? true)
  if (rank) nodes.sort((a, b) => rank(b) - rank(a))
  return (
    <Rows
      name="node-table"
      label="Nodes"
      items={nodes}
      sought={nodes.indexOf(selected!)}
      header={Object.keys(columns).map((name) => (
        <span role="columnheader" aria-sort={name === order ? (rank ? "descending" : "other") : undefined}>
          <button type="button" onClick={() => setOrder(name)}>
            {name}
          </button>
        </span>
      ))}
      row={(node) => (
        <div key={node.id} class="row" role="row" aria-current={node === selected}>
          {Object.values(columns).map(({ show }) => (
            <span role="cell">{show(node)}</span>
          ))}
        </div>
      )}
    />
  )
}
