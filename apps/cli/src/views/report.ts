import { type Evidence, formatDuration, joinWords, type NodeCost, plural, type Report } from "@omo-dag/engine"
import { dollars, failureOf, tokenCount } from "@omo-dag/engine/text"
import { code, codeBlock, markdownTable } from "./markdown.ts"
import { fit, oneLine, shortId, spending } from "./text.ts"

// GitHub takes 65,536 characters for a pull request's description.
const MOST_NEEDS = 20
const TABLE_CHARS = 20_000
const MOST_STEPS = 20
const MOST_CHECKS = 3
const TAIL_COLUMNS = 120
const NAME_COLUMNS = 60

export function describeReport(report: Report): string[] {
  const sections = [summary, needs, landed, finalChecks, costs, path].map((section) => section(report))
  return sections.flatMap((lines, index) => (index > 0 && lines.length > 0 ? ["", ...lines] : lines))
}

function summary({
  runId,
  name,
  goal,
  verdict,
  branch,
  base,
  elapsedMs,
  runStats,
  needs: { length },
  next,
}: Report): string[] {
  const facts = [
    `Took ${formatDuration(elapsedMs)}`,
    ...spending(runStats),
    ...(branch ? [`branch ${code(branch)} from ${base!.slice(0, 7)}`] : []),
    `run ${code(shortId(runId))}`,
  ]
  return [
    `# ${code(name, 100)}`,
    "",
    `**${verdict}** ${length > 0 ? `${plural(length, "thing")} ${length === 1 ? "needs" : "need"} you.` : `Nothing needs you. Next: ${code(next!)}`}`,
    "",
    facts.join(" · "),
    ...(goal ? ["", `Goal: ${code(goal, 300)}`] : []),
  ]
}

function needs({ needs: all }: Report): string[] {
  const verbs = { failure: "failed", approval: "asks", cancelled: "was cancelled", no_worker: "cannot start" }
  const items = all.slice(0, MOST_NEEDS).flatMap(({ kind, nodeId, message, command, evidence }) => {
    const who = nodeId === undefined ? "The run" : `${code(nodeId, NAME_COLUMNS)} ${verbs[kind as keyof typeof verbs]}`
    const { headline, lines } = failureOf(message, evidence)
    const tail = lines.map((line) => fit(line, TAIL_COLUMNS))
    return [
      `- ${who}: ${code(headline, 300)}`,
      ...(tail.length > 0 ? codeBlock(tail, "  ") : []),
      ...codeBlock([oneLine(command)], "  ", "sh"),
    ]
  })
  return section("What needs you", items, all.length - MOST_NEEDS)
}

function landed({ landed: all, branch }: Report): string[] {
  const rows = all.map(({ nodeId, label, commit, evidence, isEarlier }) => [
    code(nodeId, NAME_COLUMNS) + (isEarlier ? " (an earlier version)" : ""),
    label ? code(label, NAME_COLUMNS) : "",
    commit?.slice(0, 7) ?? "",
    evidence.length > 0 ? passes(evidence) : "no checks",
  ])
  if (rows.length === 0) return branch ? section("What landed", ["Nothing."]) : []
  return tableSection(branch ? "What landed" : "What passed its checks", ["Node", "Label", "Commit", "Evidence"], rows)
}

function passes(evidence: Evidence[]): string {
  const more = evidence.length > MOST_CHECKS ? ` and ${evidence.length - MOST_CHECKS} more` : ""
  return evidence.slice(0, MOST_CHECKS).map(describeEvidence).join(", ") + more
}

function describeEvidence({ passed, command, args = [], criterion }: Evidence): string {
  const what =
    command === undefined
      ? `review ${code(criterion!, NAME_COLUMNS)}`
      : code(joinWords([command, ...args]), NAME_COLUMNS)
  return `${passed ? "✓" : "✗"} ${what}`
}

/** The plan's own final checks come last, and matter most. */
function finalChecks({ finalEvidence }: Report): string[] {
  const items = [...new Set(finalEvidence.map((evidence) => `- ${describeEvidence(evidence)}`))]
  return section("On the final tree", items.slice(-MOST_STEPS), items.length - MOST_STEPS)
}

function costs({ nodes }: Report): string[] {
  const dearer = (a: NodeCost, b: NodeCost): number =>
    (b.runStats?.cost_usd ?? 0) - (a.runStats?.cost_usd ?? 0) || b.workMs - a.workMs
  const begun = nodes.filter(({ attempts, workMs, waitMs }) => attempts + workMs + waitMs > 0)
  if (begun.length === 0) return []
  const rows = begun
    .toSorted(dearer)
    .map(({ nodeId, state, attempts, workMs, waitMs, runStats }) => [
      code(nodeId, NAME_COLUMNS),
      state,
      attempts > 0 ? String(attempts) : "",
      duration(workMs),
      duration(waitMs),
      runStats?.total_tokens ? tokenCount(runStats.total_tokens) : "",
      runStats?.cost_usd ? dollars(runStats.cost_usd) : "",
    ])
  const others = begun.length < nodes.length ? ` ${plural(nodes.length - begun.length, "node")} never began.` : ""
  return [
    ...tableSection("Time and cost", ["Node", "State", "Attempts:", "Worked:", "Waited:", "Tokens:", "Cost:"], rows),
    "",
    `Work includes setup, checks and landing.${others}`,
  ]
}

function path({ path: steps, elapsedMs, acceptanceMs, stoodMs }: Report): string[] {
  if (steps.length === 0) return []
  const longest = new Set(steps.toSorted((a, b) => b.workMs + b.waitMs - a.workMs - a.waitMs).slice(0, MOST_STEPS))
  const items = steps.flatMap((step) => {
    const worked = step.workMs > 0 || step.waitMs === 0 ? [`worked ${formatDuration(step.workMs)}`] : []
    const times = [...worked, ...(step.waitMs > 0 ? [`waited ${formatDuration(step.waitMs)}`] : [])]
    return longest.has(step) ? `- ${code(step.nodeId, NAME_COLUMNS)} ${times.join(" and ")}` : []
  })
  const totalMs = steps.reduce((sum, { workMs, waitMs }) => sum + workMs + waitMs, acceptanceMs + stoodMs)
  const which = longest.size < steps.length ? ` These are the ${MOST_STEPS} longest of its ${steps.length} nodes.` : ""
  return section("The path that decided the duration", [
    `It took ${formatDuration(Math.min(totalMs, elapsedMs))} of the run's ${formatDuration(elapsedMs)}.${which}`,
    "",
    ...items,
    ...(stoodMs > 0 ? [`- Failed or cancelled work waited ${formatDuration(stoodMs)} for a person`] : []),
    ...(acceptanceMs > 0 ? [`- The final checks took ${formatDuration(acceptanceMs)}`] : []),
  ])
}

function duration(ms: number): string {
  return ms > 0 ? formatDuration(ms) : ""
}

function section(title: string, lines: string[], leftOut = 0): string[] {
  if (lines.length === 0) return []
  return [`## ${title}`, "", ...lines, ...(leftOut > 0 ? ["", `And ${leftOut} more; \`--json\` has them all.`] : [])]
}

function tableSection(title: string, headings: string[], rows: string[][]): string[] {
  let chars = 0
  const shown = rows.filter((row) => (chars += row.join(" | ").length) <= TABLE_CHARS)
  return section(title, markdownTable(headings, shown), rows.length - shown.length)
}
