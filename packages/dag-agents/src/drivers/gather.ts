import { createReadStream } from "node:fs"
import type { GatherAgent } from "@omo-dag/core"
import type { Attempt, Ending, Work } from "./driver.ts"

/** Writes the outputs of a fan-out's children as one JSON array, holding none that lies in a file. */
export function driveGather({ parts }: GatherAgent, attempt: Attempt): Work {
  let isStopped = false
  async function gather(): Promise<Ending> {
    let pending = "["
    for (const [index, { taskId, output, json }] of parts.entries()) {
      if (index > 0) pending += ","
      if (json !== undefined || !output?.inFile) {
        pending += json ?? JSON.stringify(output?.text ?? "")
        continue
      }
      attempt.output(`${pending}"`)
      for await (const text of createReadStream(attempt.host.results.pathOf(taskId, "out"), "utf8")) {
        if (isStopped) break
        attempt.output(JSON.stringify(text).slice(1, -1))
      }
      pending = '"'
    }
    attempt.output(`${pending}]`)
    return { kind: "succeeded" }
  }
  return { ended: gather(), stop: () => void (isStopped = true) }
}
