import type { Engine } from "@omo-dag/engine"
import { mark, oneLine, shortId, since, table } from "@omo-dag/engine/text"
import { fitAll, type Look, shortName } from "./look.ts"

const MOST_RUNS = 20
const COLUMNS_FOR_AGE = 76

export function listLines(look: Look, { runs, damaged = [] }: Awaited<ReturnType<Engine["list"]>>): string[] {
  const rows = runs
    .slice(0, MOST_RUNS)
    .map(({ runId, runKey, status, counts, updatedAt }) => [
      `${mark(look, status)} ${shortName(look, runKey)}`,
      status,
      `${counts.completed}/${counts.total}`,
      shortId(runId),
      look.columns < COLUMNS_FOR_AGE ? "" : look.paint("dim", `${since(updatedAt)} ago`),
    ])
  return fitAll(look, [
    ...(runs.length === 0 ? ["This conversation has no runs."] : table(rows)),
    ...(runs.length > rows.length ? [`and ${runs.length - rows.length} older`] : []),
    ...damaged
      .slice(0, MOST_RUNS)
      .map(({ runId, message }) => `${mark(look, "failed")} ${shortId(runId)}  ${oneLine(message)}`),
    look.paint("dim", "/dag RUN shows a run, /dag help the controls."),
  ])
}
