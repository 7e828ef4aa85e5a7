// An extension that times the host's event loop, from a `workflow` call until the parent has answered the wake.
import { readFileSync } from "node:fs"

/** @param {{ on(event: string, handler: (event: { input: object, message: { customType?: string } }) => void): void }} pi */
export default function stallProbe(pi) {
  let longestMs = 0
  let calledMs = 0
  let wokenMs = 0
  pi.on("tool_call", ({ input }) => {
    // The plan is put in here, since streaming it from the model is the host's own work.
    Object.assign(input, { definition: JSON.parse(readFileSync(String(process.env.BENCH_PLAN), "utf8")) })
    let lastMs = (calledMs = performance.now())
    setInterval(() => {
      longestMs = Math.max(longestMs, performance.now() - lastMs)
      lastMs = performance.now()
    }, 1).unref()
  })
  pi.on("message_end", ({ message }) => {
    if (message.customType === "omo-dag.wake") wokenMs ||= performance.now()
  })
  pi.on("agent_settled", () => {
    if (wokenMs) console.error(`probe: ${JSON.stringify({ ms: wokenMs - calledMs, longestStallMs: longestMs })}`)
  })
}
