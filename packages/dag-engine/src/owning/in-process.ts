import { type Agent, isInProcess, quoteAll, Refusal, type RunState, type Spec } from "@omo-dag/core"
import type { Context } from "../context.ts"

/** For a run that is about to be created. */
export function refuseMissingAgents(context: Context, spec: Spec): void {
  const missing = missingOf(context, Object.values(spec.agents))
  if (missing.length === 0) return
  const message = isHosted(missing)
    ? `The agents ${namesOf(missing)} have "executionMode: in-process", which works only inside Pi or senpi. Start the plan there, or use "process".`
    : "A detached run cannot use in-process agents."
  throw new Refusal("invalid_arguments", message)
}

/** For a run that this engine is about to take up. */
export function refuseUnlessProvided(context: Context, { runId, origin }: RunState, agents: Agent[]): void {
  const missing = missingOf(context, agents)
  if (missing.length === 0) return
  const provider = isHosted(missing)
    ? `its conversation in Pi or senpi (pi --session ${origin.parentSessionId})`
    : "the program that provides them"
  const message = `The run needs the in-process agents ${namesOf(missing)}. Reopen ${provider}, and do this there.`
  throw new Refusal("run_not_owned", message, { runId })
}

function missingOf({ options: { detach, piHost }, functions }: Context, agents: Agent[]): Agent[] {
  const isProvided = ({ driver, name }: Agent): boolean => (driver === "pi" ? Boolean(piHost) : functions.has(name))
  return agents.filter((agent) => isInProcess(agent) && (detach || !isProvided(agent)))
}

function isHosted(agents: Agent[]): boolean {
  return agents.some(({ driver }) => driver === "pi")
}

function namesOf(agents: Agent[]): string {
  return quoteAll([...new Set(agents.map(({ name }) => name))])
}
