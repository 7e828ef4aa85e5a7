import type { Spec } from "@omo-dag/core"
import { scriptedSpec } from "@omo-dag/core/testing"
import { FORBIDDEN } from "./git.ts"
import type { Random } from "./random.ts"

interface NodeDraft {
  id: string
  dependsOn: string[]
  prompt?: string
  subagent_type?: string
  run?: string[]
  retries?: number
  estimate?: string
  checks?: object[]
  judgment?: object
  attempts?: number
  writes?: string[]
}

export interface Draft {
  key: string
  concurrency: number
  agents?: Record<string, { concurrency: number }>
  budget?: { time?: string; tokens?: number; usd?: number }
  workspace?: "worktree"
  onFailure?: "stop"
  protect?: string[]
  commitsAllowed?: false
  finalChecks?: object[]
  finalJudgment?: object
  /** The share of nodes that are held to something. It is no part of the plan. */
  strictness: number
  nodes: NodeDraft[]
}

/** A node depends only on those with earlier ids, so there is no cycle, whatever the declared order. */
export const NODE_IDS = ["a", "b", "c", "d", "e", "f", "g", "h"]

/** With no agent, a node runs a command. */
const ANY_AGENT = ["pi", "pi", "command", "function", undefined]

/** Those that report what they use. Any agent but `command` and `function` runs on Pi. */
const METERED_AGENTS = ["pi", "pi", "other", undefined]

function randomJudgment(random: Random): object {
  return { criterion: "It is good.", subagent_type: random.pick(["pi", "other"]) }
}

export function randomDraft(random: Random, key: string): Draft {
  const workspace = random.chance(0.45) ? "worktree" : undefined
  const strictness = random.pick(workspace ? [0.2, 0.8] : [0, 0, 0.3, 0.8])
  let draft = withRules(random, { key, concurrency: random.between(1, 4), workspace, strictness, nodes: [] })
  const [time, amount] = [`${random.between(1, 4000)}ms`, random.between(1, 60)]
  if (random.chance(0.35))
    draft.budget = random.pick([{ time }, { tokens: amount }, { usd: amount }, { time, usd: amount }])
  const agents = random.pick([["pi"], agentsFor(draft)])
  for (const id of NODE_IDS.slice(0, random.between(1, 7))) draft = withNode(random, draft, id, agents)
  return random.chance(0.4) ? retuned(random, draft) : draft
}

/** The same work, with other slots and estimates. */
export function retuned(random: Random, draft: Draft): Draft {
  const estimate = (): string | undefined => (random.chance(0.8) ? `${random.between(1, 5)}s` : undefined)
  const nodes = draft.nodes.map((node) => ({ ...node, estimate: estimate() }))
  const capped = ["pi", "other", "command"].filter(() => random.chance(0.5))
  const agents = Object.fromEntries(capped.map((name) => [name, { concurrency: random.between(1, 2) }]))
  return { ...draft, concurrency: random.between(1, 4), agents: capped[0] ? agents : undefined, nodes }
}

/** One node is added, replaced or removed; or the rules of the whole plan change. */
export function amended(random: Random, draft: Draft): Draft {
  if (random.chance(draft.strictness / 2)) return withRules(random, draft)
  const id = random.pick(NODE_IDS)
  const others = draft.nodes.filter((node) => node.id !== id)
  if (others.length === 0 || random.chance(0.6)) return withNode(random, { ...draft, nodes: others }, id)
  return {
    ...draft,
    nodes: others.map((node) => ({ ...node, dependsOn: node.dependsOn.filter((need) => need !== id) })),
  }
}

export function specOf({ strictness: _strictness, ...draft }: Draft): Spec {
  return scriptedSpec(draft)
}

function agentsFor({ budget }: Draft): (string | undefined)[] {
  return budget?.tokens || budget?.usd ? METERED_AGENTS : ANY_AGENT
}

function withRules(random: Random, draft: Draft): Draft {
  const sometimes = <T>(value: T): T | undefined => (random.chance(draft.strictness / 2) ? value : undefined)
  return {
    ...draft,
    onFailure: sometimes("stop" as const),
    protect: sometimes([FORBIDDEN]),
    commitsAllowed: draft.workspace ? undefined : sometimes(false as const),
    finalChecks: sometimes(randomChecks(random)),
    finalJudgment: sometimes(randomJudgment(random)),
  }
}

/** There are few checks, so that nodes often have one in common. */
function randomChecks(random: Random): object[] {
  return Array.from({ length: random.between(1, 2) }, () => ({
    command: "check",
    args: [random.pick(["p", "q", "r"])],
  }))
}

function withNode(random: Random, draft: Draft, id: string, agents = agentsFor(draft)): Draft {
  const work = `work ${random.between(1, 99)}`
  const driver = random.pick(agents)
  const node: NodeDraft = {
    id,
    dependsOn: draft.nodes.flatMap((other) => (other.id < id && random.chance(0.35) ? other.id : [])),
    ...(driver ? { prompt: work, subagent_type: driver } : { run: ["do", work] }),
    retries: random.pick([undefined, undefined, 1, 2]),
  }
  if (random.chance(draft.strictness)) {
    if (random.chance(0.8)) node.checks = randomChecks(random).map((check) => ({ ...check, once: random.chance(0.2) }))
    if (random.chance(0.4)) node.judgment = randomJudgment(random)
    if (random.chance(0.2)) node.writes = [...NODE_IDS, "x", "y"]
    if (driver) node.attempts = random.pick([undefined, 1, 3])
  }
  return { ...draft, nodes: draft.nodes.toSpliced(random.between(0, draft.nodes.length), 0, node) }
}
