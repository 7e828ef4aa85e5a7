import type { NodeSnapshot } from "@omo-dag/engine"
import { gist, oneLine } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useScene } from "../run/scene.ts"
import { StateIcon } from "./icons.tsx"

/** What tells a node apart, beyond its id: for a fan-out's child, its item. */
export function titleOf({ label, item, parentId }: NodeSnapshot): string {
  const title = parentId === undefined ? (label ?? "") : typeof item === "string" ? item : JSON.stringify(item)
  return gist(title)
}

export function NodeLink({ id, tab, hasTitle }: { id: string; tab?: string; hasTitle?: boolean }): JSX.Element {
  const { byId, link } = useScene()
  const node = byId.get(id)
  if (!node) return <span class="node-link">{oneLine(id)}</span>
  return (
    <a class="node-link" href={link({ node: id, tab, attempt: undefined })} title={`${oneLine(id)}: ${node.state}`}>
      <StateIcon state={node.state} />
      <span>
        {oneLine(id)} {hasTitle && <i>{titleOf(node)}</i>}
      </span>
    </a>
  )
}
