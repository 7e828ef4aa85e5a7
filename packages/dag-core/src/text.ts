import { distance } from "fastest-levenshtein"

/** How much of an output a snapshot carries. */
export const PREVIEW_CHARS = 2000
const GIST_CHARS = 200
/** The three forms of ECMA-48: a control sequence, a control string such as a title or a link, and a short escape. */
const ESCAPE_CODE =
  /(?:\u001B\[|\u009B)[0-?]*[ -/]*[@-~]|(?:\u001B[\]PX^_]|[\u0090\u0098\u009D-\u009F])\P{Cc}*(?:\u0007|\u001B\\|\u009C)|\u001B[ -/]*[0-~]/gu

/** The start of `text`, never cut inside a character. */
export function preview(text: string, chars = PREVIEW_CHARS): string {
  return text.length <= chars ? text : text.slice(0, chars).replace(/[\uD800-\uDBFF]$/, "")
}

/** Users' and agents' text, with nothing left in it that a terminal would act on. */
export function plainText(text: string): string {
  return text
    .replaceAll(ESCAPE_CODE, "")
    .replaceAll(/\r\n?/g, "\n")
    .replaceAll(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "")
}

export function oneLine(text: string): string {
  return plainText(text).replaceAll(/\s+/g, " ").trim()
}

/** The start of a text of any length, as one line of at most `chars`. */
export function gist(text: string, chars = GIST_CHARS): string {
  const line = oneLine(preview(text, 4 * chars))
  return line.length > chars ? `${preview(line, chars - 1)}…` : line
}

/** A name in a message. */
export function quote(name: string): string {
  return JSON.stringify(name.length > 80 ? `${preview(name, 80)}…` : name)
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`
}

/** Names in a message, of which there may be thousands. */
export function quoteAll(names: readonly string[], most = 10): string {
  const shown = names.slice(0, most).map(quote).join(", ")
  return names.length > most ? `${shown} and ${names.length - most} more` : shown
}

/** A search for the nearest choice reads them all, so only the first few faults get one. */
export const MAX_SUGGESTIONS = 20

/** The choice that is fewest edits from `word`, ignoring case, separators and Unicode's forms. */
export function nearest(word: string, choices: Iterable<string>): { choice: string; isClose: boolean } | undefined {
  const plain = (name: string): string => name.slice(0, 100).normalize("NFKC").toLowerCase().replaceAll(/[-_ ]/g, "")
  const typed = plain(word)
  let best: string | undefined
  let fewest = Infinity
  for (const choice of choices) {
    const edits = distance(typed, plain(choice))
    if (edits < fewest) [best, fewest] = [choice, edits]
  }
  if (best === undefined) return undefined
  // Two edits turn any short name into any other.
  return {
    choice: best,
    isClose: fewest < typed.length && fewest <= Math.max(typed.length > 3 ? 2 : 1, typed.length / 3),
  }
}

/** " Did you mean …?", or nothing if no choice is close. */
export function didYouMean(word: string, choices: Iterable<string>): string {
  const found = nearest(word, choices)
  if (!found?.isClose) return ""
  const looksSame = found.choice.normalize() === word.normalize()
  return ` Did you mean ${quote(found.choice)}?${looksSame ? " It looks the same, but is another sequence of Unicode characters." : ""}`
}
