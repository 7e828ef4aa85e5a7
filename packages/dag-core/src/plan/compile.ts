import type { Problem } from "../refusal.ts"
import { didYouMean, MAX_SUGGESTIONS, nearest, quote } from "../text.ts"
import { dataProblems } from "./check-data.ts"
import { compileNode, judgmentOf, unlessEmpty } from "./compile-node.ts"
import { parseFields } from "./fields.ts"
import { cyclesOf, graphOf } from "./graph.ts"
import type { Plan, PlanNode } from "./plan.ts"
import { planFrameSchema } from "./schema.ts"

export interface PlanLimits {
  max_nodes_per_run: number
  max_prompt_bytes: number
  /** Set if the prompts were not written for a plan, so that their braces are only text. */
  isLiteral?: boolean
}

export interface Compiled {
  /** If there are problems, only the parts that were sound. */
  plan: Plan
  problems: Problem[]
}

const MAX_DEFAULTS_MIB = 256

/** Checks a definition, and reports every fault that it has. */
export function compilePlan(definition: unknown, limits: PlanLimits, defaultKey?: string): Compiled {
  const problems: Problem[] = []
  const report = (problem: Omit<Problem, "nodeIds">): void => void problems.push({ ...problem, nodeIds: [] })
  const frame = parseFields(planFrameSchema, definition, (problem) =>
    report(problem.path.length > 0 ? problem : { ...problem, message: whyNoPlan(definition) }),
  )
  const { key = defaultKey ?? "", name = key, goal, concurrency, agents, categories, defaults = {} } = frame
  let drafts = frame.nodes ?? []

  if (key === "" && !problems.some(({ path }) => path?.length === 0 || path?.[0] === "key")) {
    report({ code: "invalid_field", message: '"key" is missing.', path: ["key"] })
  }
  if (frame.nodes?.length === 0) report({ code: "empty_graph", message: "The plan has no nodes.", path: ["nodes"] })
  if (drafts.length > limits.max_nodes_per_run) {
    const message = `The plan has ${drafts.length} nodes, and the setting max_nodes_per_run allows ${limits.max_nodes_per_run}.`
    report({ code: "node_count_exceeded", message, path: ["nodes"] })
    drafts = []
  }
  if (JSON.stringify(defaults).length * drafts.length > MAX_DEFAULTS_MIB * 2 ** 20) {
    const message = `Given to each node, "defaults" come to more than ${MAX_DEFAULTS_MIB} MiB. Put long text in "goal" or in a file.`
    report({ code: "invalid_field", message, path: ["defaults"] })
    drafts = []
  }
  const nodes = drafts.map((draft, position) => compileNode(draft, position, defaults, limits, problems))
  checkGraph(nodes, problems)
  const rules = {
    budgetMs: frame.budget?.time,
    budgetTokens: frame.budget?.tokens,
    budgetUsd: frame.budget?.usd,
    workspace: frame.workspace === "worktree" ? frame.workspace : undefined,
    onFailure: frame.onFailure === "stop" ? frame.onFailure : undefined,
    setup: unlessEmpty(frame.setup),
    protect: unlessEmpty(frame.protect),
    commitsAllowed: frame.commitsAllowed === false ? frame.commitsAllowed : undefined,
    finalChecks: unlessEmpty(frame.finalChecks),
    finalJudgment: judgmentOf(frame.finalJudgment, (code, message) =>
      report({ code, message: `"finalJudgment": ${message}`, path: ["finalJudgment"] }),
    ),
  }
  const plan = { key, name, goal, concurrency, agents, categories, ...rules, nodes }
  if (!limits.isLiteral) for (const problem of dataProblems(plan)) problems.push(problem)
  const listed = nodes.reduce((sum, { forEach }) => sum + (Array.isArray(forEach) ? forEach.length : 0), nodes.length)
  if (listed > limits.max_nodes_per_run) {
    const message = `With its lists the plan has ${listed} nodes, and the setting max_nodes_per_run allows ${limits.max_nodes_per_run}.`
    report({ code: "node_count_exceeded", message, path: ["nodes"] })
  }
  return withoutEchoes({ plan, problems })
}

function whyNoPlan(definition: unknown): string {
  if (Array.isArray(definition)) return 'It is a list. Put the nodes under "nodes".'
  return `It is ${(definition ?? "") === "" ? "empty" : "plain text"}. A plan has "nodes": a list, each with an "id" and a "prompt" or a command to "run".`
}

/** A faulty part of the plan is left out, and the nodes that rely on it must not be blamed for its absence. */
function withoutEchoes({ plan, problems }: Compiled): Compiled {
  const faulty = new Set(problems.map(({ path = [], suggestion }) => (path.length === 1 && suggestion) || path[0]))
  if (faulty.has("agents") || faulty.has("categories")) for (const node of plan.nodes) node.route = { kind: "command" }
  return { plan, problems: faulty.has("defaults") ? problems.filter(({ code }) => code !== "no_target") : problems }
}

function checkGraph(nodes: PlanNode[], problems: Problem[]): void {
  const graph = graphOf(nodes)
  const { positions } = graph
  nodes.forEach(({ id }, position) => {
    if (positions.size === nodes.length || positions.get(id) === position) return
    const message = `Two nodes have the id ${quote(id)}. Rename one.`
    problems.push({ code: "duplicate_node_id", message, nodeIds: [id], path: ["nodes", position, "id"] })
  })

  let suggestions = 0
  nodes.forEach(({ id, dependsOn }, position) =>
    dependsOn.forEach((need, index) => {
      if (need !== id && positions.has(need)) return
      const path = ["nodes", position, "dependsOn", index]
      if (need === id) {
        problems.push({ code: "self_dependency", message: `Node ${quote(id)} depends on itself.`, nodeIds: [id], path })
        return
      }
      const others = suggestions++ < MAX_SUGGESTIONS ? [...positions.keys()].filter((other) => other !== id) : []
      const near = nearest(need, others)
      const suggestion = near?.isClose ? near.choice : undefined
      const hint = /[,，]/.test(need) ? " Write a list as [a, b]." : didYouMean(need, suggestion ? [suggestion] : [])
      const message = `Node ${quote(id)} depends on ${quote(need)}, which is not a node.${hint}`
      problems.push({ code: "unknown_dependency", message, nodeIds: [id, need], path, suggestion })
    }),
  )

  for (const cycle of cyclesOf(graph)) {
    const shown = cycle.length > 12 ? [...cycle.slice(0, 10).map(quote), "…", quote(cycle[0]!)] : cycle.map(quote)
    const message = `These nodes wait for each other: ${shown.join(" → ")}. Remove one of the dependencies.`
    problems.push({ code: "cycle", message, nodeIds: cycle, path: ["nodes", positions.get(cycle[0]!)!, "dependsOn"] })
  }
}
