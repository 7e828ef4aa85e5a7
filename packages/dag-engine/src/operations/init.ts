import { existsSync } from "node:fs"
import { writeFile } from "node:fs/promises"
import { dirname, relative, resolve } from "node:path"
import type { AgentStatus } from "@omo-dag/agents"
import { messageOf, quote, quoteAll, Refusal } from "@omo-dag/core"
import { inspectRepository } from "@omo-dag/workspace"
import { starterPlan } from "../starter/plan.ts"
import { toolchainOf } from "../starter/toolchain.ts"
import { agentsOf } from "./doctor.ts"
import { filled, operation } from "./operation.ts"

export interface Starter {
  file: string
  agent: string
  workspace: "worktree" | "shared"
  /** The project's own test command, if it has one. */
  test?: string
}

const SCHEMA = "node_modules/omo-dag/dist/plan.schema.json"

/** These can only read. */
const READERS = ["reviewer", "scout"]

/** Writes a first plan for this project. It never replaces a file. */
export const init = operation(
  { file: filled.optional(), agent: filled.optional() },
  async (context, { file = "plan.yaml", agent: wanted }): Promise<Starter> => {
    if (file.endsWith(".json"))
      throw new Refusal("invalid_arguments", "The starter plan is YAML, so name a .yaml file.")
    const agent = chooseAgent(agentsOf(context), wanted)
    const workspace = await inspectRepository(context.cwd, { worktrees: true }).then(
      () => "worktree" as const,
      () => "shared" as const,
    )
    const toolchain = toolchainOf(context.cwd)
    const path = resolve(context.cwd, file)
    // Only the project's own copy lies at the same place on every machine.
    const installed = [context.cwd, context.project].map((root) => resolve(root, SCHEMA)).find(existsSync)
    const schema = installed && relative(dirname(path), installed)
    try {
      await writeFile(path, starterPlan({ agent, workspace, schema, ...toolchain }), { flag: "wx" })
    } catch (error) {
      const exists = (error as NodeJS.ErrnoException).code === "EEXIST"
      const cause = exists ? "exists already, and is left as it is" : `cannot be written: ${messageOf(error)}`
      throw new Refusal("invalid_arguments", `${quote(file)} ${cause}. Name another file.`, { file })
    }
    return { file, agent, workspace, test: toolchain.test }
  },
)

/** One with a sign of a login comes first, and then one that the user has set up. */
function chooseAgent(agents: AgentStatus[], wanted: string | undefined): string {
  if (wanted !== undefined) {
    const agent = agents.find(({ name }) => name === wanted)
    if (agent && !agent.fault) return wanted
    const unknown = `There is no agent ${quote(wanted)}. There are ${quoteAll(agents.map(({ name }) => name))}.`
    throw new Refusal("invalid_arguments", agent?.fault ?? unknown)
  }
  const usable = agents.filter(({ name, fault }) => !fault && !READERS.includes(name))
  const agent =
    usable.find(({ loginSign }) => loginSign) ?? usable.find(({ isConfigured }) => isConfigured) ?? usable[0]
  if (agent) return agent.name
  const installs = new Set(agents.flatMap(({ program }) => (program ? `\n  ${program.install}` : [])))
  throw new Refusal("invalid_arguments", `No agent is installed. Install one of these:${[...installs].join("")}`)
}
