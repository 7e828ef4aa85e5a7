// What a host may load at every start. Nothing here brings in the engine, zod or native code.
export { hasRuns } from "./place.ts"
export { WORKFLOW_TOOL } from "./tool/declaration.ts"
export { forgive } from "./tool/forgive.ts"
export { preload } from "./preload.ts"
