import { EventEmitter } from "node:events"
import { type AgentFunction, type Config, type HostDefaults, loadConfig, type PiHost } from "@omo-dag/agents"
import type { Activity, RunId, Settings } from "@omo-dag/core"
import { SlotPool } from "@omo-dag/scheduler"
import type { Emitter } from "./emitter.ts"
import type { Owner } from "./owning/owner.ts"
import { type Place, placeOf, type PlaceOptions, projectScope } from "./place.ts"

export interface EngineOptions extends PlaceOptions {
  /** Overrides the settings files. */
  settings?: Partial<Settings>
  /** Agents that run in this process, by name. */
  agents?: Record<string, AgentFunction>
  /** Runs the Pi agents whose `executionMode` is `in-process`. Only a host has one. */
  piHost?: PiHost
  /** A host's conversation. With one, keys are its own and other conversations' runs are out of reach. */
  sessionId?: string
  /** For an engine inside Pi or senpi. It then reads omo.json too. */
  host?: HostDefaults & {
    /** If not, none of the project's settings or skills are read. */
    trustsProject: boolean
    onWarning(text: string): void
  }
  /** Gives runs detached owners, so that they go on when this process has gone. */
  detach?: boolean
  /** Told what the agents of the runs that this engine owns are doing. */
  onActivity?: (activity: Activity) => void
}

/** What the operations of one engine share. */
export interface Context extends Config, Place {
  options: EngineOptions
  /** Whose keys these are. */
  scope: string
  functions: ReadonlyMap<string, AgentFunction>
  slots: SlotPool
  /** The runs that this engine owns now. */
  owners: Map<RunId, Owner>
  /** The runs that it will take up once their owners have gone. */
  claims: Set<RunId>
  /** What its owners announce. */
  news: Emitter<{ owned: []; activity: [Activity] }>
  /** Work that goes on behind a call, and that `close` waits for. */
  background: Set<Promise<unknown>>
  closing: AbortController
  prunedAtMs: number
}

export async function createContext(options: EngineOptions): Promise<Context> {
  const place = placeOf(options)
  const { host } = options
  const project = host?.trustsProject === false ? undefined : place.project
  const config = await loadConfig(project, options.settings, { omoJson: Boolean(host) })
  for (const warning of config.warnings) host?.onWarning(warning)
  return {
    ...config,
    ...place,
    options,
    scope: options.sessionId ?? projectScope(place.project),
    functions: new Map(Object.entries(options.agents ?? {})),
    slots: new SlotPool(config.settings.max_concurrency),
    owners: new Map(),
    claims: new Set(),
    news: new EventEmitter(),
    background: new Set(),
    closing: new AbortController(),
    prunedAtMs: 0,
  }
}

/** Whoever awaits `work` hears of its failure. If nobody does, it is no reason to take down the host. */
export function inBackground<T>({ background }: Context, work: Promise<T>): Promise<T> {
  const done = (): void => void background.delete(tracked)
  const tracked = work.then(done, done)
  background.add(tracked)
  return work
}
