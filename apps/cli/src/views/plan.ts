import { type Diagnostic, type Engine, joinWords, plural } from "@omo-dag/engine"
import { failureOf } from "@omo-dag/engine/text"
import { evidenceName, quoted } from "./acceptance.ts"
import { nextLines } from "./next-steps.ts"
import { mark, names, oneLine, paint, paragraph, stdoutColumns } from "./text.ts"

const MOST_WAVES = 20

type Compiled = Awaited<ReturnType<Engine["validate"]>>

export function describePlan(file: string, plan: Compiled): string[] {
  return [...describeOrder(file, plan), ...nextLines([joinWords(["dag", "run", file])])]
}

export function describeRehearsal(file: string, rehearsal: Awaited<ReturnType<Engine["rehearse"]>>): string[] {
  const { agents, finalChecks, failure, ok } = rehearsal
  const stop = failure && failureOf(failure)
  const agentNames = new Set(agents.map(({ name, model }) => (model ? `${name} (${model})` : name)))
  return [
    ...describeOrder(file, rehearsal),
    ...(agents.length > 0 ? [`Agents, all found: ${names([...agentNames])}`] : []),
    ...finalChecks.flatMap((evidence) => [
      evidence.fault
        ? `${mark("failed")} On the base, ${oneLine(evidence.fault.message)}`
        : `${mark("completed")} On the base, ${evidenceName(evidence)} passes.`,
      ...quoted(failureOf("", evidence).lines, "    "),
    ]),
    ...(stop ? [`${mark("failed")} ${oneLine(stop.headline)}`, ...quoted(stop.lines, "    ")] : []),
    `This was a dry run, and no agent was launched.${ok ? "" : " As it stands, the run could not be accepted."}`,
    ...nextLines([joinWords(["dag", "run", file, ...(ok ? [] : ["--dry-run"])])]),
  ]
}

function describeOrder(file: string, plan: Compiled): string[] {
  const { waves, criticalPath, diagnostics } = plan
  const nodeCount = waves.reduce((sum, { nodeIds }) => sum + nodeIds.length, 0)
  const path = criticalPath.length > MOST_WAVES ? [...criticalPath.slice(0, MOST_WAVES), "…"] : criticalPath
  return [
    `${oneLine(file)} is valid: ${plural(nodeCount, "node")} in ${plural(waves.length, "wave")}.`,
    ...waves.slice(0, MOST_WAVES).map(({ index, nodeIds }) => `  wave ${index}: ${names(nodeIds)}`),
    ...(waves.length > MOST_WAVES ? [`  and ${waves.length - MOST_WAVES} more`] : []),
    `Critical path: ${path.map(oneLine).join(" → ")}`,
    ...describeDiagnostics(diagnostics),
  ]
}

/** One line for each message, however many nodes it is about. */
export function describeDiagnostics(diagnostics: Diagnostic[], columns = stdoutColumns()): string[] {
  const nodesOf = new Map<string, string[]>()
  for (const { message, nodeId } of diagnostics) {
    if (!nodesOf.has(message)) nodesOf.set(message, [])
    if (nodeId !== undefined) nodesOf.get(message)!.push(nodeId)
  }
  return [...nodesOf].flatMap(([message, ids]) => {
    const words = `${oneLine(message)}${ids.length > 0 ? ` (${names(ids, 3)})` : ""}`
    return paragraph(paint("yellow", "Note:"), words, columns, "  ", Infinity)
  })
}
