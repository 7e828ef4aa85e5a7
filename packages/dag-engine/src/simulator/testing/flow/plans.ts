import { fingerprintOf, type Launch, type PlanNode, type Spec } from "@omo-dag/core"
import type { Draft } from "../plans.ts"
import type { Random } from "../random.ts"

const ITEMS = ["p", "q", "r", "s"]
const ROLES = ["plain", "source", "source", "fan-out", "fan-out", "fan-out", "approval"] as const
const SCHEMA = { type: "object", required: ["by"] }

/** Gives a random plan its data flow. Each node's part follows from its own text, so an amendment can change it. */
export function withFlow(spec: Spec): Spec {
  const sources = new Set(spec.plan.nodes.flatMap((node) => (roleOf(node) === "source" ? node.id : [])))
  const nodes = spec.plan.nodes.map((node): PlanNode => {
    const { id, dependsOn, estimateMs } = node
    const source = dependsOn.find((need) => sources.has(need))
    const after = source ? ` after {{nodes.${source}.output.by}}` : ""
    if (roleOf(node) === "approval")
      return { id, dependsOn, estimateMs, route: { kind: "approval" }, approval: `Go on${after}?` }
    const output = roleOf(node) === "source" || numberOf(node) % 4 === 0 ? SCHEMA : undefined
    if (roleOf(node) !== "fan-out") return { ...node, output, prompt: node.prompt && node.prompt + after }
    // The template leaves out the node's number, so that a new list often meets the old template.
    const work = node.run ? { run: { command: "do", args: ["{{item}}"] } } : { prompt: "work on {{item}}" }
    return { ...node, ...work, output, forEach: source ? `nodes.${source}.output.list` : listOf(numberOf(node)) }
  })
  const plan = JSON.parse(JSON.stringify({ ...spec.plan, nodes })) as Spec["plan"]
  return { ...spec, plan, fingerprint: fingerprintOf(plan) }
}

/** One node keeps its role and its schema, so that a list is made again under the same template. */
export function relisted(random: Random, draft: Draft): Draft {
  const chosen = random.pick(draft.nodes)
  const renumber = (text: string): string => text.replace(/\d+/, (number) => `${Number(number) + 4 * ROLES.length}`)
  const work = chosen.run ? { run: chosen.run.map(renumber) } : { prompt: renumber(chosen.prompt!) }
  return { ...draft, nodes: draft.nodes.map((node) => (node === chosen ? { ...node, ...work } : node)) }
}

/** What a launch that succeeds says. A `careless` one has no JSON. */
export function replyOf({ taskId, agent }: Launch, careless: boolean): string {
  if (agent.driver === "gather") return JSON.stringify(agent.parts.map((part) => part.taskId))
  return careless ? "No." : `Here: ${JSON.stringify({ by: taskId, list: listOf(Bun.hash.crc32(taskId)) })}`
}

function numberOf({ prompt, run }: PlanNode): number {
  return Number(/\d+/.exec(prompt ?? run!.args[0]!)![0])
}

function roleOf(node: PlanNode): (typeof ROLES)[number] {
  return ROLES[numberOf(node) % ROLES.length]!
}

/** Up to three items, with repeats. */
function listOf(bits: number): string[] {
  return Array.from({ length: bits % 4 }, (_, index) => ITEMS[(bits >>> (2 + index)) % 4]!)
}
