import type { NodeSnapshot, Snapshot } from "@omo-dag/engine"
import {
  census,
  completedIds,
  detail,
  DETAIL_CHARS,
  effort,
  elapsed,
  failureLine,
  mark,
  oneLine,
  shortId,
  runSpending,
  standing,
  stepsAfter,
  stopwatch,
  table,
  tally,
} from "@omo-dag/engine/text"
import { fitAll, type Look, shortName, wrapped } from "./look.ts"
import { nextLines } from "./next-steps.ts"
import { doing } from "./widget.ts"

/** In a larger run, the nodes that need no attention are only counted. */
const MOST_NODES = 30

/** One wave, or several in a row of which no node is shown. */
interface Section {
  first: number
  last: number
  nodes: NodeSnapshot[]
  shown: NodeSnapshot[]
}

export function runLines(look: Look, run: Snapshot): string[] {
  const { runId, name, status, counts } = run
  const commands = stepsAfter(run).map(({ command }) => command)
  return fitAll(look, [
    `${mark(look, status)} ${shortName(look, name)}  ${standing(look, run)}  ${look.paint("dim", shortId(runId))}`,
    ...wrapped(look, "  ", [tally(counts), elapsed(run), ...runSpending(run)].join(" · ")),
    ...waveLines(look, run),
    ...acceptanceLines(look, run),
    ...nextLines(look, commands),
  ])
}

function waveLines(look: Look, run: Snapshot): string[] {
  const sections = sectionsOf(run)
  const completed = completedIds(run)
  // The cause of a failure gets lines of its own, which a narrow terminal does not cut to nothing.
  const cause = ({ state, error }: NodeSnapshot): string[] =>
    state === "failed" && error ? complaint(look, "    ", error.message) : []
  const cells = (node: NodeSnapshot): string[] => [
    `${mark(look, node.state)} ${shortName(look, node.id)}`,
    node.state,
    [
      node.state === "running" && node.startedAt ? stopwatch(node.startedAt) : effort(node.runStats),
      node.attempt > 1 && `attempt ${node.attempt}`,
      ...(node.state === "failed" ? [] : node.state === "running" ? [doing(node)] : detail(node, completed)),
    ]
      .filter(Boolean)
      .join(", "),
  ]
  const rows = table(sections.flatMap(({ shown }) => shown).map(cells), "  ")
  return sections.flatMap(({ first, last, nodes, shown }) => [
    look.paint("dim", first === last ? `Wave ${first + 1}` : `Waves ${first + 1}–${last + 1}`) +
      (shown.length < nodes.length ? `  ${census(nodes)}` : ""),
    ...shown.flatMap((node) => [rows.shift()!, ...cause(node)]),
  ])
}

function sectionsOf({ nodes, waves }: Snapshot): Section[] {
  const inState = (wanted: string): NodeSnapshot[] =>
    nodes.filter(({ state }) => state === wanted).slice(0, MOST_NODES / 3)
  const picked = new Set(nodes.length > MOST_NODES ? ["failed", "running", "blocked"].flatMap(inState) : nodes)
  const byId = new Map(nodes.map((node) => [node.id, node]))
  const sections: Section[] = []
  for (const { index, nodeIds } of waves) {
    const members = nodeIds.map((id) => byId.get(id)!)
    const shown = members.filter((node) => picked.has(node))
    const previous = sections.at(-1)
    if (shown.length === 0 && previous?.shown.length === 0) {
      previous.last = index
      for (const node of members) previous.nodes.push(node)
    } else sections.push({ first: index, last: index, nodes: members, shown })
  }
  return sections
}

function complaint(look: Look, indent: string, message: string): string[] {
  return wrapped(look, indent, failureLine(message, DETAIL_CHARS)).map((line) => look.paint("red", line))
}

function acceptanceLines(look: Look, { accepted, branch, error, drift }: Snapshot): string[] {
  const { paint } = look
  return [
    error && error.nodeId === undefined && complaint(look, "", `Not accepted: ${error.message}`),
    accepted && `${paint("green", "Accepted:")} every check passed on the final tree.`,
    branch && `Branch: ${oneLine(branch)}`,
    drift && `${paint("yellow", "Drift:")} the work has changed since it was checked.`,
  ].flatMap((line) => line || [])
}
