#!/usr/bin/env node
import { Refusal } from "@omo-dag/engine"
import { CommanderError } from "commander"
import { EXIT, printRefusal } from "./output.ts"
import { program } from "./program.ts"

// A closed pipe or terminal must not take a run's owner down with it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {})

program.parseAsync().catch((error: unknown) => {
  // The parser also throws after it has printed help or the version.
  if (error instanceof CommanderError && error.exitCode === 0) return
  const command = program.commands.find((each) => each.name() === program.args[0])
  printRefusal(refusalOf(error), command)
  process.exitCode = EXIT.refused
})

function refusalOf(error: unknown): Refusal {
  if (!(error instanceof CommanderError)) return Refusal.from(error)
  const complaint = error.message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
  return new Refusal("invalid_arguments", error.code === "commander.help" ? "Name a command." : complaint)
}
