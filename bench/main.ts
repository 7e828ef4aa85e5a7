import { $ } from "bun"
import { availableParallelism, cpus, loadavg, machine, tmpdir, totalmem, type } from "node:os"
import { parseArgs } from "node:util"
import { acceptance } from "./acceptance.ts"
import { control } from "./control.ts"
import { data } from "./data.ts"
import { host } from "./host.ts"
import { idle } from "./idle.ts"
import { interfaces } from "./interfaces.ts"
import { keeper } from "./keeper.ts"
import { makespan } from "./makespan.ts"
import type { Options, Part, Row } from "./measure.ts"
import { output } from "./output.ts"
import { overhead } from "./overhead.ts"
import { peers } from "./peers.ts"
import { refusals } from "./refusals.ts"
import { resume } from "./resume.ts"
import { scale } from "./scale.ts"
import { soak } from "./soak.ts"
import { startup } from "./startup.ts"
import { temporal } from "./temporal.ts"
import { web } from "./web.ts"
import { workspace } from "./workspace.ts"

const DEFAULT_PARTS: Record<string, Part> = {
  overhead,
  makespan,
  startup,
  interfaces,
  control,
  resume,
  keeper,
  idle,
  acceptance,
  data,
  host,
}
const SLOW_PARTS: Record<string, Part> = { workspace, scale, output, peers, web, temporal, soak, refusals }
const PARTS = { ...DEFAULT_PARTS, ...SLOW_PARTS }

const USAGE = `Usage: bun run bench [PART…] [--rounds N] [--graphs PATH] [--serial]

  PART           ${Object.keys(DEFAULT_PARTS).join(", ")}; only when named: ${Object.keys(SLOW_PARTS).join(", ")}
  --rounds N     samples for each median
  --graphs PATH  for makespan: a folder of JSON lists of {id, dependsOn, seconds}, in place of generated graphs
  --serial       for acceptance: measure one node at a time, in place of adding up its sleeps

The exit code is 1 if a target is missed or a part fails.`

const { names, options } = readArguments()
console.log(await describeMachine())
printLine("part", "case", "measured", "baseline", "ratio", "target", "verdict")
for (const name of names) {
  try {
    for await (const row of PARTS[name]!(options)) printRow(name, row)
  } catch (error) {
    console.error(`${name} failed: ${(error as Error).message}`)
    process.exitCode = 1
  }
}

function readArguments(): { names: string[]; options: Options } {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { rounds: { type: "string" }, graphs: { type: "string" }, serial: { type: "boolean" } },
    })
    const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name))
    if (unknown !== undefined) throw new Error(`There is no part "${unknown}".`)
    if (!/^[1-9]\d*$/.test(values.rounds ?? "1")) throw new Error("--rounds must be a whole number, 1 or more.")
    return {
      names: positionals.length > 0 ? positionals : Object.keys(DEFAULT_PARTS),
      options: { ...values, rounds: values.rounds ? Number(values.rounds) : undefined },
    }
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`)
    process.exit(2)
  }
}

async function describeMachine(): Promise<string> {
  const node = (await $`node --version`.text()).trim()
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`
  return [
    `Bun ${Bun.version}, Node ${node.slice(1)}. A case that names neither runs on Bun.`,
    `${type()} ${machine()}, ${availableParallelism()} × ${cpus()[0]?.model}, ${memory}, load ${loadavg()[0]!.toFixed(1)}`,
    `Syncs go to the disk that holds ${tmpdir()}; TMPDIR chooses another.\n`,
  ].join("\n")
}

function printRow(part: string, { name, measured, baseline, unit = "ms", target, limit }: Row): void {
  const amount = (value?: number): string =>
    value === undefined ? "" : `${value.toFixed(value < 10 ? 1 : 0)} ${unit}`.trim()
  const ratio = baseline === undefined ? undefined : measured / baseline
  const [figure, most] = limit === undefined ? [ratio!, target] : [measured, limit]
  const verdict = most === undefined ? "" : figure <= most ? "met" : "MISSED"
  if (verdict === "MISSED") process.exitCode = 1
  const goal = most === undefined ? "" : `≤ ${most} ${limit === undefined ? "" : unit}`.trim()
  printLine(part, name, amount(measured), amount(baseline), ratio?.toFixed(2) ?? "", goal, verdict)
}

function printLine(part: string, name: string, ...figures: string[]): void {
  console.log((part.padEnd(12) + name.padEnd(52) + figures.map((figure) => figure.padStart(11)).join("")).trimEnd())
}
