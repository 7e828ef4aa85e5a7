import {
  type Correction,
  currentTask,
  dependenciesOf,
  type Ground,
  joinWords,
  type Judgment,
  type NodeError,
  type NodeState,
  type PlanNode,
  preview,
  type RunState,
  wordsOf,
} from "@omo-dag/core"

const SUBJECT_CHARS = 72
const MOST_TASKS_SHOWN = 100

const VERDICT =
  "Change nothing. Begin your reply with a line that holds only PASS, if the criterion is met, or only FAIL. " +
  "Give your reasons after it."

/** What a rejection tells the next agent. */
export function feedbackOf(
  run: RunState,
  node: NodeState,
  { code, message }: NodeError,
  reply = currentTask(node)?.output,
): string {
  const evidence = node.evidence.at(-1)
  const streams = evidence?.fault?.message === message ? { stdout: evidence.stdout, stderr: evidence.stderr } : {}
  const advice: Partial<Record<NodeError["code"], string>> = {
    out_of_bounds: `Put those files back as they were.${node.plan.writes ? ` You may change only: ${node.plan.writes.join(", ") || "nothing"}.` : ""}`,
    invalid_output: "Reply with the JSON alone.",
    check_failed: "Fix the cause, and not the check.",
  }
  return paragraphs(
    `An earlier attempt at this task was not accepted: ${message}. Its work is in your directory. ${advice[code] ?? ""}`,
    code === "invalid_output" && tagged("earlier-reply", "", reply?.text ?? ""),
    ...Object.entries(streams).map(([name, text]) => text.trim() && tagged(name, "", text)),
    dependencyOutputs(run, node),
  )
}

function dependencyOutputs(run: RunState, node: NodeState): string {
  return paragraphs(
    ...dependenciesOf(run, node).map((need) => {
      const output = currentTask(need)?.output
      const cut = output?.inFile ? `\n[the start of ${output.bytes} bytes]` : ""
      return output?.text.trim() && tagged("dependency-output", ` node=${JSON.stringify(need.id)}`, output.text + cut)
    }),
  )
}

/** What follows the task in the prompt of an Auto DAG worker, or of an agent that does not start from nothing. */
export function briefingOf(run: RunState, node: NodeState, ground: Ground): string {
  const { correction } = node
  const { autoDag } = run.spec
  return paragraphs(
    correction?.feedback ?? (autoDag && dependencyOutputs(run, node)),
    ground.conflicts.length > 0 && conflictNote(correction, ground),
    (correction ?? autoDag) && `The workspace now: ${JSON.stringify(ground.identity)}`,
  )
}

export function conflictNote(correction: Correction | undefined, { conflicts }: Ground): string {
  return paragraphs(
    "Other tasks have landed since this work began. It was merged with them, and these files are in conflict:",
    conflicts.map((file) => `- ${file}`).join("\n"),
    "Resolve each one so that both sides' intent is kept, and leave no conflict markers. You need not commit.",
    "A file without markers is binary, or was deleted on one side, and shows that one side alone. " +
      `\`git show HEAD:FILE\` has what landed${correction?.commit ? `, and \`git show ${correction.commit}:FILE\` your version` : ""}.`,
  )
}

export function nodeReviewPrompt({ spec }: RunState, node: NodeState, { criterion }: Judgment): string {
  const report = node.verifying === "repaired" ? undefined : currentTask(node)?.output?.text.trim()
  return paragraphs(
    `Review the work in this directory against this criterion: ${criterion}`,
    spec.plan.goal && `The goal of the whole plan: ${spec.plan.goal}`,
    tagged("task", "", taskOf(node.plan)),
    report && tagged("authors-report", "", report),
    VERDICT,
  )
}

export function finalReviewPrompt({ spec: { plan } }: RunState, { criterion }: Judgment): string {
  return paragraphs(
    `Review the work in this directory, as a whole, against this criterion: ${criterion}`,
    plan.goal && `The goal: ${plan.goal}`,
    tagged("tasks", "", plan.nodes.slice(0, MOST_TASKS_SHOWN).map(subjectOf).join("\n")),
    VERDICT,
  )
}

export function commitMessage({ runId }: RunState, { id, plan }: NodeState): string {
  const name = /^[^\s"\p{C}]+$/u.test(id) ? id : JSON.stringify(id)
  return `${subjectOf(plan)}\n\nDag-Run: ${runId}\nDag-Node: ${name}\n`
}

function subjectOf(node: PlanNode): string {
  const summary = (node.label ?? node.taskSummary ?? taskOf(node)).trim().split("\n", 1)[0]!
  const line = `${node.id}: ${summary}`.replaceAll(/[\s\p{Cc}]+/gu, " ").trim()
  return line.length > SUBJECT_CHARS ? `${preview(line, SUBJECT_CHARS - 1).trimEnd()}…` : line
}

function taskOf({ prompt, approval, run }: PlanNode): string {
  return prompt ?? approval ?? joinWords(wordsOf(run!))
}

function tagged(name: string, attributes: string, text: string): string {
  return `<${name}${attributes}>\n${text.trimEnd()}\n</${name}>`
}

function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.flatMap((part) => (part ? part.trimEnd() : [])).join("\n\n")
}
