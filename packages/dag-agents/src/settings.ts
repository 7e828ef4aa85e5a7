import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { isAbsolute, join, resolve } from "node:path"
import {
  type AgentConfig,
  configSchema,
  DEFAULT_SETTINGS,
  parseFields,
  type Problem,
  refuseProblems,
  type Settings,
  settingsSchema,
} from "@omo-dag/core"
import { readDocument } from "./documents.ts"
import { readOmoJson } from "./omo-json.ts"
import type { Category, Layer } from "./routes.ts"

export interface Config {
  settings: Settings
  /** The agents and categories of each settings file, each overriding those before it. */
  layers: Layer[]
  /** Of values that were ignored. */
  warnings: string[]
}

export function userConfigFolder(): string {
  const { XDG_CONFIG_HOME = "" } = process.env
  return join(isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(homedir(), ".config"), "omo-dag")
}

/**
 * The user's settings, overridden by the project's, overridden by `overrides`. With no `project`, the user's alone. With
 * `omoJson`, each of the two has that file beneath its own.
 */
export async function loadConfig(
  project: string | undefined,
  overrides: unknown = {},
  { omoJson = false } = {},
): Promise<Config> {
  const sources = [
    { stem: join(userConfigFolder(), "config"), base: userConfigFolder(), root: homedir() },
    ...(project ? [{ stem: join(project, ".omo", "dag"), base: project, root: project }] : []),
  ]
  const config: Config = { settings: { ...DEFAULT_SETTINGS }, layers: [], warnings: [] }
  const problems: Problem[] = []
  const adopt = (settings: object = {}): void => {
    Object.assign(
      config.settings,
      Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
    )
  }

  const omoCategories = new Map<string, Category>()
  let executionMode: AgentConfig["executionMode"]
  for (const { stem, base, root } of sources) {
    const omo = omoJson ? await readOmoJson(root) : undefined
    if (omo) {
      adopt(omo.settings)
      executionMode = omo.executionMode ?? executionMode
      config.warnings.push(...omo.warnings)
      // The project's omo.json changes a category of the user's field by field.
      for (const [name, category] of Object.entries(omo.categories))
        omoCategories.set(name, Object.assign(category, { ...omoCategories.get(name), ...category }))
      config.layers.push({ categories: omo.categories })
    }
    const file = [`${stem}.yaml`, `${stem}.yml`].find((path) => existsSync(path))
    if (!file) continue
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
  if (executionMode) config.layers.unshift({ agents: { pi: { executionMode } } })
  adopt(parseFields(settingsSchema, overrides, (fault) => problems.push({ ...fault, nodeIds: [] })))
  refuseProblems("invalid_settings", "The settings have", problems)
  return config
}
