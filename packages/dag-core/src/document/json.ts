import { quote } from "../text.ts"
import { asTyped, type Builder, MAX_DEPTH, restOfLine, SyntaxFault, TOO_DEEP } from "./builder.ts"

const SPACE = /[ \t\r\n]*/y
const COMMENT = /\/\/[^\r\n]*|\/\*[^]*?\*\//y
const WORD = /[^ \t\r\n,:[\]{}/]*/y
const [QUOTE, BACKSLASH] = [34, 92]

/**
 * JSON, with comments and trailing commas allowed. `JSON.parse` reads each scalar, but not the whole: it would forget
 * positions, repeated fields and how a number was typed, and could not stop at a limit.
 */
export function parse(text: string, builder: Builder): unknown {
  let at = 0

  function skip(pattern: RegExp): boolean {
    pattern.lastIndex = at
    const matches = pattern.test(text)
    if (matches) at = pattern.lastIndex
    return matches
  }

  /** The next character that counts. */
  function peek(): string | undefined {
    do skip(SPACE)
    while (text[at] === "/" && skip(COMMENT))
    return text[at]
  }

  function expected(what: string, offset = at): never {
    const found = offset < text.length ? quote(restOfLine(text, offset)) : "the end"
    const hint = /['‘“„]/.test(text[offset] ?? "") ? " Use straight double quotes." : ""
    throw new SyntaxFault(`It is not valid JSON: ${what} was expected at ${found}.${hint}`, offset)
  }

  function readValue(depth: number): unknown {
    const opening = peek()
    if (opening !== "[" && opening !== "{") return readScalar()
    if (depth >= MAX_DEPTH) throw new SyntaxFault(TOO_DEEP, at)
    const [container, closing] = opening === "[" ? [[] as unknown[], "]"] : [{}, "}"]
    at++
    for (let nth = 1; peek() !== closing; nth++) {
      const offset = at
      if (Array.isArray(container)) builder.push(container, readValue(depth + 1), offset)
      else builder.set(container, readName(), nth, offset, () => readValue(depth + 1))
      if (peek() === ",") at++
      else if (text[at] !== closing) expected(`"," or "${closing}"`)
    }
    at++
    return container
  }

  function readName(): string {
    if (text[at] !== '"') expected("a field's name")
    const name = readScalar() as string
    if (peek() !== ":") expected('":"')
    at++
    return name
  }

  function readScalar(): unknown {
    const start = at
    const isText = text[at] === '"'
    if (!isText) skip(WORD)
    else
      for (at++; at < text.length; at++) {
        const char = text.charCodeAt(at)
        if (char === BACKSLASH) at++
        else if (char === QUOTE) break
      }
    const source = text.slice(start, isText ? ++at : at)
    try {
      const value: unknown = JSON.parse(source)
      return typeof value === "number" && !builder.isInSchema ? asTyped(value, source) : value
    } catch {
      return expected(isText ? "closed text on one line, with each backslash and tab escaped," : "a value", start)
    }
  }

  if (peek() === undefined) return undefined
  const value = readValue(0)
  return peek() === undefined ? value : expected("the end")
}
