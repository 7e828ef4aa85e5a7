import { type Diagnostic, type Engine, joinWords, plural } from "@omo-dag/engine"
import { nextLines } from "./next-steps.ts"
import { names, oneLine, paint } from "./text.ts"

const MOST_WAVES = 20

export function describePlan(file: string, plan: Awaited<ReturnType<Engine["validate"]>>): string[] {
  const { waves, criticalPath, diagnostics } = plan
  const nodeCount = waves.reduce((sum, { nodeIds }) => sum + nodeIds.length, 0)
  const path = criticalPath.length > MOST_WAVES ? [...criticalPath.slice(0, MOST_WAVES), "…"] : criticalPath
  return [
    `${oneLine(file)} is valid: ${plural(nodeCount, "node")} in ${plural(waves.length, "wave")}.`,
    ...waves.slice(0, MOST_WAVES).map(({ index, nodeIds }) => `  wave ${index}: ${names(nodeIds)}`),
    ...(waves.length > MOST_WAVES ? [`  and ${waves.length - MOST_WAVES} more`] : []),
    `Critical path: ${path.map(oneLine).join(" → ")}`,
    ...describeDiagnostics(diagnostics),
    ...nextLines([joinWords(["dag", "run", file])]),
  ]
}

/** One line for each message, however many nodes it is about. */
export function describeDiagnostics(diagnostics: Diagnostic[]): string[] {
  const nodesOf = new Map<string, string[]>()
  for (const { message, nodeId } of diagnostics) {
    if (!nodesOf.has(message)) nodesOf.set(message, [])
    if (nodeId !== undefined) nodesOf.get(message)!.push(nodeId)
  }
  return [...nodesOf].map(
    ([message, ids]) => `${paint("yellow", "Note:")} ${oneLine(message)}${ids.length > 0 ? ` (${names(ids, 3)})` : ""}`,
  )
}
