import type { NodeSnapshot } from "@omo-dag/engine"
import type { JSX, RefObject } from "preact"
import { Blots } from "./blots.tsx"
import type { Point } from "./geometry.ts"
import type { Layout } from "./layout.ts"

interface Props {
  layout: Layout
  nodes: NodeSnapshot[]
  lens: RefObject<SVGRectElement | null>
  onPoint: (point: Point) => void
}

export function Minimap({ layout, nodes, lens, onPoint }: Props): JSX.Element {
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
      <Blots layout={layout} nodes={nodes} />
      <rect ref={lens} />
    </svg>
  )
}
