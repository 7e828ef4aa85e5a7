import * as z from "zod"
import { Refusal } from "@omo-dag/core"
import { isAbandoned } from "@omo-dag/recovery"
import { addToConversation, bindKey, listRuns, lockKeys, runOfKey, runsOfConversation } from "@omo-dag/store"
import type { Context } from "../context.ts"
import { claimWhenFree } from "../owning/pursue.ts"
import { type Follower, followRuns } from "../reading/feed.ts"
import { isHeld, visibleRuns } from "../reading/read-run.ts"
import { callback, filled, operation } from "./operation.ts"

/** Tells of all that happens from now on in the runs that this engine may see, whoever owns them. */
export const follow = operation(
  {
    signal: z.instanceof(AbortSignal),
    onEvents: callback<Follower["onEvents"]>(),
    onActivity: callback<Follower["onActivity"]>(),
    onRest: callback<Follower["onRest"]>(),
    onFault: callback<Follower["onFault"]>(),
  },
  followRuns,
)

/**
 * Takes up the runs that stand still only because their owner has gone, and those of a live owner once it goes. With
 * `forkedFrom`, that conversation's runs become this one's too.
 */
export const recover = operation(
  {
    forkedFrom: filled.optional(),
    onFault: callback<Follower["onFault"]>(),
  },
  async (context, { forkedFrom, onFault }) => {
    if (forkedFrom) await inherit(context, forkedFrom)
    const { runs, damaged } = await visibleRuns(context)
    for (const { runId: _runId, ...fault } of damaged) onFault(Refusal.fromJSON(fault))
    for (const { runId } of runs.filter(isAbandoned).reverse()) {
      const isFree = !isHeld(context, runId)
      const claimed = claimWhenFree(context, runId).catch((error: unknown) => onFault(Refusal.from(error)))
      if (isFree) await claimed
    }
  },
)

async function inherit({ folder, scope }: Context, source: string): Promise<void> {
  const { runs } = await listRuns(folder, runsOfConversation(folder, source))
  if (runs.length === 0) return
  using _keys = await lockKeys(folder)
  for (const { runId, runKey } of runs)
    if (!runOfKey(folder, scope, runKey)) await bindKey(folder, scope, runKey, runId)
  await addToConversation(
    folder,
    scope,
    runs.map(({ runId }) => runId),
  )
}
