import type { AgentConfig } from "@omo-dag/core"
import { ACP_PRESETS } from "./presets.ts"

/** What Pi has when it is given no list. */
export const DEFAULT_TOOLS = ["read", "bash", "edit", "write"]
const READ_ONLY_TOOLS = ["read", "grep", "find", "ls"]

export const BUILT_IN_AGENTS: Record<string, AgentConfig> = {
  pi: { driver: "pi" },
  implementer: {
    driver: "pi",
    instructions:
      "You implement one task of a larger plan, and nobody is there to answer questions. Make the smallest change " +
      "that does it fully, check it, and end by saying what you changed and what is left.",
  },
  reviewer: {
    driver: "pi",
    tools: READ_ONLY_TOOLS,
    instructions: "You review work and change nothing. Judge by what the files hold, not by what their author says.",
  },
  scout: {
    driver: "pi",
    tools: READ_ONLY_TOOLS,
    instructions: "You explore a project and change nothing. Report what you found briefly, with file paths.",
  },
  ...Object.fromEntries(ACP_PRESETS.map(({ name, command, args }) => [name, { driver: "acp", command, args }])),
}

export const BUILT_IN_CATEGORIES = [
  "quick",
  "unspecified-low",
  "unspecified-high",
  "deep",
  "ultrabrain",
  "visual-engineering",
  "writing",
  "artistry",
  "architect",
]
