import type { NodeSnapshot } from "@omo-dag/engine"
import { oneLine, widthOf } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useMemo } from "preact/hooks"
import { StateIcon } from "../parts/icons.tsx"
import { titleOf } from "../parts/node-link.tsx"
import type { Standing } from "../run/scene.ts"
import { type Box, styleOf } from "./geometry.ts"
import { CARD_HEIGHT } from "./layout.ts"

interface Props extends Standing {
  node: NodeSnapshot
  box: Box
  href: string
  /** The one card that the Tab key reaches. The arrows reach the rest. */
  isCurrent: boolean
  isSelected: boolean
  isDimmed: boolean
}

const COLUMN_PX = 6.8

export function nameWidth(node: NodeSnapshot): number {
  return COLUMN_PX * widthOf(`${node.id} ${titleOf(node)}`)
}

/** It is drawn again only if a prop has changed, since a graph may have thousands. */
export function Card(props: Props): JSX.Element {
  return useMemo(() => draw(props), Object.values(props))
}

function draw({ node, box, href, note, time, isCurrent, isSelected, isDimmed }: Props): JSX.Element {
  const isTile = box.height < CARD_HEIGHT
  const [id, title] = [oneLine(node.id), titleOf(node)]
  return (
    <a
      class={`card ${isTile ? "tile" : ""} ${isDimmed ? "dimmed" : ""}`}
      style={styleOf(box)}
      href={href}
      title={[id, title, node.state, note].filter(Boolean).join("\n")}
      tabIndex={isCurrent ? 0 : -1}
      aria-current={isSelected}
      data-node={node.id}
      data-state={node.state}
    >
      <StateIcon state={node.state} />
      <b>
        {id} {title && <i>{title}</i>}
      </b>{" "}
      {!isTile && <time>{time}</time>}{" "}
      <small>
        <em>{node.state}</em> {!isTile && note}
      </small>
    </a>
  )
}
