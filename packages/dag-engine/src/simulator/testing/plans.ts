import { compilePlan, DEFAULT_SETTINGS, fingerprintOf, routeKey, type Spec } from "@omo-dag/core"
import type { Random } from "./random.ts"

interface NodeDraft {
  id: string
  dependsOn: string[]
  prompt?: string
  subagent_type?: string
  run?: string[]
  retries?: number
  estimate?: string
}

export interface Draft {
  key: string
  concurrency: number
  nodes: NodeDraft[]
}

/** A node depends only on those with earlier ids, so there is no cycle, whatever the declared order. */
export const NODE_IDS = ["a", "b", "c", "d", "e", "f", "g", "h"]

/** With no agent, a node runs a command. */
const ANY_AGENT = ["pi", "pi", "command", "function", undefined]

const AGENTS = Object.fromEntries(
  (["pi", "command", "function"] as const).map((driver) => [
    routeKey({ kind: "agent", agent: driver }),
    { driver, name: driver, command: driver, args: [] },
  ]),
)

export function randomDraft(random: Random, key: string): Draft {
  let draft: Draft = { key, concurrency: random.between(1, 4), nodes: [] }
  const agents = random.pick([["pi"], ANY_AGENT])
  for (const id of NODE_IDS.slice(0, random.between(1, 7))) draft = withNode(random, draft, id, agents)
  return random.chance(0.4) ? retuned(random, draft) : draft
}

/** The same work, with other slots and estimates. */
export function retuned(random: Random, draft: Draft): Draft {
  const estimate = (): string | undefined => (random.chance(0.8) ? `${random.between(1, 5)}s` : undefined)
  const nodes = draft.nodes.map((node) => ({ ...node, estimate: estimate() }))
  return { ...draft, concurrency: random.between(1, 4), nodes }
}

/** One node is added, replaced or removed. */
export function amended(random: Random, draft: Draft): Draft {
  const id = random.pick(NODE_IDS)
  const others = draft.nodes.filter((node) => node.id !== id)
  if (others.length === 0 || random.chance(0.6)) return withNode(random, { ...draft, nodes: others }, id)
  return {
    ...draft,
    nodes: others.map((node) => ({ ...node, dependsOn: node.dependsOn.filter((need) => need !== id) })),
  }
}

export function specOf(draft: Draft): Spec {
  const { plan, problems } = compilePlan(draft, DEFAULT_SETTINGS)
  if (problems[0]) throw new Error(problems[0].message)
  return { plan, fingerprint: fingerprintOf(plan), agents: AGENTS, skillTexts: {}, nodeSkills: [] }
}

function withNode(random: Random, draft: Draft, id: string, agents = ANY_AGENT): Draft {
  const work = `work ${random.between(1, 99)}`
  const driver = random.pick(agents)
  const node: NodeDraft = {
    id,
    dependsOn: draft.nodes.flatMap((other) => (other.id < id && random.chance(0.35) ? other.id : [])),
    ...(driver ? { prompt: work, subagent_type: driver } : { run: ["do", work] }),
    retries: random.pick([undefined, undefined, 1, 2]),
  }
  return { ...draft, nodes: draft.nodes.toSpliced(random.between(0, draft.nodes.length), 0, node) }
}
