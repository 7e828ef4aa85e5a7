import type { Engine, Snapshot } from "@omo-dag/engine"
import { jsonLine, print, stream, wantsJson } from "../output.ts"
import { Progress } from "./progress.ts"
import { describeOutcome, describeWatched } from "./run.ts"

/** Shows a run until it has no owner, which lets go once the run has settled or is paused. */
export function watch(engine: Engine, runId: string): Promise<void> {
  return wantsJson ? stream(snapshotLines(engine, runId)) : showProgress(engine, runId)
}

async function showProgress(engine: Engine, name: string): Promise<void> {
  const snapshot = await engine.snapshot({ runId: name })
  if (isAtRest(snapshot)) return print({ snapshot }, describeOutcome)
  const { runId } = snapshot
  const progress = new Progress(process.stdout)
  progress.say(describeWatched(snapshot))
  const done = (): ReturnType<Engine["wait"]> => engine.wait({ runId })
  print(await progress.follow(engine, { runId, found: "joined", snapshot, done }), describeOutcome)
}

async function* snapshotLines(engine: Engine, runId: string): AsyncGenerator<string> {
  let last: { snapshot?: Snapshot; line: string } = { line: "" }
  for await (const { snapshot } of await engine.watch({ runId })) {
    const line: string = snapshot === last.snapshot ? last.line : jsonLine(snapshot)
    if (line !== last.line) yield line
    if (isAtRest(snapshot)) return
    last = { snapshot, line }
  }
}

function isAtRest({ status, leaseHolderPid }: Snapshot): boolean {
  return status !== "running" && status !== "pending" && !leaseHolderPid
}
