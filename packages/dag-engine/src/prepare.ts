import { basename, extname, resolve } from "node:path"
import { flagMissingChecks, readDocument, resolveRoutes, snapshotSkills, withoutEnv } from "@omo-dag/agents"
import {
  compilePlan,
  type Diagnostic,
  type Document,
  fingerprintOf,
  isMetered,
  needsGit,
  type NodeId,
  type PlanDefinition,
  type Problem,
  quoteAll,
  refuseProblems,
  type Spec,
  unenforceableCaps,
} from "@omo-dag/core"
import { inspectRepository } from "@omo-dag/workspace"
import { realClock } from "./clock.ts"
import type { Context } from "./context.ts"
import { refuseUnlessPortable } from "./placement.ts"

/** A plan, or the path of a YAML or JSON file that holds one. */
export type PlanSource = PlanDefinition | string

export interface Prepared {
  spec: Spec
  diagnostics: Diagnostic[]
  /** `HEAD`, if the plan needs git. */
  base?: string
  isDirty?: boolean
}

export interface Preparation {
  /** The key of a plan that names none, in place of its file's name. */
  defaultKey?: string
  /** Where its nodes work, if not where this engine does. */
  cwd?: string
  /** For a plan that may run elsewhere: an agent that is unknown here is only a diagnostic, and none need be installed. */
  compileOnly?: boolean
  /** For a run on Temporal, whose workers have the programs and the logins. */
  onWorkers?: boolean
  /** Function agents that another process provides. */
  functionNames?: string[]
  /** The Auto DAG request that the plan was made from. */
  autoDag?: object
}

/** Compiles a plan and looks up its agents and skills. It writes nothing, and refuses with every fault at once. */
export async function prepare(context: Context, source: PlanSource, preparation: Preparation = {}): Promise<Prepared> {
  const { project, settings, layers, functions } = context
  const { compileOnly, onWorkers, autoDag, cwd = context.cwd } = preparation
  const { host } = context.options
  const isFile = typeof source === "string"
  const document: Document = isFile
    ? await readDocument(resolve(context.cwd, source), source, settings.max_nodes_per_run)
    : { value: source, locate: (problems) => problems }
  const refuse = (problems: Problem[]): void => refuseProblems("invalid_definition", "The plan has", problems)
  if (document.fault) refuse([document.fault])

  const defaultKey = preparation.defaultKey ?? (isFile ? basename(source, extname(source)) : undefined)
  // A host's event loop gets a turn on each side of the longest step.
  await realClock.turn()
  const { plan, problems } = compilePlan(document.value, { ...settings, isLiteral: Boolean(autoDag) }, defaultKey)
  await realClock.turn()
  const routes = resolveRoutes(plan, {
    layers: onWorkers ? withoutEnv(layers) : layers,
    host: onWorkers ? undefined : host,
    functionNames: [...functions.keys(), ...(preparation.functionNames ?? [])],
    cwd: compileOnly || onWorkers ? undefined : cwd,
  })
  for (const { unit, message } of unenforceableCaps({ plan, agents: routes.agents }))
    routes.problems.push({ code: "budget_unenforceable", message, nodeIds: [], path: ["budget", unit] })
  refuse(document.locate(compileOnly && problems.length === 0 ? [] : [...problems, ...routes.problems]))
  if (onWorkers) refuseUnlessPortable({ plan, agents: routes.agents })

  const roots = host?.trustsProject === false ? [] : [...new Set([cwd, project])]
  const { diagnostics: missingSkills, ...skills } = snapshotSkills(plan.nodes, roots)
  const unresolved = routes.problems.map(({ message, nodeIds }) => ({
    kind: "node_flag" as const,
    message: `${message} As it stands, the plan cannot run here.`,
    nodeId: nodeIds[0] as NodeId | undefined,
  }))
  const worktrees = plan.workspace === "worktree"
  const repository = needsGit(plan) && !compileOnly ? await inspectRepository(cwd, { worktrees }) : undefined
  const planFile = isFile && resolve(context.cwd, source)
  const unseen = repository?.edits.filter((file) => resolve(repository.root, file) !== planFile) ?? []
  const withEnv = Object.values(routes.agents).flatMap(({ name }) =>
    onWorkers && layers.some(({ agents }) => agents?.[name]?.env) ? name : [],
  )
  const flags = [
    withEnv.length > 0 &&
      `The "env" that the settings give ${quoteAll([...new Set(withEnv)])} stays on this machine. Each worker uses its own settings' "env".`,
    worktrees &&
      unseen.length > 0 &&
      `The run starts from HEAD, without the uncommitted edits to ${quoteAll(unseen, 3)}.`,
    worktrees &&
      plan.commitsAllowed === false &&
      '"commitsAllowed" is for a shared workspace. Here each node lands as one commit.',
    isMetered({ plan }) &&
      Object.values(routes.agents).some(({ driver }) => driver === "acp") &&
      "An ACP agent may report what it has used only at the end of its turn, so each can go past the budget by one attempt.",
    !worktrees && plan.setup && '"setup" prepares a worktree, so it does not run in a shared workspace.',
  ].flatMap((message) => (message ? { kind: "run_flag" as const, message } : []))
  const at = new Date().toISOString()
  return {
    spec: {
      plan,
      fingerprint: fingerprintOf(plan),
      limits: { max_nodes_per_run: settings.max_nodes_per_run, max_prompt_bytes: settings.max_prompt_bytes },
      agents: routes.agents,
      ...skills,
      ...(autoDag && { autoDag }),
    },
    base: repository?.head,
    isDirty: Boolean(repository?.edits.length),
    diagnostics: [
      ...flags,
      ...unresolved,
      ...(repository && !onWorkers ? flagMissingChecks(plan) : []),
      ...routes.diagnostics,
      ...missingSkills,
    ].map((diagnostic) => ({
      ...diagnostic,
      at,
    })),
  }
}
