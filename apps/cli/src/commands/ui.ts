import { type Command, InvalidArgumentError } from "commander"
import { print } from "../output.ts"
import { onInterrupt } from "../signals.ts"
import { command, withEngine } from "./command.ts"

export function addUiCommand(program: Command): void {
  command(program, "ui [run]", "serve a web page to follow and control runs, on this machine only", "dag ui parser-v2")
    .option("--port <n>", "listen on this port, in place of a free one", portNumber)
    .action((name: string | undefined, { port = 0 }: { port?: number }) =>
      withEngine(async (engine) => {
        const run = name === undefined ? undefined : await engine.snapshot({ runId: name, drift: false })
        const stopped = new Promise(onInterrupt)
        const { serve } = await import("../ui/server.ts")
        const server = await serve(engine, port)
        print({ url: server.url + (run ? `#/${run.runId}` : "") }, ({ url }) => [
          url,
          "Whoever has this address can control the project's runs. Ctrl-C stops the page, and runs go on.",
        ])
        await stopped
        await server.close()
      }),
    )
}

function portNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw new InvalidArgumentError("It must be a whole number, 65535 or less.")
}
