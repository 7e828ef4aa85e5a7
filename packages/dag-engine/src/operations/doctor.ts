import { accessSync, constants, existsSync, statSync } from "node:fs"
import { dirname } from "node:path"
import { type AgentStatus, surveyAgents } from "@omo-dag/agents"
import { messageOf, quoteAll } from "@omo-dag/core"
import { inspectRepository } from "@omo-dag/workspace"
import type { Context } from "../context.ts"
import { operation } from "./operation.ts"

export interface Diagnosis {
  /** `state`, `git`, `agents`, or `agent:NAME`. */
  subject: string
  /** `absent` is a built-in agent that is not installed. Only a `problem` keeps plans from running. */
  status: "ok" | "absent" | "warning" | "problem"
  message: string
  fix?: string
}

export interface Checkup {
  ok: boolean
  checks: Diagnosis[]
}

/** These run whatever `pi` runs. */
const PI_ROLES = ["implementer", "reviewer", "scout"]

/** Says whether plans can run here. It writes nothing, starts no agent and uses no network. */
export const doctor = operation({}, async (context): Promise<Checkup> => {
  const agents = agentsOf(context).filter(({ name, isConfigured }) => isConfigured || !PI_ROLES.includes(name))
  const checks = [checkState(context.folder.root), await checkGit(context.cwd), ...agents.map(checkAgent)]
  if (agents.every(({ fault }) => fault))
    checks.push({
      subject: "agents",
      status: "problem",
      message: "No agent is installed.",
      fix: "Install any one of them.",
    })
  return { ok: checks.every(({ status }) => status !== "problem"), checks }
})

export function agentsOf({ layers, cwd, options: { host } }: Context): AgentStatus[] {
  return surveyAgents({ layers, cwd, host, functionNames: [] })
}

function checkAgent({ name, isConfigured, fault, program, loginSign }: AgentStatus): Diagnosis {
  const subject = `agent:${name}`
  if (fault && (isConfigured || !program)) {
    const fix = "Install its program, or correct it in .omo/dag.yaml or in your omo-dag/config.yaml."
    return { subject, status: "problem", message: fault, fix }
  }
  if (!program) return { subject, status: "ok", message: "Installed. Its login cannot be told from here." }
  if (fault) {
    const needs = program.needsNode ? ` It needs Node ${program.needsNode} or later.` : ""
    return { subject, status: "absent", message: `${program.command} is not on PATH.${needs}`, fix: program.install }
  }
  if (loginSign) return { subject, status: "ok", message: `Installed, with a login in ${loginSign}.` }
  const message = "Installed, with no sign of a login. One in a keychain or in its own settings would not show."
  return { subject, status: "warning", message, fix: program.login }
}

async function checkGit(cwd: string): Promise<Diagnosis> {
  try {
    const { root, edits } = await inspectRepository(cwd, { worktrees: true })
    if (edits.length === 0)
      return { subject: "git", status: "ok", message: `${root} is ready for checks and worktrees.` }
    const message = `A run in worktrees starts from HEAD, without the uncommitted edits to ${quoteAll(edits, 3)}.`
    return { subject: "git", status: "warning", message, fix: "Commit what the agents should see." }
  } catch (error) {
    // Such a refusal gives its cause in one sentence, and then its fix.
    const [message, ...fix] = messageOf(error).split(/(?<=\.) (?=[A-Z])/)
    return { subject: "git", status: "warning", message: message!, fix: fix.join(" ") || "git status" }
  }
}

function checkState(root: string): Diagnosis {
  let nearest = root
  while (!existsSync(nearest)) nearest = dirname(nearest)
  try {
    if (!statSync(nearest).isDirectory()) throw new Error(`${nearest} is not a folder`)
    accessSync(nearest, constants.W_OK | constants.X_OK)
    return { subject: "state", status: "ok", message: `Runs are kept in ${root}.` }
  } catch (error) {
    const message = `Runs cannot be kept in ${root}: ${messageOf(error)}.`
    return { subject: "state", status: "problem", message, fix: "Set DAG_STATE_DIR to a folder that can be written." }
  }
}
