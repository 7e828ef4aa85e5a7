// The root of a bundle of its own, which shares no file with the one that the host loads at every start.
import { preload } from "@omo-dag/engine/light"
import type * as Loaded from "./loaded.ts"

export async function loadInParts(): Promise<typeof Loaded> {
  await preload()
  return import("./loaded.ts")
}
