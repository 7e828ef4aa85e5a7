import { readFileSync } from "node:fs"
import { build, type BuildOptions, type OutputChunk, type OutputOptions } from "rolldown"
import { dts } from "rolldown-plugin-dts"
import manifest from "../package.json"
import { bundleWeb, webFiles } from "./bundle-web.ts"
import { licenseNotices } from "./license-notices.ts"

export interface DistFile {
  name: string
  text: string
}

const LIBRARY = "packages/dag-engine/src/index.ts"

// The engine looks for the keeper and the owner beside the running module, so every file is at the top of dist/.
const ENTRIES = {
  dag: "apps/cli/src/main.ts",
  extension: "apps/omo-senpi/src/index.ts",
  index: LIBRARY,
  "keeper-main": "packages/dag-engine/src/keeper-main.ts",
  "on-demand": "apps/omo-senpi/src/on-demand.ts",
  "owner-main": "packages/dag-engine/src/owner-main.ts",
}

/** The command pays at every start for each file and each byte that it loads, and on Node 10 ms for being a module. */
const QUICK_TO_START: OutputOptions = {
  format: "cjs",
  strict: true,
  entryFileNames: "dag.cjs",
  chunkFileNames: "dag-[name]-[hash].cjs",
  minify: true,
  codeSplitting: { groups: [{ name: "start", tags: ["$initial"] }] },
}

/** Script cells import these by name, so they are shipped as they are written. */
const SDK_FILES = ["sdk.js", "library.js"]

// The host maps its SDK's name only in a file that it transpiles, which a built module is not. So this one is TypeScript.
// The import is static, since a host on Bun may first try the file as it is, and transpiles it only if that fails.
const EXTENSION_LOADER = `import * as sdk from "@earendil-works/pi-coding-agent"
import omoDag from "./extension.js"

export default (pi) => omoDag(pi, sdk)
`

/** The files of dist/, each after the chunks that it imports. */
export async function bundle(): Promise<DistFile[]> {
  const builds = [bundleTypes(), bundleWeb(), ...Object.entries(ENTRIES).map(([name, path]) => bundleEntry(name, path))]
  const chunks = (await Promise.all(builds)).flat().sort((a, b) => Number(a.isEntry) - Number(b.isEntry))
  return [
    ...SDK_FILES.map((name) => ({ name, text: readFileSync(`apps/omo-senpi/src/sdk/${name}`, "utf8") })),
    ...chunks.map((chunk) => ({ name: chunk.fileName, text: chunk.code })),
    ...webFiles(),
    { name: "omo-dag.ts", text: EXTENSION_LOADER },
    { name: "THIRD-PARTY-LICENSES.txt", text: licenseNotices(chunks.flatMap((chunk) => chunk.moduleIds)) },
  ]
}

/** Entries are bundled one by one: a shared chunk would make each load what only the others use. */
function bundleEntry(name: string, path: string): Promise<OutputChunk[]> {
  return chunksOf({
    input: { [name]: path },
    plugins: [
      {
        name: "on-demand",
        resolveId: { filter: { id: /^\.\/on-demand\.ts$/ }, handler: () => ({ id: "./on-demand.js", external: true }) },
      },
    ],
    transform: { target: "node20" },
    output: { comments: false, chunkFileNames: `${name}-[name]-[hash].js`, ...(name === "dag" && QUICK_TO_START) },
  })
}

function bundleTypes(): Promise<OutputChunk[]> {
  // The plugin warns on every build: of its generator, and of each zod locale, none of which is in the output.
  const logger = { info() {}, warn() {}, error: console.error }
  return chunksOf({ input: { index: LIBRARY }, plugins: [dts({ dtsOnly: true, tsconfig: "tsconfig.json", logger })] })
}

async function chunksOf(options: BuildOptions): Promise<OutputChunk[]> {
  const { output } = await build({
    ...options,
    platform: "node",
    external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).map(
      (name) => new RegExp(`^${name}(/|$)`),
    ),
    // rolldown only warns of an import that it cannot find, and leaves it to fail at run time.
    onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
    checks: { bundlerTimings: false },
    write: false,
  })
  return output.filter((file) => file.type === "chunk")
}
