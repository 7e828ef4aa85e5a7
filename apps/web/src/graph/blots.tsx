import type { NodeSnapshot } from "@omo-dag/engine"
import type { JSX } from "preact"
import { useMemo } from "preact/hooks"
import type { Layout } from "./layout.ts"

/** Nodes as seen from afar: one SVG path for each state. */
export function Blots({ layout, nodes }: { layout: Layout; nodes: NodeSnapshot[] }): JSX.Element {
  const rectangle = ({ id }: NodeSnapshot): string => {
    const { x, y, width, height } = layout.nodes.get(id)!
    return `M${x} ${y}h${width}v${height}h${-width}z`
  }
  return useMemo(
    () => (
      <g class="blots">
        {[...Map.groupBy(nodes, ({ state }) => state)].map(([state, group]) => (
          <path key={state} data-state={state} d={group.map(rectangle).join("")} />
        ))}
      </g>
    ),
    [layout, nodes],
  )
}
