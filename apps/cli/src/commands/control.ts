import type { Command } from "commander"
import { print } from "../output.ts"
import { describeAmendment, describeCancel, describeStanding, describeRetry, describeSend } from "../views/controls.ts"
import { command, withEngine } from "./command.ts"

export function addControlCommands(program: Command): void {
  command(program, "pause <run>", "start nothing new, and let attempts finish", "dag pause parser-v2 --now")
    .option("--now", "also stop the attempts; resume continues each agent's conversation")
    .action((runId: string, { now }: { now?: boolean }) =>
      withEngine(async (engine) => print(await engine.pause({ runId, now }), describeStanding)),
    )

  command(program, "cancel <run> [node]", "cancel a run, or one node of it", "dag cancel parser-v2 port")
    .option("--reason <text>", "kept with what is cancelled")
    .action((runId: string, nodeId: string | undefined, { reason }: { reason?: string }) =>
      withEngine(async (engine) => print(await engine.cancel({ runId, nodeId, reason }), describeCancel)),
    )

  command(
    program,
    "retry <run> [nodes...]",
    "run failed and cancelled nodes again",
    'dag retry parser-v2 port --prompt "Port only the lexer."',
  )
    .option("--prompt <text>", "a new prompt for the one node named")
    .action((runId: string, nodeIds: string[], { prompt }: { prompt?: string }) =>
      withEngine(async (engine) =>
        print(await engine.retry({ runId, nodeIds, prompt }), (reply) => describeRetry(reply, prompt !== undefined)),
      ),
    )

  command(
    program,
    "send <run> <node> <message>",
    "steer a running agent, or revive a finished one",
    'dag send parser-v2 port "Keep the old API."',
  ).action((runId: string, nodeId: string, message: string) =>
    withEngine(async (engine) => print(await engine.send({ runId, nodeId, message }), describeSend)),
  )

  command(
    program,
    "amend <run> <plan>",
    "change a run's plan, keeping the results that still hold",
    "dag amend parser-v2 plan.yaml --dry-run",
  )
    .option("--dry-run", "only show what would run again, and what its last attempt cost")
    .action((runId: string, definition: string, { dryRun = false }: { dryRun?: boolean }) =>
      withEngine(async (engine) =>
        print(await engine.amend({ runId, definition, dryRun }), (amended) =>
          describeAmendment(amended, dryRun ? definition : undefined),
        ),
      ),
    )
}
