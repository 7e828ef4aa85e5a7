import type * as Loaded from "./loaded.ts"

let loading: Promise<typeof Loaded> | undefined

/** The part of the extension that is loaded only on demand. */
export function load(): Promise<typeof Loaded> {
  return (loading ??= import("./on-demand.ts").then(({ loadInParts }) => loadInParts()))
}
