import type { OverflowEvent, RunEvent } from "@omo-dag/engine"
import type { Command } from "commander"
import { print, stream, wantsJson } from "../output.ts"
import { describeEvent } from "../views/events.ts"
import { describeList } from "../views/list.ts"
import { describeStatus } from "../views/run.ts"
import { plainText } from "../views/text.ts"
import { command, wholeNumber, withEngine } from "./command.ts"

export function addInspectCommands(program: Command): void {
  command(program, "ls", "list this project's runs, newest first", "dag ls").action(() =>
    withEngine(async (engine) => print(await engine.list(), describeList)),
  )

  command(program, "status <run>", "show a run and its nodes", "dag status parser-v2").action((runId: string) =>
    withEngine(async (engine) => print(await engine.snapshot({ runId }), describeStatus)),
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
      withEngine(async (engine) => {
        const { bytes, ...names } = await engine.output({ runId, nodeId })
        await stream(wantsJson ? asJson(names, "output", bytes) : unlessTerminal(bytes))
      }),
  )

  command(program, "logs <run> <node>", "print a node's transcript", "dag logs parser-v2 port --follow")
    .option("--attempt <n>", "of this launch, in place of the newest", wholeNumber(1))
    .option("-f, --follow", "go on until the attempt ends")
    .action((runId: string, nodeId: string, options: { attempt?: number; follow?: boolean }) =>
      withEngine(async (engine) => {
        const { bytes, ...names } = await engine.logs({ runId, nodeId, ...options })
        await stream(wantsJson ? asJson(names, "transcript", bytes) : unlessTerminal(bytes))
      }),
    )
}

async function* linesOf(events: AsyncIterable<RunEvent | OverflowEvent> | RunEvent[]): AsyncGenerator<string> {
  for await (const event of events) yield `${wantsJson ? JSON.stringify(event) : describeEvent(event)}\n`
}

/** A terminal would act on escape codes, so it gets plain text. A pipe or a file gets the bytes. */
function unlessTerminal(bytes: AsyncIterable<Uint8Array>): AsyncIterable<string | Uint8Array> {
  return process.stdout.isTTY ? asText(bytes, plainText) : bytes
}

async function* asText(bytes: AsyncIterable<Uint8Array>, escape: (text: string) => string): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true })
  for await (const chunk of bytes) yield escape(decoder.decode(chunk, { stream: true }))
  yield escape(decoder.decode())
}

/** One object whose last field holds the text, which is never whole in memory. */
async function* asJson(fields: object, name: string, bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  yield JSON.stringify({ ...fields, [name]: "" }).slice(0, -'"}'.length)
  yield* asText(bytes, (text) => JSON.stringify(text).slice(1, -1))
  yield '"}\n'
}
