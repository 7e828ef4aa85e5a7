import type { Engine, EngineOptions } from "@omo-dag/engine"
import { type Command, InvalidArgumentError } from "commander"

/** `usage` is the name and the arguments, in commander's notation. */
export function command(parent: Command, usage: string, description: string, example: string): Command {
  return parent.command(usage).description(description).addHelpText("after", `\nExample:\n  ${example}`)
}

/** By default, work that a command leaves goes to a detached owner, since the command is about to exit. */
export async function withEngine(use: (engine: Engine) => Promise<void>, options: EngineOptions = {}): Promise<void> {
  // Loaded only now: help, `ls` and `status` do without it.
  const { openEngine } = await import("@omo-dag/engine/open")
  const engine = await openEngine({ detach: true, ...options })
  try {
    await use(engine)
  } finally {
    await engine.close()
  }
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text)
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`)
  }
}
