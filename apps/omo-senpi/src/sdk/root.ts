import { dirname } from "node:path"
import { fileURLToPath } from "node:url"

/** Tells script cells where `sdk.js` and `library.js` are: beside this module, in the source and in dist/ alike. */
export function announceSdk(): void {
  process.env.OMO_DAG_SDK_ROOT = dirname(fileURLToPath(import.meta.url))
}
