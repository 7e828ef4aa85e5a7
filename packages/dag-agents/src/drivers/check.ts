import type { CommandAgent } from "@omo-dag/core"
import type { Attempt, Ending, Work } from "./driver.ts"
import { exitFailure, spawnAgent } from "./spawn-agent.ts"
import { Excerpt } from "./text.ts"

/** A check or a setup command has no output. It leaves a transcript, its exit code, and the ends of each stream. */
export function driveCheck(agent: CommandAgent, attempt: Attempt): Work {
  const [stdout, stderr] = [new Excerpt(), new Excerpt()]
  const recordIn = (excerpt: Excerpt) => (chunk: Uint8Array) => {
    excerpt.add(chunk)
    attempt.transcript(chunk)
  }
  const child = spawnAgent(agent, attempt, { input: "", onStdout: recordIn(stdout), onStderr: recordIn(stderr) })
  return {
    ended: child.ended.then((exit): Ending => ({
      ...(exit.succeeded ? { kind: "succeeded" } : exitFailure(exit, "")),
      exit: { code: exit.code, stdout: stdout.text, stderr: stderr.text },
    })),
    stop: () => void child.stop(),
  }
}
