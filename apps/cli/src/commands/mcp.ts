import type { Command } from "commander"
import { command, wholeNumber } from "./command.ts"

/** Clients commonly give up on a call after 60 s, and not all of them count progress as a sign of life. */
const WAIT_SECONDS = 25

export function addMcpCommand(program: Command): void {
  command(program, "mcp", "serve the workflow tool to an MCP client, on stdio", "claude mcp add dag -- dag mcp")
    .option("--max-wait <seconds>", "the longest that one wait blocks", wholeNumber(1), WAIT_SECONDS)
    .action(async ({ maxWait }: { maxWait: number }) => {
      const { serve } = await import("../mcp/server.ts")
      serve(maxWait * 1000)
    })
}
