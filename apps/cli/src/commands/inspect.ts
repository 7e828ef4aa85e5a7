import type { OverflowEvent, RunEvent } from "@omo-dag/engine"
import { openReader } from "@omo-dag/engine/reader"
import type { Command } from "commander"
import { jsonLine, print, printBytes, printRun, stream, wantsJson } from "../output.ts"
import { describeEvent } from "../views/events.ts"
import { describeList } from "../views/list.ts"
import { describeStatus } from "../views/run.ts"
import { command, wholeNumber, withEngine } from "./command.ts"

export function addInspectCommands(program: Command): void {
  command(program, "ls", "list this project's runs, newest first", "dag ls")
    .option("-a, --all", "list every run, however many there are")
    .action(async ({ all }: { all?: boolean }) => print(await openReader().list(), (list) => describeList(list, all)))

  command(program, "status <run>", "show what landed, what needs you and what it cost", "dag status parser-v2")
    .option("-a, --all", "list every node, however many there are")
    .action(async (runId: string, { all }: { all?: boolean }) =>
      printRun(await openReader().snapshot({ runId }), (run) => describeStatus(run, all)),
    )

  command(program, "watch <run>", "follow a run live, without owning it", "dag watch parser-v2").action(
    async (runId: string) => {
      const { watch } = await import("../views/watch.ts")
      await withEngine((engine) => watch(engine, runId))
    },
  )

  command(program, "events <run>", "print a run's events, one a line", "dag events parser-v2 --follow --json")
    .option("--since <seq>", "only the events after this one", wholeNumber(0))
    .option("-f, --follow", "go on until the run settles or pauses")
    .action((runId: string, { since: sinceSeq, follow }: { since?: number; follow?: boolean }) =>
      withEngine(async (engine) => {
        const events = follow
          ? await engine.subscribe({ runId, sinceSeq, ring: Infinity })
          : (await engine.journal({ runId, sinceSeq })).events
        await stream(linesOf(events))
      }),
    )

  command(program, "output <run> <node>", "print a node's result, byte for byte", "dag output parser-v2 survey").action(
    (runId: string, nodeId: string) =>
      withEngine(async (engine) => printBytes("output", await engine.output({ runId, nodeId }))),
  )

  command(program, "logs <run> <node>", "print a node's transcript", "dag logs parser-v2 port --follow")
    .option("--attempt <n>", "of this launch, in place of the newest", wholeNumber(1))
    .option("-f, --follow", "go on until the attempt ends")
    .action((runId: string, nodeId: string, options: { attempt?: number; follow?: boolean }) =>
      withEngine(async (engine) => printBytes("transcript", await engine.logs({ runId, nodeId, ...options }))),
    )
}

async function* linesOf(events: AsyncIterable<RunEvent | OverflowEvent> | RunEvent[]): AsyncGenerator<string> {
  for await (const event of events) yield wantsJson ? jsonLine(event) : `${describeEvent(event)}\n`
}
