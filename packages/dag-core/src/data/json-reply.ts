import { type Schema, Validator } from "@cfworker/json-schema"
import { messageOf } from "../refusal.ts"

/** Whatever opens a fence can close one, so that no unclosed fence is searched from again and again. */
const FENCE = /(?<![^\n])[ \t]*```[^\n`]*\n([^]*?)\n[ \t]*```/g
/** `JSON.parse` reads deeper values than `JSON.stringify` can write to the journal. */
const MOST_LEVELS = 200
const MOST_FAULTS = 5
/** How many unclosed brackets in a reply's prose are tried, since each try may read the rest of it. */
const MOST_FALSE_STARTS = 20

/** The JSON of a reply that satisfies `schema`, or what is wrong with it. */
export function readReply(text: string, schema: object = {}): { value: unknown } | { misfit: string } {
  const validator = new Validator(structuredClone(schema) as Schema, "2020-12", false)
  let misfit: string | undefined
  for (const value of jsonIn(text)) {
    if (isDeeperThan(MOST_LEVELS, value)) return { misfit: `its JSON is nested more than ${MOST_LEVELS} levels deep` }
    try {
      const { valid, errors } = validator.validate(value)
      if (valid) return { value }
      const causes = errors.filter(
        ({ keyword }) => keyword !== "properties" && keyword !== "items" && keyword !== "false",
      )
      misfit ??= (causes.length > 0 ? causes : errors)
        .slice(0, MOST_FAULTS)
        .map(({ instanceLocation, error }) => `at ${instanceLocation}: ${error}`)
        .join(" ")
    } catch (error) {
      return { misfit: `its schema cannot be applied: ${messageOf(error)}` }
    }
  }
  return { misfit: misfit ?? "it holds no JSON" }
}

/** The likeliest first: the whole text, then fenced blocks from the last, then brackets amid prose from the longest. */
function* jsonIn(text: string): Generator {
  const whole = parse(text)
  if (whole) return yield whole.value
  for (const [, block] of [...text.matchAll(FENCE)].toReversed()) {
    const fenced = parse(block!)
    if (fenced) yield fenced.value
  }
  const found: { value: unknown; length: number }[] = []
  const opening = /[{[]/g
  for (
    let falseStarts = 0, start;
    falseStarts < MOST_FALSE_STARTS && (start = opening.exec(text)?.index) !== undefined;
  ) {
    const end = endOfBrackets(text, start)
    if (end === undefined) falseStarts++
    else {
      const bracketed = parse(text.slice(start, end))
      if (bracketed) found.push({ ...bracketed, length: end - start })
      // A part of broken JSON is not the answer.
      opening.lastIndex = end
    }
  }
  for (const { value } of found.toReversed().toSorted((a, b) => b.length - a.length)) yield value
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false
  return levels === 0 || Object.values(value).some((part) => isDeeperThan(levels - 1, part))
}

function endOfBrackets(text: string, start: number): number | undefined {
  let [depth, inString] = [0, false]
  for (let at = start; at < text.length; at++) {
    const char = text[at]
    if (char === '"') inString = !inString
    else if (inString) at += char === "\\" ? 1 : 0
    else if (char === "{" || char === "[") depth++
    else if ((char === "}" || char === "]") && --depth === 0) return at + 1
  }
  return undefined
}

function parse(text: string): { value: unknown } | undefined {
  try {
    return { value: JSON.parse(text.trim()) }
  } catch {
    return undefined
  }
}
