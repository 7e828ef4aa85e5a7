// How long a control from another process takes on a live run, over the time that the command takes to start.
import { elapsedMs, medians, type Options, type Row, times } from "./measure.ts"
import { Project, RUNTIMES } from "./product.ts"

const KEY = "control"

export async function* control({ rounds = 15 }: Options): AsyncIterable<Row> {
  for (const [runtimeName, runtime] of Object.entries(RUNTIMES)) {
    const { version, ...controls } = await measure(runtime, rounds)
    for (const [name, measured] of Object.entries(controls)) {
      yield { name: `${name} / --version, ${runtimeName}`, measured, baseline: version, target: 2 }
    }
  }
}

async function measure(runtime: string, rounds: number) {
  using project = new Project()
  const dag = (...args: string[]): Promise<string> => project.dag(runtime, ...args)
  const dagMs = (...args: string[]): Promise<number> => elapsedMs(() => dag(...args))
  const failures = async (): Promise<number> =>
    (JSON.parse(await dag("status", KEY, "--json")) as { counts: { failed: number } }).counts.failed
  // One node keeps the run live, and each round has a node to retry and one to cancel.
  const writePlan = (edition: string): string =>
    project.writePlan({
      key: KEY,
      nodes: [
        { id: "live", run: ["sleep", "600"] },
        { id: "amended", dependsOn: ["live"], run: ["echo", edition] },
        ...times(rounds, (round) => ({ id: `failed-${round}`, run: ["false"] })),
        ...times(rounds, (round) => ({ id: `waiting-${round}`, dependsOn: ["live"], run: ["true"] })),
      ],
    })

  await dag("run", writePlan("first"), "--detach")
  try {
    while ((await failures()) < rounds);
    return await medians(rounds, {
      version: () => dagMs("--version"),
      cancel: (round) => dagMs("cancel", KEY, `waiting-${round}`),
      amend: (round) => dagMs("amend", KEY, writePlan(String(round))),
      retry: (round) => dagMs("retry", KEY, `failed-${round}`),
      pause: () => dagMs("pause", KEY).finally(() => dag("resume", KEY, "--detach")),
    })
  } finally {
    await dag("cancel", KEY)
  }
}
