import { existsSync, realpathSync } from "node:fs"
import { dirname, join } from "node:path"
import { type AgentFunction, type Config, loadConfig } from "@omo-dag/agents"
import { type Activity, messageOf, Refusal, type RunId, type Settings } from "@omo-dag/core"
import { SlotPool } from "@omo-dag/scheduler"
import { StateFolder } from "@omo-dag/store"
import type { Owner } from "./owning/owner.ts"

export interface EngineOptions {
  /** Default: `$DAG_STATE_DIR`, else the project's own folder under `$XDG_STATE_HOME/omo-dag`. */
  stateDir?: string
  /** Where nodes work. Default: the process's working folder. */
  cwd?: string
  /** Overrides the settings files. */
  settings?: Partial<Settings>
  /** Agents that run in this process, by name. */
  agents?: Record<string, AgentFunction>
  /** A host's conversation. With one, keys are its own and other conversations' runs are out of reach. */
  sessionId?: string
  /** Gives runs detached owners, so that they go on when this process has gone. */
  detach?: boolean
  /** Told what the agents of the runs that this engine owns are doing. */
  onActivity?: (activity: Activity) => void
}

/** What the operations of one engine share. */
export interface Context extends Config {
  options: EngineOptions
  cwd: string
  project: string
  /** Whose keys these are. */
  scope: string
  folder: StateFolder
  functions: ReadonlyMap<string, AgentFunction>
  slots: SlotPool
  /** The runs that this engine owns now. */
  owners: Map<RunId, Owner>
  /** Work that goes on behind a call, and that `close` waits for. */
  background: Set<Promise<unknown>>
  closing: AbortController
  prunedAtMs: number
}

export async function createContext(options: EngineOptions): Promise<Context> {
  const cwd = workingFolder(options.cwd)
  const project = projectOf(cwd)
  const config = await loadConfig(project, options.settings)
  return {
    ...config,
    options,
    cwd,
    project,
    scope: options.sessionId ?? `project:${project}`,
    folder: options.stateDir ? new StateFolder(options.stateDir) : StateFolder.of(project),
    functions: new Map(Object.entries(options.agents ?? {})),
    slots: new SlotPool(config.settings.max_concurrency),
    owners: new Map(),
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

function workingFolder(cwd = "."): string {
  try {
    return realpathSync(cwd)
  } catch (error) {
    throw new Refusal("invalid_arguments", `The working folder cannot be used: ${messageOf(error)}.`)
  }
}

/** The git top level, else the folder itself. */
function projectOf(cwd: string): string {
  for (let folder = cwd; ; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder
    if (folder === dirname(folder)) return cwd
  }
}
