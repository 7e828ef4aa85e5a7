import {
  CORE_SCHEMA,
  type Event,
  EVENT_ID,
  getScalarValue,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  YAMLException,
} from "js-yaml"
import { isMapping } from "../plan/fields.ts"
import { quote } from "../text.ts"
import { asTyped, type Builder, MAX_DEPTH, SyntaxFault, TOO_DEEP } from "./builder.ts"

/** The library holds all of a text's events at once, so what may begin a value is counted first. */
const MAX_MARKS = 1_000_000
const MARK = /[,[{]|[-:?](?![^\s,\]}])/g

/** What aliases may add to a document, in characters; each value counts for `VALUE_SIZE` more. */
const MAX_ALIASED_SIZE = 64 * 1024 * 1024
const VALUE_SIZE = 32

/** Fields in which `null` and `~` can only be meant as text. */
const ALWAYS_TEXT = new Set(["id", "key", "name", "prompt", "command"])

/** Fields that hold prose or a command, where `#12` is far likelier to be part of the text than a comment. */
const PROSE = new Set(
  "prompt run goal instructions criterion approval judgment finalJudgment label description task_summary".split(" "),
)
const TIGHT_COMMENT = /:?[ \t]*(#[^\s#].{0,40})/y
const CORE_TAG = /^!!(str|int|float|bool|null|seq|map)$/

/** By the library's words. */
const HINTS: [RegExp, string][] = [
  [/escape|hexadecimal/, "Put text that has a backslash in it in single quotes."],
  [/^tab/, "Tabs do not indent YAML. Use spaces."],
  [/non-printable|valid JSON character/, 'Write a control character as an escape in double quotes, such as "\\e".'],
  [/null byte/, "It may be UTF-16."],
  [/tag|alias|anchor/, "Put the text in quotes."],
  [
    / entry|mapping key/,
    'Check the indentation, and that each field has a space after ":". Put text that has ": " in it, or starts with a bracket or a quote, in quotes.',
  ],
  [/./, "Check the indentation and the quotes."],
]

/**
 * YAML with anchors and merge keys. The library's own conversion is not used: it forgets positions and how a scalar
 * was typed, and limits the number of aliases rather than what they expand to. Our patch to it, under `patches/`, lets
 * a `]` or `}` stand under its field's name: YAML forbids that, but people write it.
 */
export function parse(text: string, builder: Builder): unknown {
  const events = eventsOf(text)
  const anchors = new Map<string, { value: unknown; size: number; levels: number }>()
  let [next, size, aliasedSize] = [0, 0, 0]
  /** Of the node that is being read, and of its deepest part so far. */
  let [depth, deepest] = [0, 0]
  /** Of the last node that has a place in the text. An empty one has none. */
  let offset = 0

  /** Moves to the next item of a collection or a document, or past its end. */
  function hasItem(): boolean {
    const event = events[next]!
    if (event.type === EVENT_ID.POP) next++
    else offset = Math.max(offset, offsetOf(event))
    return event.type !== EVENT_ID.POP
  }

  /** `field` is the one whose value this is, if any. */
  function read(field?: string): unknown {
    const event = events[next++] as Extract<Event, { anchorStart: number }>
    const anchor = event.anchorStart < 0 ? undefined : text.slice(event.anchorStart, event.anchorEnd)
    if (event.type === EVENT_ID.ALIAS) return follow(anchor!, event.anchorStart - 1)
    const tag = event.tagStart < 0 ? undefined : text.slice(event.tagStart, event.tagEnd)
    if (tag && !CORE_TAG.test(tag))
      throw new SyntaxFault(
        `YAML reads ${quote(tag)} as a tag. Put text that starts with "!" in quotes.`,
        event.tagStart,
      )
    const [sizeBefore, deepestBefore] = [size, deepest]
    deepest = ++depth
    size += VALUE_SIZE
    const value =
      event.type === EVENT_ID.SCALAR
        ? scalarOf(event, field, tag)
        : event.type === EVENT_ID.SEQUENCE
          ? readList()
          : readMapping()
    depth--
    if (anchor) anchors.set(anchor, { value, size: size - sizeBefore, levels: deepest - depth })
    deepest = Math.max(deepest, deepestBefore)
    return value
  }

  function follow(anchor: string, at: number): unknown {
    const target = anchors.get(anchor)
    if (!target)
      throw new SyntaxFault(`No anchor ${quote(`&${anchor}`)} stands before this. If it is text, put it in quotes.`, at)
    deepest = Math.max(deepest, depth + target.levels)
    if (deepest > MAX_DEPTH) throw new SyntaxFault(TOO_DEEP, at)
    size += target.size
    aliasedSize += target.size
    if (aliasedSize > MAX_ALIASED_SIZE) throw new SyntaxFault("Its aliases expand to more than 64 MiB.", at)
    return target.value
  }

  function scalarOf(event: ScalarEvent, field: string | undefined, tag: string | undefined): unknown {
    const source = getScalarValue(text, event)
    size += source.length
    if (event.style !== SCALAR_STYLE.PLAIN || tag === "!!str") return source
    if (field && PROSE.has(field)) refuseCut(field, source ? event.valueEnd : offset + field.length)
    else if (/^[“‘„]/.test(source))
      throw new SyntaxFault(
        `YAML takes the curly quotes of ${quote(source)} as text. Use straight ones.`,
        event.valueStart,
      )
    const { value } = CORE_SCHEMA.resolveImplicitScalarTag(source)
    if (builder.isInSchema) return value
    if (value !== null) return asTyped(value, source)
    return source !== "" && (field === undefined || ALWAYS_TEXT.has(field)) ? source : null
  }

  function refuseCut(field: string, end: number): void {
    TIGHT_COMMENT.lastIndex = end
    const lost = TIGHT_COMMENT.exec(text)?.[1]
    if (!lost) return
    const cure = 'Put the text in quotes, or a space after "#" if it is a comment.'
    throw new SyntaxFault(`YAML reads ${JSON.stringify(lost)} as a comment, which cuts "${field}" short. ${cure}`, end)
  }

  function readList(): unknown[] {
    const list: unknown[] = []
    while (hasItem()) {
      const at = offset
      builder.push(list, read(), at)
    }
    return list
  }

  function readMapping(): object {
    const mapping = {}
    const given = new Set<string>()
    const merged: object[][] = []
    for (let nth = 1; hasItem(); nth++) {
      const at = offset
      const name = read()
      if (typeof name === "object" && name !== null)
        throw new SyntaxFault('A field needs a name. Put text that starts with "{" in quotes.', at)
      const field = `${name as string | number | boolean}`
      given.add(field)
      if (field !== "<<") builder.set(mapping, field, nth, at, () => readField(field))
      else merged.push(readMerged(at))
    }
    for (const source of merged.flat()) {
      for (const [field, value] of Object.entries(source)) {
        if (!given.has(field))
          builder.set(mapping, field, given.add(field).size, builder.offsetOf(source, field) ?? offset, () => value)
      }
    }
    return mapping
  }

  function readMerged(at: number): object[] {
    const sources = [read()].flat()
    if (sources.every(isMapping)) return sources
    throw new SyntaxFault("Only a mapping, or a list of them, can be merged with <<.", at)
  }

  function readField(field: string): unknown {
    const value = read(field)
    if (field !== "type" || !builder.isInSchema) return value
    // `type: null` is how people write the type "null".
    return Array.isArray(value) ? value.map((each: unknown) => each ?? "null") : (value ?? "null")
  }

  let root: unknown
  // Each turn passes over the opening of a document.
  while (events[next++]) {
    while (hasItem()) {
      const begins = offset
      const value = read() ?? undefined
      if (value !== undefined && root !== undefined)
        throw new SyntaxFault("A second YAML document begins here. Keep one to a file.", begins)
      root ??= value
    }
  }
  return root
}

function offsetOf(event: Event): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart - 1
  if (event.type !== EVENT_ID.SCALAR) return "start" in event ? event.start : -1
  const isQuoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED
  return event.valueStart - Number(isQuoted)
}

function eventsOf(text: string): Event[] {
  let marks = 0
  for (const { index } of text.matchAll(MARK)) {
    if (++marks > MAX_MARKS)
      throw new SyntaxFault(
        `It has more than ${MAX_MARKS} commas, fields and items. Write a plan this large as JSON.`,
        index,
      )
  }
  try {
    return parseEvents(text, { maxDepth: MAX_DEPTH })
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    const { reason, mark } = error
    const hint = HINTS.find(([pattern]) => pattern.test(reason))![1]
    const message = reason.startsWith("nesting") ? TOO_DEEP : `It is not valid YAML: ${reason.slice(0, 200)}. ${hint}`
    throw new SyntaxFault(message, mark?.position ?? 0)
  }
}
