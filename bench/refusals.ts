// What it costs to refuse a plan that is past a limit. Each is as large as its format allows, or larger.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { type Row, times } from "./measure.ts"
import { Project, RUNTIMES } from "./product.ts"

const MIB = 2 ** 20
const [MOST_MS, MOST_MB] = [2000, 500]

const filling = (mebibytes: number, piece: string): string => piece.repeat((mebibytes * MIB - 100) / piece.length)

const PLANS: Record<string, () => string> = {
  "too-large.json": () => filling(65, " "),
  "too-deep.yaml": () => `nodes: [${"{ id: a, run: [a, b] },".repeat(9000)}${filling(1, "[")}`,
  "aliases.yaml": () => ["a0: &a0 x", ...times(40, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`)].join("\n"),
  "nodes.yaml": () => `nodes:\n${filling(8, "  - { id: a-node, run: a-command }\n")}`,
  "nodes.json": () => `{"nodes": [${filling(64, '{"id": "a", "run": "x"},')}]}`,
  "flow-map.yaml": () => `{${"a,".repeat(999_000)}}`,
  "values.json": () => `[${filling(64, `[${"{},".repeat(1000)}],`)}]`,
  "prompt.yaml": () => `nodes:\n- id: a\n  category: deep\n  prompt: |\n${filling(8, "    A line.\n")}`,
  "prompt.json": () => `{"nodes": [{"id": "a", "category": "deep", "prompt": "${filling(64, "A line.\\n")}"}]}`,
}

export async function* refusals(): AsyncIterable<Row> {
  using project = new Project()
  for (const [file, textOf] of Object.entries(PLANS)) {
    writeFileSync(join(project.cwd, file), textOf())
    for (const [runtimeName, runtime] of Object.entries(RUNTIMES)) {
      const { ms, peakMB } = await project.refusalCost(runtime, "validate", file)
      yield { name: `${file}, ${runtimeName}`, measured: ms, limit: MOST_MS }
      yield { name: `${file}, ${runtimeName}`, measured: peakMB, unit: "MB", limit: MOST_MB }
    }
  }
}
