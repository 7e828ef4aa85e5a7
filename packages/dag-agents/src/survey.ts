import { statSync } from "node:fs"
import type { Agent, Driver } from "@omo-dag/core"
import { presetOf, type Program, programOf } from "./presets.ts"
import { resolveAgents, type RoutingContext } from "./routes.ts"

export interface AgentStatus {
  name: string
  driver?: Driver
  /** Whether a settings file names it. */
  isConfigured: boolean
  /** Why it cannot start. */
  fault?: string
  /** Known only for the built-in agents' programs. */
  program?: Pick<Program, "command" | "install" | "needsNode" | "login">
  /** The variable or the file that points to a login. */
  loginSign?: string
}

/** Pi makes its file of logins before it has any, as `{}`. */
const EMPTY_FILE_BYTES = "{}\n".length

/** Looks for each agent's program and for a sign of its login. It starts nothing, and opens no file of logins. */
export function surveyAgents(context: RoutingContext): AgentStatus[] {
  const defined = resolveAgents({ ...context, cwd: undefined })
  return Array.from(resolveAgents(context), ([name, located]) => {
    const isConfigured = context.layers.some(({ agents = {} }) => Object.hasOwn(agents, name))
    const fault = typeof located === "string" ? located : undefined
    const agent = defined.get(name)!
    if (typeof agent === "string") return { name, isConfigured, fault }
    return { name, driver: agent.driver, isConfigured, fault, ...loginOf(agent) }
  })
}

function loginOf(agent: Agent): Pick<AgentStatus, "program" | "loginSign"> {
  if (!("command" in agent)) return {}
  const program = agent.driver === "acp" ? presetOf(agent) : programOf(agent.command)
  if (!program) return {}
  const env = { ...process.env, ...agent.env }
  const variable = Object.keys(env).find((name) => env[name] && program.loginVariable?.test(name))
  return { program, loginSign: variable ? `$${variable}` : program.loginFiles(env).find(hasContent) }
}

function hasContent(file: string): boolean {
  try {
    return statSync(file).size > EMPTY_FILE_BYTES
  } catch {
    return false
  }
}
