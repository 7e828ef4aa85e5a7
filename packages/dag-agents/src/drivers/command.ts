import type { CommandAgent } from "@omo-dag/core"
import type { Attempt, Work } from "./driver.ts"
import { exitFailure, spawnAgent } from "./spawn-agent.ts"
import { lastLine, Tail } from "./text.ts"

/** The prompt goes to stdin, stdout is the output, and exit code 0 is success. */
export function driveCommand(agent: CommandAgent, attempt: Attempt): Work {
  const [stdout, stderr] = [new Tail(), new Tail()]
  function record(tail: Tail, chunk: Uint8Array): void {
    tail.add(chunk)
    attempt.transcript(chunk)
    attempt.active(() => ({ activity: lastLine(tail.text), turns: 0 }))
  }
  const child = spawnAgent(agent, attempt, {
    input: [agent.instructions, attempt.launch.prompt].filter(Boolean).join("\n\n"),
    onStdout(chunk) {
      attempt.output(chunk)
      record(stdout, chunk)
    },
    onStderr: (chunk) => record(stderr, chunk),
  })
  return {
    ended: child.ended.then((exit) =>
      exit.succeeded
        ? { kind: "succeeded" }
        : {
            ...exitFailure(exit, stderr.text || stdout.text),
            exitCode: exit.code,
            lastWords: [stderr.text, stdout.text],
          },
    ),
    stop: () => void child.stop(),
  }
}
