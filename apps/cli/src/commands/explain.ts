import type { Command } from "commander"
import { print } from "../output.ts"
import { describeReport } from "../views/report.ts"
import { describeWhy } from "../views/why.ts"
import { command, withEngine } from "./command.ts"

export function addExplainCommands(program: Command): void {
  command(
    program,
    "why <run> <node>",
    "say why a node waits, failed, was skipped, reused or invalidated",
    "dag why parser-v2 docs",
  ).action((runId: string, nodeId: string) =>
    withEngine(async (engine) => print(await engine.why({ runId, nodeId }), describeWhy)),
  )

  command(
    program,
    "report <run>",
    "sum a run up in Markdown, fit for a pull request",
    "dag report parser-v2 > report.md",
  ).action((runId: string) => withEngine(async (engine) => print(await engine.report({ runId }), describeReport)))

  command(
    program,
    "graph <plan>",
    "print a plan's graph as a Mermaid flowchart",
    "dag graph plan.yaml > plan.mmd",
  ).action((definition: string) =>
    withEngine(async (engine) => print(await engine.graph({ definition }), ({ mermaid }) => [mermaid])),
  )
}
