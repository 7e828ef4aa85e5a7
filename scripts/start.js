// `npm start -- ARGS` runs `dag ARGS`. With no arguments, or only `--model`, it runs the demo.
import { delimiter, join } from "node:path"
import { handOver } from "./hand-over.js"
import { BUN, ROOT, setUp } from "./toolchain.js"

const args = process.argv.slice(2)
const isDemo = args.length === 0 || (args[0]?.split("=")[0] === "--model" && args.length <= 2)

setUp()

// Scripts run in the package's folder. npm and Bun each have a variable for where the command was typed.
process.chdir(process.env.INIT_CWD ?? process.env.npm_config_local_prefix ?? ".")
// Our .npmrc must not apply to the npm commands of a plan.
for (const name of ["loglevel", "workspaces", "legacy_peer_deps"]) delete process.env[`npm_config_${name}`]
// npm and Bun put our tools first, among them a `pi` that cannot run on Node 20. The user's own programs come first
// instead, and then a `pi` that can.
const tools = join(ROOT, "node_modules/.bin")
const usersFolders = (process.env.PATH ?? "").split(delimiter).filter((folder) => folder !== tools)
process.env.PATH = [...usersFolders, join(ROOT, "examples/bin"), tools].join(delimiter)

if (isDemo) handOver(BUN, [join(ROOT, "examples/demo.ts"), ...args])
else handOver(process.execPath, [join(ROOT, "dist/dag.cjs"), ...args])
