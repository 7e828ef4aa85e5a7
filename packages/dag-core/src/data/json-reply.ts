import { type Context, createContext, runInContext } from "node:vm"
import { type Schema, Validator } from "@cfworker/json-schema"
import { messageOf } from "../refusal.ts"

/** Whatever opens a fence can close one, so that no unclosed fence is searched from again and again. */
const FENCE = /(?<![^\n])[ \t]*```[^\n`]*\n([^]*?)\n[ \t]*```/g
/** `JSON.parse` reads deeper values than `JSON.stringify` can write to the journal. */
const MOST_LEVELS = 200
const MOST_FAULTS = 5
const VALIDATION_LIMIT_MS = 5000
/** How many unclosed brackets in a reply's prose are tried, since each try may read the rest of it. */
const MOST_FALSE_STARTS = 20
/** Only the last so many blocks or brackets are parsed, since each that is no JSON costs an exception. */
const MOST_CANDIDATES = 10_000
/** Prose has these too: a checkbox, a citation, empty braces. */
const ASIDE = /^(?:\[\s*\d*\]|\{\s*\})$/
const CLOSING_SCALAR = /(?:\n|: )[ `*]*(-?[\d.]*\d|true|false|"[^"\n]*")[ `*.]*$/

interface Found {
  value: unknown
  written: string
}

/** The JSON of a reply if it satisfies `schema`, or what is wrong with it. */
export function readReply(text: string, schema: Schema = {}): { value: unknown } | { misfit: string } {
  const answer = answerIn(text, schema)
  if (!answer) return { misfit: "it holds no JSON" }
  const { value } = answer
  if (isDeeperThan(MOST_LEVELS, value)) return { misfit: `its JSON is nested more than ${MOST_LEVELS} levels deep` }
  try {
    const { valid, errors } = withinLimit(() =>
      new Validator(structuredClone(schema), "2020-12", false).validate(value),
    )
    if (valid) return { value }
    const causes = errors.filter(
      ({ keyword }) => keyword !== "properties" && keyword !== "items" && keyword !== "false",
    )
    const faults = (causes.length > 0 ? causes : errors).slice(0, MOST_FAULTS)
    return { misfit: faults.map(({ instanceLocation, error }) => `at ${instanceLocation}: ${error}`).join(" ") }
  } catch (error) {
    return { misfit: `its schema cannot be applied: ${messageOf(error)}` }
  }
}

let guard: Context | undefined

/** A `pattern` or a `$ref` can take exponential time, and only `vm` can interrupt that. */
function withinLimit<Result>(work: () => Result): Result {
  guard ??= createContext()
  guard.work = work
  return runInContext("work()", guard, { timeout: VALIDATION_LIMIT_MS }) as Result
}

/** One value is judged. Were all tried, an example or a checkbox that fits would pass for an answer that does not. */
function answerIn(text: string, { type }: Schema): Found | undefined {
  const [whole] = parse(text)
  if (whole) return whole
  const kinds = [type ?? []].flat().map((kind) => (kind === "integer" ? "number" : kind))
  const isWanted = ({ value }: Found): boolean =>
    kinds.length === 0 || kinds.some((kind) => kind === (Array.isArray(value) ? "array" : typeof value))
  const fenced = Array.from(text.matchAll(FENCE), ([, block]) => block!)
    .slice(-MOST_CANDIDATES)
    .flatMap(parse)
  const bracketed = bracketedIn(text).slice(-MOST_CANDIDATES).flatMap(parse)
  const closing = parse(CLOSING_SCALAR.exec(text.trimEnd().slice(-1000))?.[1] ?? "")
  return (
    fenced.findLast(isWanted) ??
    bracketed.findLast((found) => isWanted(found) && !ASIDE.test(found.written)) ??
    fenced.at(-1) ??
    (type && closing.find(isWanted)) ??
    bracketed.findLast(({ written }) => !ASIDE.test(written)) ??
    bracketed.findLast(isWanted)
  )
}

function bracketedIn(text: string): string[] {
  const found: string[] = []
  const opening = /[{[]/g
  for (
    let falseStarts = 0, start;
    falseStarts < MOST_FALSE_STARTS && (start = opening.exec(text)?.index) !== undefined;
  ) {
    const end = endOfBrackets(text, start)
    if (end === undefined) falseStarts++
    else {
      found.push(text.slice(start, end))
      // A part of broken JSON is not the answer.
      opening.lastIndex = end
    }
  }
  return found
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

function parse(written: string): Found[] {
  try {
    return [{ value: JSON.parse(written.trim()), written }]
  } catch {
    return []
  }
}
