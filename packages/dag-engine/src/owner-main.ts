import type { Control, RunId } from "@omo-dag/core"
import { createContext, type EngineOptions } from "./context.ts"
import { deliver, leaveAll } from "./owning/deliver.ts"
import { answerOf, runDetached } from "./owning/detached.ts"

await runDetached<{ options: EngineOptions; runId: RunId; control: Control }>(
  async ({ options, runId, control }, answer) => {
    const context = await createContext(options)
    process.on("SIGINT", () => void leaveAll(context, true))
    process.on("SIGTERM", () => void leaveAll(context, true))
    process.on("SIGHUP", () => void leaveAll(context, false))
    answer(await answerOf(deliver(context, runId, control)))
    await context.owners.get(runId)?.released
  },
)
