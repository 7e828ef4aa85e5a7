import type { AcpAgent, PiAgent } from "@omo-dag/core"
import type { Attempt, Ending } from "./driver.ts"
import { exitFailure, spawnAgent } from "./spawn-agent.ts"
import { byLine, Tail } from "./text.ts"

export interface PeerOptions {
  /** What a failure calls it. */
  name: string
  /** How long it may take to leave by itself. */
  exitGraceMs: number
  onStdout: (line: string) => void
  onStderr: (line: string) => void
}

/** An agent's process, with which we exchange lines. */
export interface Peer {
  /** One that has stopped reading is judged by its exit. */
  write(chunk: string | Uint8Array): void
  /** Resolves once it has gone, with the failure that this is if it had not finished. */
  lost: Promise<Ending>
  /** Lets an agent that has done its work leave by itself. */
  finish: () => Promise<void>
  /** Resolves once nothing of the agent is left running. */
  stop: () => Promise<void>
}

export function spawnPeer(agent: PiAgent | AcpAgent, attempt: Attempt, options: PeerOptions): Peer {
  const stderr = new Tail()
  const noteStderr = byLine(options.onStderr)
  const child = spawnAgent(agent, attempt, {
    onStdout: byLine(options.onStdout),
    onStderr(chunk) {
      stderr.add(chunk)
      noteStderr(chunk)
    },
  })
  return {
    write: (chunk) => void child.stdin?.write(chunk),
    lost: child.ended.then((exit) => {
      const description = exit.started ? `${options.name} ${exit.description} before it finished` : exit.description
      return exitFailure({ ...exit, description }, stderr.text)
    }),
    async finish() {
      child.stdin?.end()
      const grace = setTimeout(() => void child.stop(), options.exitGraceMs)
      await child.ended.finally(() => clearTimeout(grace))
    },
    async stop() {
      await child.stop()
      await child.ended
    },
  }
}
