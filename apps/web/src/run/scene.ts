// What the parts of a run's page share.
import { formatDuration, type Need, type NodeActivity, type NodeSnapshot, plural, type Report } from "@omo-dag/engine"
import { completedIds, detail, gist, isOutOfTouch, lastDeed, oneLine, silence } from "@omo-dag/engine/text"
import { createContext } from "preact"
import { useContext } from "preact/hooks"
import type { Answer } from "../data/use-answer.ts"
import type { LiveRun } from "../data/use-run.ts"
import { cost, ticking } from "../parts/format.ts"
import { titleOf } from "../parts/node-link.tsx"
import { hrefOf, type Route } from "../route.ts"

/** An agent that thinks is often silent for less than this. */
const PATIENCE_MS = 30_000

/** A node in a few words. */
export interface Standing {
  note: string
  time: string
}

export interface Filter {
  words: string
  state?: string
}

export interface Scene {
  run: LiveRun
  runId: string
  route: Route
  now: string
  /** Attempts may go on in a paused run, and in one that has lost its owner. */
  isAtWork: boolean
  report: Answer<Report>
  needs: Need[]
  byId: Map<string, NodeSnapshot>
  activities: Map<string, NodeActivity>
  selected?: NodeSnapshot
  /** The ids that the filter lets through, if there is a filter. */
  matches?: Set<string>
  /** The address after a change. A `bare` one keeps only the run and the view. */
  link: (change: Route, kind?: "bare") => string
  standing: (node: NodeSnapshot) => Standing
  /** With what its launch in flight has used. */
  spent: (node: NodeSnapshot) => { usd: number; tokens: number }
}

export const SceneContext = createContext<Scene>(undefined!)

export function useScene(): Scene {
  return useContext(SceneContext)
}

export function sceneOf(run: LiveRun, route: Route, filter: Filter, report: Answer<Report>, now: string): Scene {
  const { runId, nodes, status } = run.snapshot
  const byId = new Map<string, NodeSnapshot>(nodes.map((node) => [node.id, node]))
  const activities = new Map<string, NodeActivity>(run.activities.map((each) => [each.nodeId, each]))
  const completed = completedIds(run.snapshot)
  const isWorking = ({ state, phase }: NodeSnapshot): boolean =>
    state === "running" && phase !== "waiting" && !isOutOfTouch(run.snapshot)
  const drift = status === "running" ? [] : (report.value?.needs.filter(({ kind }) => kind === "drift") ?? [])

  const spent: Scene["spent"] = ({ id, runStats }) => {
    const { usd = 0, tokens = 0 } = activities.get(id)?.spent ?? {}
    return { usd: usd + (runStats?.cost_usd ?? 0), tokens: tokens + (runStats?.total_tokens ?? 0) }
  }

  function noteOf(node: NodeSnapshot): string {
    const { id, state, remote, attempt, commit, childCount } = node
    if (state === "completed" && childCount !== undefined) return plural(childCount, "item")
    if (state === "completed") {
      return [cost(spent(node).usd), attempt > 1 && `${attempt} attempts`, commit?.slice(0, 7)]
        .filter(Boolean)
        .join(" · ")
    }
    if (state === "running" && isOutOfTouch(run.snapshot)) return "when the run lost its owner"
    const latest = remote?.unserved ? undefined : activities.get(id)
    const deed = latest && [silence(node, latest, PATIENCE_MS), lastDeed(latest)].filter(Boolean).join(" · ")
    const doing = deed ? [gist(deed)] : detail({ ...node, label: undefined }, completed)
    return [...(remote?.worker ? [`on ${oneLine(remote.worker)}`] : []), ...doing].join(" · ")
  }

  function timeOf(node: NodeSnapshot): string {
    const { state, startedAt, runStats, childCount } = node
    if (childCount !== undefined) return ""
    if (state === "running") return startedAt && isWorking(node) ? ticking(startedAt, now) : ""
    return runStats ? formatDuration(runStats.runtime_ms) : ""
  }

  return {
    run,
    runId,
    route,
    now,
    isAtWork: status === "running" || nodes.some(isWorking),
    report,
    needs: [...run.needs, ...drift],
    byId,
    activities,
    selected: route.node === undefined ? undefined : byId.get(route.node),
    matches: matchesOf(nodes, filter),
    link: (change, kind) => hrefOf({ ...(kind ? { run: route.run, view: route.view } : route), ...change }),
    standing: (node) => ({ note: noteOf(node), time: timeOf(node) }),
    spent,
  }
}

function matchesOf(nodes: NodeSnapshot[], { words, state }: Filter): Set<string> | undefined {
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean)
  if (wanted.length === 0 && !state) return undefined
  const fits = (node: NodeSnapshot): boolean => {
    const text = `${node.id} ${titleOf(node)} ${node.state}`.toLowerCase()
    return node.state === (state ?? node.state) && wanted.every((word) => text.includes(word))
  }
  return new Set(nodes.filter(fits).map(({ id }) => id))
}
