import { existsSync, realpathSync } from "node:fs"
import { dirname, join } from "node:path"
import { messageOf, Refusal } from "@omo-dag/core"
import { runsOfConversation, StateFolder } from "@omo-dag/store"

export interface PlaceOptions {
  /** Default: `$DAG_STATE_DIR`, else the project's own folder under `$XDG_STATE_HOME/omo-dag`. */
  stateDir?: string
  /** Where nodes work. Default: the process's working folder. */
  cwd?: string
}

export interface Place {
  cwd: string
  project: string
  folder: StateFolder
}

export function placeOf(options: PlaceOptions): Place {
  const cwd = workingFolder(options.cwd)
  const project = projectOf(cwd)
  return { cwd, project, folder: options.stateDir ? new StateFolder(options.stateDir) : StateFolder.of(project) }
}

/** The command line, MCP and the library share one scope of keys for each project. */
export function projectScope(project: string): string {
  return `project:${project}`
}

/** Whether a conversation has runs. It costs the same however many runs are stored. */
export function hasRuns(options: PlaceOptions & { sessionId: string }): boolean {
  return runsOfConversation(placeOf(options).folder, options.sessionId).length > 0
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
