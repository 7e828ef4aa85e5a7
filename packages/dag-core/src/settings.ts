import * as z from "zod"
import { routingShape } from "./plan/schema.ts"
import { wholeNumber } from "./plan/scalars.ts"

export const DEFAULT_SETTINGS = {
  max_nodes_per_run: 10_000,
  max_prompt_bytes: 262_144,
  max_runs_per_session: 16,
  max_concurrency: Infinity,
  retention_days: 7,
  subscriber_ring: 1000,
  heartbeat_ms: 15_000,
  history_default_limit: 256,
  history_max_limit: 1000,
}

export type Settings = typeof DEFAULT_SETTINGS

const count = wholeNumber(1).optional()

export const settingsSchema = z.strictObject({
  max_nodes_per_run: count,
  max_prompt_bytes: count,
  max_runs_per_session: count,
  max_concurrency: count,
  retention_days: wholeNumber(0).optional(),
  subscriber_ring: count,
  heartbeat_ms: count,
  history_default_limit: count,
  history_max_limit: count,
})

/** `.omo/dag.yaml`, or the user's `omo-dag/config.yaml`. The settings stand at the top, or under `settings`. */
export const configSchema = z.strictObject({
  ...routingShape,
  ...settingsSchema.shape,
  settings: settingsSchema.optional(),
})
