import { openEngine } from "../index.ts"
import { scratch } from "./scratch.ts"
import { until } from "./waiting.ts"

/** A node for the in-process agent `held`, whose calls last until the test ends them. */
export const held = (id, ...dependsOn) => ({ id, dependsOn, prompt: `Do ${id}.`, subagent_type: "held" })

/** A scratch project in which to open engines. From the first one on, this process has the project's environment. */
export function library(options?) {
  const place = scratch(options)
  const calls = []
  const agent = (call) =>
    new Promise<string>((resolve, reject) => {
      call.signal.addEventListener("abort", () => reject(new Error("aborted")))
      calls.push({
        ...call,
        finish: (output = `did ${call.nodeId}`) => resolve(output),
        fail: (message = "it broke") => reject(new Error(message)),
      })
    })
  const before = { ...process.env }
  place.defer(() => replaceEnv(before))

  return {
    ...place,
    calls,
    /** The call of `held` for a node, once it has come. It has `finish(output)` and `fail(message)`. */
    called: (id, nth = 1) => until(() => calls.filter(({ nodeId }) => nodeId === id)[nth - 1]),
    async engine({ agents = {}, ...engineOptions } = {} as Record<string, object | string | boolean>) {
      replaceEnv(place.env)
      const engine = await openEngine({
        cwd: place.cwd,
        agents: { held: agent, ...(agents as object) },
        ...engineOptions,
      })
      place.defer(() => engine.close({ stopAttempts: true }))
      return engine
    },
  }
}

/** The first snapshot in which the node has this state. */
export function reached(engine, { runId }, id, state) {
  return until(async () => {
    const snapshot = await engine.snapshot({ runId })
    return snapshot.nodes.some((node) => node.id === id && node.state === state) && snapshot
  })
}

function replaceEnv(env) {
  for (const name of Object.keys(process.env)) delete process.env[name]
  Object.assign(process.env, env)
}
