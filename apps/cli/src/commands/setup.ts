import { type Diagnosis, joinWords } from "@omo-dag/engine"
import type { Command } from "commander"
import { EXIT, print } from "../output.ts"
import { nextLines } from "../views/next-steps.ts"
import { oneLine, table } from "../views/text.ts"
import { command, withEngine } from "./command.ts"

export function addSetupCommands(program: Command): void {
  command(program, "doctor", "check the agents, their logins, git and the state folder", "dag doctor").action(() =>
    withEngine(async (engine) => {
      const checkup = await engine.doctor({})
      print(checkup, ({ ok, checks }) => [
        ...table(checks.flatMap(rowsOf)),
        ...nextLines([ok ? "dag init" : "dag doctor"]),
      ])
      if (!checkup.ok) process.exitCode = EXIT.failed
    }),
  )

  command(program, "init [file]", "write a starter plan for this project, as plan.yaml", "dag init --agent codex")
    .option("--agent <name>", "in place of the first that is installed")
    .action((path: string | undefined, options: { agent?: string }) =>
      withEngine(async (engine) =>
        print(await engine.init({ file: path, ...options }), ({ file, agent, test }) => [
          oneLine(
            `Wrote ${file}, for the agent ${agent}. ${test ? `It tests with: ${test}` : "No test command was found."}`,
          ),
          ...nextLines([joinWords(["dag", "run", file.startsWith("-") ? `./${file}` : file])]),
        ]),
      ),
    )
}

function rowsOf({ subject, status, message, fix }: Diagnosis): string[][] {
  return [[status, oneLine(subject), oneLine(message)], ...(fix ? [["", "", `Fix: ${oneLine(fix)}`]] : [])]
}
