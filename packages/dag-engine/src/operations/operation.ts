import * as z from "zod"
import { parseFields, Refusal } from "@omo-dag/core"
import type { Context } from "../context.ts"
import { refusing } from "../faults.ts"
import type { PlanSource } from "../prepare.ts"

export interface Operation<Input extends z.ZodObject = z.ZodObject, Result = unknown> {
  input: Input
  /** Only `call` has a context to give. Naming its type here would put all the engine's insides in the public types. */
  run(context: never, input: z.output<Input>): Promise<Result>
}

export function operation<Shape extends z.ZodRawShape, Result>(
  shape: Shape,
  run: (context: Context, input: z.output<z.ZodObject<Shape>>) => Promise<Result>,
): Operation<z.ZodObject<Shape>, Result> {
  return { input: z.strictObject(shape), run }
}

export async function call<Result>(
  context: Context,
  called: Operation<z.ZodObject, Result>,
  input: unknown = {},
): Promise<Result> {
  const parsed = parseArguments(called.input, input)
  return refusing(() => called.run(context as never, parsed))
}

export function parseArguments<Schema extends z.ZodObject>(schema: Schema, input: unknown): Partial<z.output<Schema>> {
  const faults: string[] = []
  const parsed = parseFields(schema, input, ({ message }) => faults.push(message))
  if (faults.length > 0) throw new Refusal("invalid_arguments", faults.join(" "))
  return parsed
}

export const callback = <Callback>(): z.ZodType<Callback, Callback> =>
  z.custom<Callback>((value) => typeof value === "function", "must be a function")

export const filled = z.string().refine((text) => text.trim() !== "", "must not be blank")

/** A run's id, a unique prefix of one, or a key. */
export const runName = filled

export const planSource = z.custom<PlanSource>((value) => value !== undefined, "is missing")

export const seq = z.int("must be a whole number").min(0, "must be 0 or more")

export const count = z.int("must be a whole number").min(1, "must be 1 or more")
