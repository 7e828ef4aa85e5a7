import type { AgentSession, ModelRuntime } from "@earendil-works/pi-coding-agent"
import { joinWords, type PiEvent, type PiHost, type PiSession, type PiSessionRequest } from "@omo-dag/engine"
import type { Conversation } from "./conversation.ts"
import type { HostContext } from "./host.ts"

/** Lends the engine the host's Pi, with its models and logins. A worker loads no extension, so it has no tool of ours. */
export function piHostOf({ ctx, sdk }: Conversation): PiHost {
  return async ({ cwd, sessionFile, model: wanted, tools, instructions, env, onEvent }) => {
    // Read before any wait, since `ctx` throws once the session has been replaced.
    const [parentModel, projectTrusted, modelRuntime] = [ctx.model, ctx.isProjectTrusted(), modelRuntimeOf(ctx)]
    const choice = wanted ? sdk.resolveCliModel({ cliModel: wanted, modelRuntime }) : { model: parentModel }
    if ("error" in choice && choice.error) throw new Error(choice.error)

    const agentDir = sdk.getAgentDir()
    const settingsManager = sdk.SettingsManager.create(cwd, agentDir, { projectTrusted })
    const resourceLoader = new sdk.DefaultResourceLoader({
      cwd,
      agentDir,
      settingsManager,
      noExtensions: true,
      // senpi loads its built-in ones even so, and they work only in a session that it has started itself.
      extensionsOverride: (loaded) => ({ ...loaded, extensions: [] }),
      noPromptTemplates: true,
      noThemes: true,
      // The host's stdout is its screen, or its protocol.
      packageCommandOutput: "capture",
      appendSystemPromptOverride: (base) => (instructions ? [...base, instructions] : base),
    })
    await resourceLoader.reload()
    const assignments = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`))
    const exports = `${joinWords(["unset", ...Object.keys(env)])}\n${joinWords(["export", ...assignments])}`
    settingsManager.applyOverrides({
      shellCommandPrefix: `${exports}\n${settingsManager.getShellCommandPrefix() ?? ""}`,
    })

    const sessionManager = sdk.SessionManager.open(sessionFile, undefined, cwd)
    const parts = { cwd, agentDir, modelRuntime, settingsManager, resourceLoader, sessionManager }
    const { session } = await sdk.createAgentSession({ ...choice, ...parts, tools })
    return lend(session, onEvent)
  }
}

/**
 * Pi gives an extension its models only behind a facade, which `createAgentSession` does not take. A runtime of our own
 * would lack `--api-key` and other extensions' virtual models, so this takes the host's from a private field.
 */
function modelRuntimeOf({ modelRegistry }: HostContext): ModelRuntime {
  const runtime = modelRegistry["runtime"] as ModelRuntime | undefined
  if (!runtime) throw new Error('this version of Pi cannot run agents in-process; use "executionMode: process"')
  return runtime
}

function lend(session: AgentSession, onEvent: PiSessionRequest["onEvent"]): PiSession {
  const runs: Promise<unknown>[] = []
  let isStopping = false
  session.subscribe((event) => {
    // A prompt that was still being checked when the stop came starts its run afterwards.
    if (isStopping && event.type === "agent_start") void session.abort()
    // Over RPC, an update carries its message's usage at the top.
    const usage = event.type === "message_update" && "usage" in event.message ? event.message.usage : undefined
    onEvent({ ...event, usage } as PiEvent)
  })
  return {
    prompt: (text) =>
      new Promise((resolve) => {
        // senpi reports a refusal here too, as `false`, before it rejects with the reason.
        const preflightResult = (taken: unknown): void => void (taken !== false && resolve(undefined))
        const run = session.prompt(text, { streamingBehavior: "steer", preflightResult })
        runs.push(run.catch((error: Error) => resolve(error.message)))
      }),
    state: async () => ({ isStreaming: session.isStreaming, pendingMessageCount: session.pendingMessageCount }),
    hasBegun: async () => session.getUserMessagesForForking().length > 0,
    async stop() {
      isStopping = true
      session.clearQueue()
      await Promise.all([session.abort(), ...runs]).finally(() => session.dispose())
    },
  }
}
