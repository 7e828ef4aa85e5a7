import { resolve } from "node:path"
import {
  type Agent,
  type AgentConfig,
  type CategoryConfig,
  type Command,
  type Diagnostic,
  didYouMean,
  type NodeId,
  type Plan,
  type Problem,
  quote,
  quoteAll,
  type Route,
  routeKey,
  type Routing,
} from "@omo-dag/core"
import { BUILT_IN_AGENTS, BUILT_IN_CATEGORIES, DEFAULT_TOOLS } from "./built-ins.ts"
import { installHint, presetOf } from "./presets.ts"
import { isInstalled } from "./programs.ts"

type Definition = Omit<AgentConfig, "driver"> & { driver?: Agent["driver"] }

/** Beyond its agent and model, a category has what omo.json can give it. */
export interface Category extends CategoryConfig {
  /** All the tools that it may use, or some that are turned on or off. */
  tools?: string[] | Record<string, boolean>
  prompt_append?: string
  disable?: boolean
}

/** The agents and categories of one settings file. */
export interface Layer extends Routing {
  categories?: Record<string, Category>
}

/** What a host gives the Pi agents that name no command of their own. */
export interface HostDefaults {
  /** Starts the host's own Pi. Default: `pi` on `PATH`. */
  pi?: Command
  /** The parent's model as it is now. */
  model(): string | undefined
}

export interface RoutingContext {
  /** What the settings files say, each overriding those before it. */
  layers: Layer[]
  host?: HostDefaults
  functionNames: Iterable<string>
  /** Where an agent's program must be found. Without it, none is looked for. */
  cwd?: string
}

export interface Routes {
  agents: Record<string, Agent>
  problems: Problem[]
  diagnostics: Omit<Diagnostic, "at">[]
}

class Unresolved extends Error {}

/** Finds the agent for every prompt of a plan. A fault is reported once, however many nodes share it. */
export function resolveRoutes(plan: Plan, context: RoutingContext): Routes {
  const { layers, functionNames } = context
  const functions = Object.fromEntries([...functionNames].map((name) => [name, { driver: "function" as const }]))
  const definitions = overlay([BUILT_IN_AGENTS, ...layers.map(({ agents }) => agents), functions, plan.agents])
  const categories = new Map<string, Category>(
    [...layers, plan].flatMap((layer) => Object.entries(layer.categories ?? {})),
  )
  const routes: Routes = { agents: {}, problems: [], diagnostics: [] }
  const faults = new Map<string, Problem>()

  function assign(route: Route, path: Problem["path"], nodeId?: NodeId): void {
    if (route.kind === "command" || route.kind === "approval") return
    const key = routeKey(route)
    const nodeIds = nodeId === undefined ? [] : [nodeId]
    if (faults.has(key)) return void faults.get(key)!.nodeIds.push(...nodeIds)
    try {
      routes.agents[key] ??= agentFor(targetOf(route, categories), definitions, context)
    } catch (error) {
      if (!(error instanceof Unresolved)) throw error
      const message = `${nodeId === undefined ? '"finalJudgment"' : `Node ${quote(nodeId)}`}: ${error.message}`
      faults.set(key, {
        code: "plan_unresolved",
        message,
        nodeIds,
        path: [...path!, route.kind === "agent" ? "subagent_type" : "category"],
      })
      return
    }
    if (route.kind === "category" && !categories.has(route.category)) {
      const message = `The category ${quote(route.category)} is not configured, so pi takes it with its default model.`
      routes.diagnostics.push({ kind: "route_fallback", message, nodeId })
    }
  }

  plan.nodes.forEach(({ id, route, judgment }, position) => {
    assign(route, ["nodes", position], id)
    if (judgment) assign(judgment.route, ["nodes", position, "judgment"], id)
  })
  if (plan.finalJudgment) assign(plan.finalJudgment.route, ["finalJudgment"])
  return { ...routes, problems: [...faults.values()] }
}

/** Each agent that the settings and the built-ins define: ready to launch, or else why it is not. */
export function resolveAgents(context: RoutingContext): Map<string, Agent | string> {
  const definitions = overlay([BUILT_IN_AGENTS, ...context.layers.map(({ agents }) => agents)])
  const agents = new Map<string, Agent | string>()
  for (const name of definitions.keys()) {
    try {
      agents.set(name, agentFor({ agent: name }, definitions, context))
    } catch (error) {
      if (!(error instanceof Unresolved)) throw error
      agents.set(name, error.message)
    }
  }
  return agents
}

/** A later definition changes an earlier one field by field, unless it names another driver. */
function overlay(layers: (Record<string, Definition> | undefined)[]): Map<string, Definition> {
  const definitions = new Map<string, Definition>()
  for (const [name, next] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const before = definitions.get(name)
    const kept = before?.driver === "function" && next.command !== undefined ? undefined : before?.driver
    const driver = next.driver ?? kept ?? (next.command === undefined ? "pi" : "command")
    const given = Object.entries(next).filter(([, value]) => value !== undefined)
    definitions.set(name, { ...(before?.driver === driver && before), ...Object.fromEntries(given), driver })
  }
  return definitions
}

function targetOf(route: Extract<Route, { kind: "agent" | "category" }>, categories: Map<string, Category>): Category {
  if (route.kind === "agent") return route
  const target: Category | undefined =
    categories.get(route.category) ?? (BUILT_IN_CATEGORIES.includes(route.category) ? {} : undefined)
  if (target?.disable)
    throw new Unresolved(`The category ${quote(route.category)} is disabled in omo.json. Use another.`)
  if (target) return target
  const known = [...new Set([...categories.keys(), ...BUILT_IN_CATEGORIES])]
  const hint = didYouMean(route.category, known) || ` There are ${quoteAll(known)}.`
  throw new Unresolved(`There is no category ${quote(route.category)}.${hint}`)
}

function agentFor(target: Category, definitions: Map<string, Definition>, { cwd, host }: RoutingContext): Agent {
  const name = target.agent ?? "pi"
  const definition = definitions.get(name)
  if (!definition) {
    const hint =
      didYouMean(name, definitions.keys()) ||
      ` Define it under "agents", or use one of ${quoteAll([...definitions.keys()])}.`
    throw new Unresolved(`There is no agent ${quote(name)}.${hint}`)
  }
  const { driver, args = [], env, permissions } = definition
  const tools = toolsOf(definition.tools, target.tools)
  const instructions = [definition.instructions, target.prompt_append].filter(Boolean).join("\n\n") || undefined
  const common = { name, model: target.model ?? definition.model, instructions, concurrency: definition.concurrency }
  if (tools && driver !== "pi")
    throw new Unresolved(`The agent ${quote(name)} has "tools", which only the pi driver can enforce.`)
  if (permissions && driver !== "acp")
    throw new Unresolved(`The agent ${quote(name)} has "permissions", which only the acp driver is asked for.`)
  if (driver === "function") return { driver, ...common }
  if (driver !== "pi" && definition.executionMode === "in-process")
    throw new Unresolved(`The agent ${quote(name)} runs a command, and only the pi driver can run in-process.`)

  // The Pi-based agents all run the Pi that the user has set up.
  const pi = driver === "pi" && definition.command === undefined ? definitions.get("pi") : undefined
  const base = pi?.driver === "pi" && pi !== definition ? pi : {}
  const hosted = driver === "pi" && (definition.command ?? base.command) === undefined ? host : undefined
  const program = definition.command ?? base.command ?? hosted?.pi?.command ?? (driver === "pi" ? "pi" : undefined)
  if (!program) throw new Unresolved(`The agent ${quote(name)} needs a "command".`)
  const inProcess = (definition.executionMode ?? base.executionMode) === "in-process"
  const command = cwd === undefined || inProcess ? program : locate(name, program, cwd, env?.PATH ?? base.env?.PATH)
  if (driver === "command") return { driver, ...common, command, args, env }
  if (driver === "acp")
    return { driver, ...common, command, args, env, permissions, unreported: presetOf({ name, command })?.unreported }
  const piArgs = [...(base.args ?? []), ...args]
  const picksModel = piArgs.includes("--model") || piArgs.includes("--provider")
  const model = common.model ?? base.model ?? (picksModel ? undefined : hosted?.model())
  return {
    driver: "pi",
    ...common,
    model,
    command,
    args: [...(hosted?.pi?.args ?? []), ...piArgs],
    env: { ...base.env, ...env },
    tools,
    ...(inProcess && { inProcess }),
  }
}

function toolsOf(agents: string[] | undefined, categories: Category["tools"]): string[] | undefined {
  if (!categories || Array.isArray(categories)) return categories ?? agents
  return [...new Set([...(agents ?? DEFAULT_TOOLS), ...Object.keys(categories)])].filter(
    (tool) => categories[tool] ?? true,
  )
}

/** A path is made absolute. A bare name stays one, since it belongs to the `PATH` of whoever launches it. */
function locate(name: string, program: string, cwd: string, path: string | undefined): string {
  const file = program.includes("/") ? resolve(cwd, program) : undefined
  if (isInstalled(program, cwd, path)) return file ?? program
  const cause = file ? `${file} is missing or not executable.` : "it is not on PATH."
  const hint = /\s/.test(program)
    ? ' "command" is the program alone; its arguments go in "args".'
    : installHint(program)
  throw new Unresolved(`The agent ${quote(name)} runs ${quote(program)}, but ${cause}${hint}`)
}
