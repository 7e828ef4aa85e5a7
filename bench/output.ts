// The peak memory of each process of ours when a node prints 1 GB, and when that is read back.
import { join } from "node:path"
import type { Row } from "./measure.ts"
import { peakMBIn, pidOf, Project, RUNTIMES } from "./product.ts"

const LIMIT_MB = 200
const LINES = "yes 'a line of output' | head -c 1000000000"
const ONE_LINE = "head -c 1000000000 /dev/zero | tr '\\0' x"

const CASES = {
  "in lines": { node: { run: ["sh", "-c", LINES] }, readers: ["output", "logs"] },
  "with no newline": { node: { run: ["sh", "-c", ONE_LINE] }, readers: ["output", "output --json", "logs"] },
  "on stderr": { node: { run: ["sh", "-c", `${ONE_LINE} >&2`] }, readers: ["logs"] },
  "from a check": {
    node: { run: ["true"], checks: [{ command: "sh", args: ["-c", ONE_LINE], once: true }] },
    readers: [],
  },
}

export async function* output(): AsyncIterable<Row> {
  for (const [runtimeName, runtime] of Object.entries(RUNTIMES)) {
    for (const [name, { node, readers }] of Object.entries(CASES)) {
      using project = new Project()
      const row = (who: string, measured: number): Row => ({
        name: `1 GB ${name}, ${who}, ${runtimeName}`,
        measured,
        unit: "MB",
        limit: LIMIT_MB,
      })
      await project.initRepository()
      const peek = {
        id: "peek",
        dependsOn: ["loud"],
        run: ["sh", "-c", `cat /proc/${pidOf("keeper")}/status > keeper`],
      }
      const plan = project.writePlan({ key: "output", nodes: [{ id: "loud", ...node }, peek] })
      yield row("owner", (await project.dagCost(runtime, "run", plan, "--json")).peakMB)
      yield row("keeper", peakMBIn(join(project.cwd, "keeper")))
      for (const reader of readers)
        yield row(`dag ${reader}`, (await project.dagCost(runtime, ...reader.split(" "), "output", "loud")).peakMB)
    }
  }
}
