import { Command } from "commander"
import { addAcceptanceCommands } from "./commands/acceptance.ts"
import { version } from "../package.json" with { type: "json" }
import { addControlCommands } from "./commands/control.ts"
import { addExplainCommands } from "./commands/explain.ts"
import { addInspectCommands } from "./commands/inspect.ts"
import { addMcpCommand } from "./commands/mcp.ts"
import { addRunCommands } from "./commands/run.ts"
import { addSetupCommands } from "./commands/setup.ts"
import { addUiCommand } from "./commands/ui.ts"
import { addUpkeepCommands } from "./commands/upkeep.ts"
import { addWorkerCommand } from "./commands/worker.ts"

export const program: Command = new Command("dag")
  .description("Runs a dependency graph of commands and coding agents, durably.")
  .version(version)
  .option("--json", "print only JSON on stdout")
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: () => {} })
  .exitOverride()
  .addHelpText(
    "after",
    `
RUN is a run's id, a unique prefix of one, or its key.
Exit codes: 0 success, 1 the run failed or was cancelled, 2 refused, 3 the run is paused.`,
  )

addSetupCommands(program.commandsGroup("Get started:"))
addRunCommands(program.commandsGroup("Run a plan:"))
addInspectCommands(program.commandsGroup("Look at a run:"))
addExplainCommands(program.commandsGroup("Understand a run:"))
addUiCommand(program)
addControlCommands(program.commandsGroup("Control a run, live or not:"))
addAcceptanceCommands(program.commandsGroup("Check and accept work:"))
addMcpCommand(program.commandsGroup("Serve:"))
addWorkerCommand(program)
addUpkeepCommands(program.commandsGroup("Upkeep:"))
program.helpCommand("help [command]", "show a command's options, and an example")
