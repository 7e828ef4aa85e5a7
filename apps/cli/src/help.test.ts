import { expect, test } from "bun:test"
import { splitWords } from "@omo-dag/engine/text"
import { program } from "./program.ts"

test.each(program.commands.map((command) => [command.name(), command]))(
  "dag %s --help has an example that the command accepts",
  (name, command) => {
    let help = ""
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
    const [, example] = /\nExample:\n +(.+)/.exec(help)
    const { words } = splitWords(example.replace(/ [>|] .*/, ""))
    const [verb, ...rest] = words.slice(words.lastIndexOf("dag") + 1).filter((word) => word !== "--json")
    const { operands, unknown } = command.parseOptions(rest)
    expect([verb, unknown]).toEqual([name, []])
    expect(operands.length).toBeGreaterThanOrEqual(
      command.registeredArguments.filter(({ required }) => required).length,
    )
  },
)
