import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { ROOT } from "./host-project.ts"

const node = [join(ROOT, ".cache/node22/bin/node"), "node"].find(
  (program) => Number(spawnSync(program, ["-p", "parseInt(process.versions.node)"], { encoding: "utf8" }).stdout) >= 22,
)
if (!node) {
  const why = "Pi needs Node 22 or later, and there is none on PATH or in .cache/node22"
  if (process.env.DAG_TEST_NEEDS_NODE_22) throw new Error(`${why}.`)
  console.error(`Skipping the extension's tests on Node, and running them on Bun only: ${why}.`)
}

/** What Pi can run on here, as rows for `test.each`. */
export const RUNTIMES = [["Bun", process.execPath], ...(node ? [["Node", node]] : [])]
