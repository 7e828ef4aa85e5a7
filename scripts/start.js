// `npm start -- ARGS` runs `dag ARGS`. With no arguments, or only `--model`, it runs the demo.
import { join } from "node:path"
import { handOver } from "./hand-over.js"
import { bunOf, ROOT, setUp } from "./toolchain.js"

const args = process.argv.slice(2)
const isDemo = args.length === 0 || (args[0]?.split("=")[0] === "--model" && args.length <= 2)

setUp(ROOT)

// Scripts run in the package's folder. npm and Bun each have a variable for where the command was typed.
process.chdir(process.env.INIT_CWD ?? process.env.npm_config_local_prefix ?? ".")
// Our .npmrc must not silence the npm commands of a plan.
delete process.env.npm_config_loglevel

if (isDemo) handOver(bunOf(ROOT), [join(ROOT, "examples/demo.ts"), ...args])
else handOver(process.execPath, [join(ROOT, "dist/dag.js"), ...args])
