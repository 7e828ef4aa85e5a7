import type { Engine } from "@omo-dag/engine"
import { nextLines } from "./next-steps.ts"
import { standing } from "./run.ts"
import { fit, oneLine, paint, shortId, since, table } from "./text.ts"

export function describeList({ runs, damaged = [] }: Awaited<ReturnType<Engine["list"]>>): string[] {
  if (runs.length + damaged.length === 0) return ["This project has no runs.", ...nextLines(["dag run PLAN"])]
  const rows = runs.map((run) => [
    shortId(run.runId),
    fit(oneLine(run.runKey), 40),
    standing(run),
    `${run.counts.completed}/${run.counts.total}`,
    `${since(run.updatedAt)} ago`,
  ])
  return [
    ...table([["RUN", "KEY", "STATUS", "DONE", "UPDATED"].map((title) => paint("dim", title)), ...rows]),
    ...damaged.map(({ runId, code, message }) => `${shortId(runId)}  ${paint("red", code)}: ${oneLine(message)}`),
  ]
}
