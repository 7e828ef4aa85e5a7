import { graphOf, type Plan, type PlanNode, preview, topologyOf } from "@omo-dag/core"
import { oneLine } from "../text.ts"

const LABEL_CHARS = 60

/** A flowchart in which an agent is a box, a command a rounded one, an approval a hexagon and the critical path thick. */
export function mermaidOf({ nodes }: Plan): string {
  const graph = graphOf(nodes)
  const { criticalPath } = topologyOf(graph)
  const nextOnPath = new Map(criticalPath.map((id, index) => [id, criticalPath[index + 1]]))
  const arrows = graph.needs.flatMap((needs, to) =>
    needs.map((from) => `  n${from} ${nextOnPath.get(graph.ids[from]!) === graph.ids[to] ? "==>" : "-->"} n${to}`),
  )
  return ["flowchart LR", ...nodes.map((node, position) => `  n${position}${shapeOf(node)}`), ...arrows].join("\n")
}

function shapeOf({ id, label, run, approval, forEach }: PlanNode): string {
  const text = `"${[id, ...(label ? [label] : [])].map(asText).join("<br>")}"`
  if (forEach) return `[[${text}]]`
  return approval ? `{{${text}}}` : run ? `(${text})` : `[${text}]`
}

/** Mermaid reads HTML, Markdown, icons and directives inside a label, so all but plain characters go as entity codes. */
function asText(text: string): string {
  const line = oneLine(text)
  const short = line.length > LABEL_CHARS ? `${preview(line, LABEL_CHARS)}…` : line
  return (
    short.replaceAll(/[^\p{L}\p{M}\p{N} ,/\u{80}-\u{10FFFF}]/gu, (sign, index: number) =>
      /^[a-z\d][-._][a-z\d]$/i.test(short.slice(index - 1, index + 2)) ? sign : `#${sign.codePointAt(0)};`,
    ) || " "
  )
}
