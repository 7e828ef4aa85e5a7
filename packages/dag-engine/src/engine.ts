import * as z from "zod"
import type { Settings } from "@omo-dag/core"
import { createContext, type EngineOptions } from "./context.ts"
import { operations } from "./operations/index.ts"
import { call, callback, type Operation, parseArguments } from "./operations/operation.ts"
import type { RunHandle } from "./operations/starting.ts"
import { leaveAll } from "./owning/deliver.ts"
import type { Placement } from "./placement.ts"
import type { PlanSource } from "./prepare.ts"

type Operations = typeof operations

type ResultOf<Called> = Called extends Operation<z.ZodObject, infer Result> ? Promise<Result> : never

type Method<Called extends Operation> =
  object extends z.input<Called["input"]>
    ? (input?: z.input<Called["input"]>) => ResultOf<Called>
    : (input: z.input<Called["input"]>) => ResultOf<Called>

export interface StartOptions extends Placement {
  /** Starts a new run, even if the key has one. */
  fresh?: boolean
  /** Overrides the plan's. */
  concurrency?: number
  /** The Auto DAG request that the plan was made from. It is journalled, and the run follows Auto DAG's rules. */
  autoDag?: Record<string, unknown>
}

/** Each operation is a method that takes its input. All reject with a `Refusal`, and with nothing else. */
export type Engine = {
  [Name in Exclude<keyof Operations, "start" | "validate" | "rehearse">]: Method<Operations[Name]>
} & {
  /** As they hold for this engine. */
  readonly settings: Settings
  validate(plan: PlanSource): ResultOf<Operations["validate"]>
  /** A dry run: it resolves every agent, and tries `setup` and the final checks on the base. */
  rehearse(plan: PlanSource, placement?: Placement): ResultOf<Operations["rehearse"]>
  /** Resolves once the run is on disk. The same key and plan give the same run, which is resumed if it was paused. */
  start(plan: PlanSource, options?: StartOptions): Promise<RunHandle>
  /**
   * Pauses the runs that this engine owns, and lets go of them. In-process agents are stopped; others carry on and
   * are adopted by the next owner, unless `stopAttempts` is set.
   */
  close(options?: { stopAttempts?: boolean }): Promise<void>
}

const optionsSchema = z
  .strictObject({
    cwd: z.string(),
    stateDir: z.string(),
    settings: z.unknown(),
    agents: z.record(z.string(), callback()),
    piHost: callback(),
    sessionId: z.string(),
    host: z.unknown(),
    detach: z.boolean(),
    onActivity: callback(),
  } satisfies Record<keyof EngineOptions, z.ZodType>)
  .partial()

export async function openEngine(options: EngineOptions = {}): Promise<Engine> {
  parseArguments(optionsSchema, options)
  const context = await createContext(options)
  const methods = Object.entries<Operation>(operations).map(([name, each]) => [
    name,
    (input: unknown) => call(context, each, input),
  ])
  return {
    ...(Object.fromEntries(methods) as Engine),
    settings: context.settings,
    validate: (definition) => call(context, operations.validate, { definition }),
    rehearse: (definition, placement) => call(context, operations.rehearse, { ...placement, definition }),
    start: (definition, startOptions) => call(context, operations.start, { ...startOptions, definition }),
    close: ({ stopAttempts = false } = {}) => leaveAll(context, stopAttempts),
  }
}
