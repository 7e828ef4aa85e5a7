// Two of the engine's operations without the rest of it. They need no settings, schemas, scheduler or drivers, and
// loading those takes longer than reading a run does.
import { Refusal } from "@omo-dag/core"
import type { Engine } from "./engine.ts"
import { refusing } from "./faults.ts"
import { placeOf, type PlaceOptions, projectScope } from "./place.ts"
import { findRun, readList, readSnapshot, type Viewpoint } from "./reading/read-run.ts"

export type Reader = Pick<Engine, "list" | "snapshot">

export function openReader(options: PlaceOptions = {}): Reader {
  const place = placeOf(options)
  const viewpoint: Viewpoint = { ...place, options, scope: projectScope(place.project), owners: new Map() }
  return {
    list: (filter = {}) => refusing(() => readList(viewpoint, filter)),
    snapshot: ({ runId, drift }) =>
      refusing(async () => {
        if (runId.trim() === "") throw new Refusal("invalid_arguments", '"runId" must not be blank.')
        return readSnapshot(viewpoint, await findRun(viewpoint, runId), drift)
      }),
  }
}
