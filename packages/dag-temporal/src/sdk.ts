import { statSync } from "node:fs"
import { createRequire } from "node:module"
import { messageOf, Refusal } from "@omo-dag/core"

interface Packages {
  client: typeof import("@temporalio/client")
  envconfig: typeof import("@temporalio/envconfig")
  worker: typeof import("@temporalio/worker")
}

const INSTALL = "npm install @temporalio/client@1.24 @temporalio/envconfig@1.24 @temporalio/worker@1.24"

/** Temporal's packages are optional, so only their types are imported anywhere. */
export function loadSdk<Name extends keyof Packages>(name: Name): Packages[Name] {
  // While the last `stat` was of a pipe or a socket, Node does not follow the links that pnpm and Bun install.
  statSync("/")
  try {
    return createRequire(import.meta.url)(`@temporalio/${name}`) as Packages[Name]
  } catch (error) {
    if (!messageOf(error).split("\n")[0]!.includes(`'@temporalio/${name}'`)) throw error
    const message = `Temporal's packages are not installed. Put them beside omo-dag with \`${INSTALL}\`; add \`--global\` if omo-dag was installed so.`
    throw new Refusal("temporal_unavailable", message)
  }
}
