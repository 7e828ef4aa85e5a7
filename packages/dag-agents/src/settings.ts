import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, isAbsolute, join, resolve } from "node:path"
import {
  configSchema,
  DEFAULT_SETTINGS,
  parseFields,
  type Problem,
  refuseProblems,
  type Routing,
  type Settings,
  settingsSchema,
} from "@omo-dag/core"
import { readDocument } from "./documents.ts"

export interface Config {
  settings: Settings
  /** The agents and categories of each settings file, each overriding those before it. */
  layers: Routing[]
}

export function userConfigFolder(): string {
  const { XDG_CONFIG_HOME = "" } = process.env
  return join(isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(homedir(), ".config"), "omo-dag")
}

/** The user's settings, overridden by the project's, overridden by `overrides`. */
export async function loadConfig(project: string, overrides: unknown = {}): Promise<Config> {
  const userFile = join(userConfigFolder(), "config.yaml")
  const files = [
    { file: userFile, base: dirname(userFile) },
    { file: join(project, ".omo", "dag.yaml"), base: project },
  ]
  const config: Config = { settings: { ...DEFAULT_SETTINGS }, layers: [] }
  const problems: Problem[] = []
  const adopt = (settings: object = {}): void => {
    Object.assign(
      config.settings,
      Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
    )
  }

  for (const { file, base } of files.filter((each) => existsSync(each.file))) {
    const document = await readDocument(file, file)
    const faults: Problem[] = []
    const { agents, categories, settings, ...topSettings } = parseFields(configSchema, document.value ?? {}, (fault) =>
      faults.push({ ...fault, nodeIds: [] }),
    )
    problems.push(...(document.fault ? [document.fault] : document.locate(faults)))
    adopt({ ...topSettings, ...settings })
    // A settings file serves runs that start anywhere, so its paths cannot depend on where that is.
    for (const agent of Object.values(agents ?? {}))
      if (agent.command?.includes("/")) agent.command = resolve(base, agent.command.replace(/^~(?=\/)/, homedir))
    config.layers.push({ agents, categories })
  }
  adopt(parseFields(settingsSchema, overrides, (fault) => problems.push({ ...fault, nodeIds: [] })))
  refuseProblems("invalid_settings", "The settings have", problems)
  return config
}
