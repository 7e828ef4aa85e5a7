import type { WorkerHandle, WorkerNews } from "@omo-dag/engine"
import type { Command } from "commander"
import { EXIT, print } from "../output.ts"
import { onInterrupt } from "../signals.ts"
import { oneLine, shortId } from "../views/text.ts"
import { command, wholeNumber, withEngine } from "./command.ts"

interface Options {
  temporal: string
  queue?: string
  concurrency?: number
}

export function addWorkerCommand(program: Command): void {
  command(
    program,
    "worker",
    "take the attempts of runs that were started with --temporal",
    "dag worker --temporal temporal.internal:7233",
  )
    .requiredOption("--temporal <address>", "the Temporal server")
    .option("--queue <name>", 'take the nodes of this queue (default: "default")')
    .option("--concurrency <n>", "how many attempts and checks it runs at a time (default: 4)", wholeNumber(1))
    .action((options: Options) =>
      withEngine(async (engine) => {
        let worker: WorkerHandle | undefined
        onInterrupt((signals) => {
          // The guard then stops what is left.
          if (signals > 2) process.exit(EXIT.interrupted)
          print({ type: signals === 1 ? "draining" : "stopping" }, () => [
            signals === 1
              ? "Draining: it takes nothing new. Signal again to stop its attempts."
              : "Stopping its attempts.",
          ])
          if (signals === 1) void engine.close()
          else worker?.drain({ stopAttempts: true })
        })
        process.on("SIGHUP", () => void engine.close())
        worker = await engine.worker({ ...options, onNews: (news) => print(news, () => [oneLine(describe(news))]) })
        const { identity, queue, address, concurrency } = worker
        print({ type: "ready", ...worker }, () => [
          oneLine(`Worker ${identity} is ready on the queue "${queue}" at ${address}, for ${concurrency} at a time.`),
        ])
        await worker.done()
      }),
    )
}

function describe(news: WorkerNews): string {
  switch (news.type) {
    case "took":
      return `${nameOf(news.taskId)} took ${news.what === "attempt" ? "an" : "a"} ${news.what} of ${news.nodeId ?? "the final tree"}`
    case "delivered":
      return `${nameOf(news.taskId)} delivered`
    case "dropped":
      return `${nameOf(news.taskId)} dropped: its run had given it up`
    case "unreachable":
      return `The server cannot be reached: ${news.message}. Trying again.`
    case "reachable":
      return "The server answers again."
    case "warning":
      return news.message
  }
}

function nameOf(taskId: string): string {
  const [runId, launchNumber] = taskId.split(".")
  return `${shortId(runId!)}.${launchNumber}`
}
