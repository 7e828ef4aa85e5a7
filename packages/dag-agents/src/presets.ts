import { homedir } from "node:os"
import { basename, join } from "node:path"
import type { Spending } from "@omo-dag/core"
import type { Environment } from "./drivers/driver.ts"

/** What is known of an agent's program. */
export interface Program {
  command: string
  install: string
  /** The oldest Node that runs it, if ours does not. */
  needsNode?: number
  login: string
  /** Matches the variables that stand in for a login. */
  loginVariable?: RegExp
  /** Where it saves a login or a provider's key. */
  loginFiles(env: Environment): string[]
}

export interface AcpPreset extends Program {
  name: string
  args: string[]
  env?: Record<string, string>
  /** The mode in which it asks us, and does not decide for itself. */
  mode?: string
  /** It runs commands unasked, in a sandbox. So to ask for one is to ask to leave the sandbox. */
  hasSandbox?: true
  /** It drops a cancelled turn from its conversation, the task too. So it is stopped by signals alone. */
  forgetsOnCancel?: true
  /** What it does not report in full, so that no budget can count it. */
  unreported?: (keyof Spending)[]
}

const home = (env: Environment, ...path: string[]): string => join(env.HOME || homedir(), ...path)

const PROVIDER_KEY = /^(ANTHROPIC|OPENAI|GEMINI|OPENROUTER|OPENCODE|GROQ|MISTRAL|XAI|DEEPSEEK)_API_KEY$/

export const piAgentFolder = (env: Environment): string => env.PI_CODING_AGENT_DIR || home(env, ".pi", "agent")

const PI: Program = {
  command: "pi",
  install: "npm install -g @earendil-works/pi-coding-agent",
  needsNode: 22,
  login: "pi, and then /login",
  loginVariable: PROVIDER_KEY,
  loginFiles: (env) => ["auth.json", "models.json"].map((name) => join(piAgentFolder(env), name)),
}

export const ACP_PRESETS: AcpPreset[] = [
  {
    name: "claude",
    command: "claude-agent-acp",
    args: [],
    mode: "default",
    install: "npm install -g @agentclientprotocol/claude-agent-acp",
    needsNode: 22,
    login: "claude-agent-acp --cli auth login",
    loginVariable: /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_BEDROCK|USE_VERTEX))$/,
    loginFiles: (env) => [join(env.CLAUDE_CONFIG_DIR || home(env, ".claude"), ".credentials.json")],
  },
  {
    name: "codex",
    command: "codex-acp",
    args: [],
    mode: "workspace-write",
    hasSandbox: true,
    unreported: ["usd"],
    install: "npm install -g @agentclientprotocol/codex-acp",
    needsNode: 22,
    login: "codex-acp cli login",
    loginFiles: (env) => [join(env.CODEX_HOME || home(env, ".codex"), "auth.json")],
  },
  {
    name: "gemini",
    command: "gemini",
    // It has never seen a worktree before, and nobody is there to say that it can be trusted.
    args: ["--acp", "--skip-trust"],
    mode: "default",
    forgetsOnCancel: true,
    unreported: ["usd"],
    install: "npm install -g @google/gemini-cli",
    login: "gemini, and then /auth",
    loginVariable: /^(GEMINI|GOOGLE)_API_KEY$/,
    loginFiles: (env) => [home(env, ".gemini", "oauth_creds.json")],
  },
  {
    name: "opencode",
    command: "opencode",
    args: ["acp"],
    // Its tokens are those of the last model call only.
    unreported: ["tokens"],
    // Left to itself it asks for none of these, and follows a symbolic link out of its directory.
    env: { OPENCODE_PERMISSION: JSON.stringify({ edit: { "*": "ask" }, bash: { "*": "ask" }, webfetch: "ask" }) },
    install: "npm install -g opencode-ai",
    login: "opencode auth login",
    loginVariable: PROVIDER_KEY,
    loginFiles: (env) => [join(env.XDG_DATA_HOME || home(env, ".local", "share"), "opencode", "auth.json")],
  },
]

/** A preset goes with its program under any name, and with its name under any program, such as `npx`. */
export function presetOf({ name, command }: { name: string; command: string }): AcpPreset | undefined {
  return (
    ACP_PRESETS.find((preset) => preset.command === basename(command)) ??
    ACP_PRESETS.find((preset) => preset.name === name)
  )
}

export function programOf(command: string): Program | undefined {
  return [PI, ...ACP_PRESETS].find((program) => program.command === basename(command))
}

/** What to add to the news that a program is missing. */
export function installHint(command: string): string {
  const program = programOf(command)
  if (!program) return ""
  return `${program.needsNode ? ` It needs Node ${program.needsNode} or later.` : ""} Install it with: ${program.install}`
}
