import { plural } from "@omo-dag/engine"
import type { Command } from "commander"
import { EXIT, print } from "../output.ts"
import { oneLine, shortId } from "../views/text.ts"
import { command, withEngine } from "./command.ts"

const KEPT =
  "A settled run is kept for the days of the setting retention_days. To remove newer ones: dag gc --older-than 1h"

export function addUpkeepCommands(program: Command): void {
  command(
    program,
    "audit <run>",
    "check a run's journal, and match its commits to their evidence",
    "dag audit parser-v2",
  ).action((runId: string) =>
    withEngine(async (engine) => {
      const audit = await engine.audit({ runId })
      print(audit, ({ ok, events, commits, violations, foreignCommits = [] }) => [
        `${shortId(audit.runId)} ${ok ? "passes" : "fails"} its audit: ${plural(events, "sound event")}${commits > 0 ? `, ${plural(commits, "landed commit")}` : ""}.`,
        ...violations.map(({ message }) => `  ${oneLine(message)}`),
        ...(ok ? foreignCommits : []).map(
          (commit) => `  ${commit.slice(0, 12)} is not the run's own; only the final checks cover it.`,
        ),
      ])
      if (!audit.ok) process.exitCode = EXIT.failed
    }),
  )

  command(program, "gc", "remove old runs that have settled", "dag gc --older-than 1d")
    .option("--older-than <duration>", "in place of the setting retention_days")
    .option("--dry-run", "only show what would be removed")
    .action((options: { olderThan?: string; dryRun?: boolean }) =>
      withEngine(async (engine) =>
        print(await engine.gc(options), ({ removed }) => [
          `${options.dryRun ? "Would remove" : "Removed"} ${plural(removed.length, "run")}.`,
          ...removed.map(({ runId, runKey, status }) => `  ${shortId(runId)}  ${oneLine(runKey)}  ${status}`),
          ...(removed.length === 0 && !options.olderThan ? [KEPT] : []),
        ]),
      ),
    )
}
