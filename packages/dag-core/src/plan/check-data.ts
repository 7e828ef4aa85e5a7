import { basename } from "node:path"
import { expand, mapTexts, mayHaveTemplates, parseReference, type Reference } from "../data/template.ts"
import type { NodeId } from "../ids.ts"
import type { Command } from "../launch.ts"
import type { Problem } from "../refusal.ts"
import { didYouMean, MAX_SUGGESTIONS, quote } from "../text.ts"
import { graphOf } from "./graph.ts"
import type { Plan } from "./plan.ts"
import { wordsOf } from "./scalars.ts"

const SHELL = /^(ba|z|da|k|a|fi)?sh$/

/** The faults in how a plan's nodes use each other's outputs. */
export function dataProblems(plan: Plan): Problem[] {
  const problems: Problem[] = []
  const { nodes } = plan
  const { positions } = graphOf(nodes)
  const isAncestor = ancestry(plan)

  nodes.forEach((node, position) => {
    const { id, forEach } = node
    const report = (field: string, message: string): void =>
      void problems.push({
        code: "invalid_reference",
        message: `Node ${quote(id)}: ${message}`,
        nodeIds: [id],
        path: ["nodes", position, field],
      })
    const check = ({ nodeId, path }: Reference, written: string, field: string): undefined => {
      const source = nodeId === undefined ? undefined : positions.get(nodeId)
      if (nodeId === undefined) {
        if (!forEach && path.length === 0) report(field, `${written} needs "forEach".`)
      } else if (source === undefined) {
        const hint = problems.length < MAX_SUGGESTIONS ? didYouMean(nodeId, positions.keys()) : ""
        report(field, `${written} names ${quote(nodeId)}, which is not a node.${hint}`)
      } else if (!isAncestor(source, position)) {
        report(field, `${written} names ${quote(nodeId)}, which is not an ancestor. Add it to "dependsOn".`)
      }
    }

    if (typeof forEach === "string") check(parseReference(forEach)!, forEach, "forEach")
    const parent = /^([^]+)\[\d+\]$/.exec(id.endsWith("]") ? id : "")?.[1] as NodeId | undefined
    if (parent && nodes[positions.get(parent) ?? -1]?.forEach)
      report("id", `It has the id of an item of ${quote(parent)}. Rename it.`)
    if (!mayHaveTemplates(node)) return
    mapTexts(node, (text, field) => expand(text, (reference, written) => check(reference, written, field)))
    for (const [field, commands] of [
      ["run", node.run ? [node.run] : []],
      ["checks", node.checks ?? []],
    ] as const) {
      const written = commands.flatMap((command) => templatesIn(scriptOf(command), Boolean(forEach)))[0]
      const cure = `Pass it as an argument, [sh, -c, 'echo "$1"', sh, "${written}"], or use $DAG_ITEM or $DAG_INPUTS.`
      if (written) report(field, `${written} is inside a shell's script, where its value would run as code. ${cure}`)
    }
  })

  for (const field of ["setup", "finalChecks"] as const) {
    const written = plan[field]?.flatMap(wordsOf).flatMap((word) => templatesIn(word, false))[0]
    if (written)
      problems.push({
        code: "invalid_reference",
        message: `"${field}" belongs to no node, so it cannot use ${written}.`,
        nodeIds: [],
        path: [field],
      })
  }
  return problems
}

function templatesIn(text: string, hasItem: boolean): string[] {
  const found: string[] = []
  expand(text, ({ nodeId }, written) => void ((hasItem || nodeId !== undefined) && found.push(written)))
  return found
}

/** What follows `sh -c`, wherever that stands, since `env` or `timeout` may come first. */
function scriptOf(command: Command): string {
  const words = wordsOf(command)
  const shell = words.findIndex((word) => SHELL.test(basename(word)))
  const flag = shell < 0 ? -1 : words.findIndex((word, at) => at > shell && /^-[a-zA-Z]*c[a-zA-Z]*$/.test(word))
  const isOption = (word: string, at: number): boolean => /^[-+]/.test(word) || /^[-+]\w*o$/.test(words[at - 1]!)
  return flag < 0 ? "" : (words.find((word, at) => at > flag && !isOption(word, at)) ?? "")
}

/** What it finds is remembered, so a long chain whose nodes all name its first costs no more than the chain. */
function ancestry({ nodes }: Plan): (ancestor: number, position: number) => boolean {
  const below = new Map<number, Set<number>>()
  return (ancestor, position) => {
    const { needs, waveOf } = graphOf(nodes)
    const known = below.get(ancestor) ?? new Set([ancestor])
    below.set(ancestor, known)
    const visited = new Set(needs[position])
    for (const node of visited) {
      if (known.has(node)) return Boolean(known.add(position))
      if (waveOf[node]! > waveOf[ancestor]!) for (const need of needs[node]!) visited.add(need)
    }
    return false
  }
}
