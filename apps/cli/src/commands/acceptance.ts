import type { Command } from "commander"
import { print, printBytes } from "../output.ts"
import { describeChecks } from "../views/checks.ts"
import { describeAnswer, describeStanding } from "../views/controls.ts"
import { oneLine } from "../views/text.ts"
import { command, wholeNumber, withEngine } from "./command.ts"

export function addAcceptanceCommands(program: Command): void {
  command(program, "diff <run> [node]", "print the changes of a run, or of one node", "dag diff parser-v2 port")
    .option("--attempt <n>", "of this launch of the node, rejected or not", wholeNumber(1))
    .action((runId: string, nodeId: string | undefined, { attempt }: { attempt?: number }) =>
      withEngine(async (engine) => printBytes("diff", await engine.diff({ runId, nodeId, attempt }))),
    )

  command(
    program,
    "checks <run> [node]",
    "print what the checks and reviews of a node, or of the final tree, found",
    "dag checks parser-v2 port",
  ).action((runId: string, nodeId: string | undefined) =>
    withEngine(async (engine) => print(await engine.checks({ runId, nodeId }), describeChecks)),
  )

  command(
    program,
    "verify <run> <node>",
    "check work that you repaired by hand, with no agent",
    "dag verify parser-v2 port",
  ).action((runId: string, nodeId: string) =>
    withEngine(async (engine) =>
      print(await engine.verify({ runId, nodeId }), (reply) => [
        `Verifying ${oneLine(nodeId)}.`,
        ...describeStanding(reply),
      ]),
    ),
  )

  command(program, "finalize <run>", "run final acceptance again", "dag finalize parser-v2").action((runId: string) =>
    withEngine(async (engine) => print(await engine.finalize({ runId }), describeStanding)),
  )

  command(
    program,
    "approve <run> [node]",
    "say yes to an approval, or overrule the final judgment",
    "dag approve release publish",
  )
    .option("--note <text>", "becomes the node's output")
    .action((runId: string, nodeId: string | undefined, { note }: { note?: string }) =>
      withEngine(async (engine) => print(await engine.approve({ runId, nodeId, note }), describeAnswer("Approved"))),
    )

  command(
    program,
    "reject <run> <node>",
    "say no to an approval",
    'dag reject release publish --note "Not on a Friday."',
  )
    .option("--note <text>", "kept as the reason")
    .action((runId: string, nodeId: string, { note }: { note?: string }) =>
      withEngine(async (engine) => print(await engine.reject({ runId, nodeId, note }), describeAnswer("Rejected"))),
    )
}
