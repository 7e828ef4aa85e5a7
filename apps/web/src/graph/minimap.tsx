import type { NodeSnapshot } from "@omo-dag/engine"
import type { JSX, RefObject } from "preact"
import { useMemo } from "preact/hooks"
import type { Point } from "./geometry.ts"
import type { Layout } from "./layout.ts"

interface Props {
  layout: Layout
  nodes: NodeSnapshot[]
  lens: RefObject<SVGRectElement | null>
  onPoint: (point: Point) => void
}

export function Minimap({ layout, nodes, lens, onPoint }: Props): JSX.Element {
  const rectangle = ({ id }: NodeSnapshot): string => {
    const { x, y, width, height } = layout.nodes.get(id)!
    return `M${x} ${y}h${width}v${height}h${-width}z`
  }
  const paths = useMemo(
    () =>
      [...Map.groupBy(nodes, ({ state }) => state)].map(([state, group]) => (
        <path key={state} data-state={state} d={group.map(rectangle).join("")} />
      )),
    [layout, nodes],
  )
  const point = ({ buttons, clientX, clientY, currentTarget }: PointerEvent): void => {
    const toGraph = (currentTarget as SVGSVGElement).getScreenCTM()!.inverse()
    if (buttons === 1) onPoint(new DOMPoint(clientX, clientY).matrixTransform(toGraph))
  }
  return (
    <svg
      class="minimap"
      viewBox={`0 0 ${layout.width} ${layout.height}`}
      onPointerDown={point}
      onPointerMove={point}
      aria-hidden
    >
      {paths}
      <rect ref={lens} />
    </svg>
  )
}
