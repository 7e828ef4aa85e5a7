// An extension that times the host's event loop, from a `workflow` call until the parent has answered the wake.
import { readFileSync } from "node:fs"

/** @param {{ on(event: string, handler: (event: { input: object, message: { customType?: string } }) => void): void }} pi */
export default function stallProbe(pi) {
  let longestMs = 0
  let isWoken = false
  pi.on("tool_call", ({ input }) => {
    // The plan is put in here, since streaming it from the model is the host's own work.
    Object.assign(input, { definition: JSON.parse(readFileSync(String(process.env.BENCH_PLAN), "utf8")) })
    let lastMs = performance.now()
    setInterval(() => {
      longestMs = Math.max(longestMs, performance.now() - lastMs)
      lastMs = performance.now()
    }, 1).unref()
  })
  pi.on("message_end", ({ message }) => void (isWoken ||= message.customType === "omo-dag.wake"))
  pi.on("agent_settled", () => isWoken && console.error(`longest stall: ${longestMs}`))
}
