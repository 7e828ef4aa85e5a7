import * as z from "zod"
import { tighten } from "../data/template.ts"
import { MAX_DURATION_MS, parseDuration } from "../duration.ts"
import type { Command } from "../launch.ts"
import { splitWords } from "./words.ts"

/** A number or a boolean, where text is expected, is that text. */
export const text = z.union([z.string(), z.number().transform(String), z.boolean().transform(String)], {
  error: ({ input }) =>
    typeof input === "object" && input !== null && !Array.isArray(input)
      ? 'must be text. Put it in quotes if it has ": " in it or starts with "{"'
      : "must be text",
})

export const filledText = text.refine((value) => value.trim() !== "", "must not be blank")

/** Text that goes to the operating system, which cannot carry NUL. */
export const word = text.refine((value) => !value.includes("\0"), "must not contain a NUL character")

/** A lone item may stand for a list of one. */
export function listOf<Item extends z.ZodType>(item: Item) {
  return z.preprocess(
    (value: z.input<Item> | z.input<Item>[]) => (Array.isArray(value) ? value : [value]),
    z.array(item),
  )
}

/** A mapping whose keys the author chooses. zod would drop `__proto__` without a word. */
export function namesTo<Value extends z.ZodType>(value: Value, name = z.string()) {
  return z.preprocess(
    (names: Record<string, z.input<Value>>, context) => {
      if (names && Object.hasOwn(names, "__proto__")) context.addIssue('cannot have the name "__proto__"')
      return names
    },
    z.record(name, value),
  )
}

export function wholeNumber(least: number) {
  const error = `must be a whole number, ${least} or more`
  const digits = z.string().regex(/^\d+(\.0+)?$/, error)
  return z.union([z.number(), digits.transform(Number)], { error }).pipe(z.int(error).min(least, error))
}

const DOLLARS = "must be a number of dollars above zero, such as 40 or 0.5"

export const dollars = z
  .union([z.number(), z.string().transform(Number)], { error: DOLLARS })
  .pipe(z.number(DOLLARS).positive(DOLLARS))

export const flag = z.union(
  [z.boolean(), z.stringbool({ truthy: ["true", "yes"], falsy: ["false", "no"] })],
  "must be true or false",
)

const A_DURATION = "must be a duration with a unit, such as 90s, 1h30m or 250ms"

/** In milliseconds. */
export const duration = z
  .string(A_DURATION)
  .transform(parseDuration)
  .pipe(z.number(A_DURATION).max(MAX_DURATION_MS, "must be 24d or less"))

export const timeLimit = duration.refine((ms) => ms > 0, "must be more than zero")

/** `{command, args}`, a list of words, or a string that is split into words; with any `options` in the first form. */
export function commandWith<Options extends z.ZodRawShape>(options: Options) {
  const whole = z.strictObject({
    command: word.refine((value) => value.trim() !== "", "must name a program"),
    args: z.array(word, "must be a list of words").default([]),
    ...options,
  })
  return z.preprocess((value: string | (string | number | boolean)[] | z.input<typeof whole>, context) => {
    if (typeof value === "object" && !Array.isArray(value)) return value
    const split = Array.isArray(value) ? { words: value } : splitWords(tighten(String(value)))
    if ("words" in split) return { command: split.words[0] ?? "", args: split.words.slice(1) }
    context.addIssue({ code: "custom", message: split.fault })
    return z.NEVER
  }, whole)
}

export const command = commandWith({})

export function wordsOf({ command: program, args }: Command): string[] {
  return [program, ...args]
}
