import { setImmediate as turn } from "node:timers/promises"

const PARTS = [() => import("@omo-dag/store"), () => import("@omo-dag/core"), () => import("./engine.ts")]

/** Loads the engine's code a part at a time. All at once, it would hold up a host's event loop for too long. */
export async function preload(): Promise<void> {
  for (const load of PARTS) {
    await load()
    await turn()
  }
}
