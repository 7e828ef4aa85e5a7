import { $ } from "bun"
import { join } from "node:path"
import type { TRIALS } from "./library-trials.ts"

type Trials = typeof TRIALS

// Node 20 cannot run TypeScript. The bundle lies as deep as its source, so that it finds dist/ the same way.
const BUNDLE = join(import.meta.dirname, "../.cache/library-trials.js")
const { outputs } = await Bun.build({
  entrypoints: [join(import.meta.dirname, "library-trials.ts")],
  target: "node",
  define: { "import.meta.main": "false" },
})
await Bun.write(BUNDLE, outputs[0]!)

export function inProcessOf<Name extends keyof Trials>(
  runtime: string,
  ...call: [Name, ...Parameters<Trials[Name]>]
): Promise<Awaited<ReturnType<Trials[Name]>>> {
  return $`${runtime} ${BUNDLE} ${JSON.stringify(call)}`.json()
}
