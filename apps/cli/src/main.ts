#!/usr/bin/env node
import { Refusal } from "@omo-dag/engine"
import { CommanderError } from "commander"
import { EXIT, printRefusal } from "./output.ts"
import { program } from "./program.ts"

// A closed pipe or terminal must not take a run's owner down with it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {})

try {
  await program.parseAsync()
} catch (error) {
  if (!(error instanceof CommanderError)) printRefusal(Refusal.from(error))
  else if (error.code === "commander.help" && error.exitCode !== 0)
    printRefusal(new Refusal("invalid_arguments", "Name a command."))
  else if (error.exitCode !== 0)
    printRefusal(
      new Refusal(
        "invalid_arguments",
        error.message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase()),
      ),
    )
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.success : EXIT.refused
}
