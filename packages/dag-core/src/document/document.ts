import { type Path, valueAt } from "../plan/fields.ts"
import type { Problem } from "../refusal.ts"
import { DEFAULT_SETTINGS } from "../settings.ts"

const MAX_ITEMS = 100_000
export const MAX_DEPTH = 64
export const TOO_DEEP = `It is nested more than ${MAX_DEPTH} levels deep.`

/** A fault that stops the reading of a document. */
export class SyntaxFault extends Error {
  readonly offset: number
  readonly code: string

  constructor(message: string, offset: number, code = "syntax_error") {
    super(message)
    this.offset = offset
    this.code = code
  }
}

/** Reading stops at the first node too many, since the rest could cost seconds and gigabytes. */
export function tooManyNodes(maxNodes: number, offset: number): SyntaxFault {
  const message = `The plan has more than the ${maxNodes} nodes that the setting max_nodes_per_run allows.`
  return new SyntaxFault(message, offset, "node_count_exceeded")
}

/** Refuses a list or mapping of `count` items, if no plan could need so many. */
export function checkItems(count: number, maxNodes: number, offset: number): void {
  const most = Math.max(maxNodes, MAX_ITEMS)
  if (count > most) throw new SyntaxFault(`A list or mapping has more than ${most} items.`, offset)
}

/** Builds plain values, and remembers where in the text each part stood. */
export class Positions {
  readonly #offsets = new Map<unknown, Map<string | number, number>>()

  /** A field without a value is absent. */
  set(container: object, key: string | number, value: unknown, offset: number, keepsNull = false): void {
    const offsets = this.#offsets.get(container) ?? new Map<string | number, number>()
    if (offsets.has(key)) throw new SyntaxFault(`The field ${JSON.stringify(key)} is given twice.`, offset)
    this.#offsets.set(container, offsets.set(key, offset))
    if (value === null && typeof key === "string" && !keepsNull) return
    Object.defineProperty(container, key, { value, enumerable: true, writable: true, configurable: true })
  }

  sizeOf(container: object): number {
    return this.#offsets.get(container)?.size ?? 0
  }

  of(container: unknown, key: string | number): number | undefined {
    return this.#offsets.get(container)?.get(key)
  }

  /** Where the longest part of `path` that the document has begins. */
  along(root: unknown, path: Path): number {
    return path.reduce<number>((offset, key, depth) => this.of(valueAt(root, path.slice(0, depth)), key) ?? offset, 0)
  }
}

/** `1.10` and `007` are kept as they were typed, since text may be expected there. */
export function asTyped(value: unknown, source: string): unknown {
  return String(value) === source ? value : source
}

export interface Document {
  value: unknown
  /** Set if the text could not be read at all. */
  fault?: Problem
  /** Adds the file, line and column to each problem, and puts them in the order of the text. */
  locate(problems: Problem[]): Problem[]
}

/** Names what a copy from a chat or a web page left on the line at `offset`, which a parser's message would not. */
function pasteHint(text: string, offset: number): string {
  const [line = ""] = text.slice(text.slice(0, offset).lastIndexOf("\n") + 1).split("\n", 1)
  if (line.startsWith("```")) return " Remove the Markdown fence."
  return line.includes("\u00a0") ? " This line has a no-break space, which does not count as a space." : ""
}

/** Reads YAML or JSON. The parser is loaded only now, since most commands read no file. */
export async function parseDocument(
  source: string,
  format: "yaml" | "json",
  file: string,
  maxNodes = DEFAULT_SETTINGS.max_nodes_per_run,
): Promise<Document> {
  const text = source.replaceAll(/\r\n?/g, "\n")
  const { parse } = format === "json" ? await import("./json.ts") : await import("./yaml.ts")
  const positions = new Positions()
  const place = (found: { problem: Problem; offset: number }[]): Problem[] => {
    let [line, lineStart, lineEnd] = [1, 0, text.indexOf("\n")]
    return found
      .toSorted((a, b) => a.offset - b.offset)
      .map(({ problem, offset }) => {
        for (; lineEnd >= 0 && lineEnd < offset; line++)
          [lineStart, lineEnd] = [lineEnd + 1, text.indexOf("\n", lineEnd + 1)]
        return { ...problem, file, line, column: offset - lineStart + 1 }
      })
  }
  try {
    const value = parse(text, positions, maxNodes)
    const locate = (problems: Problem[]): Problem[] =>
      place(problems.map((problem) => ({ problem, offset: positions.along(value, problem.path ?? []) })))
    return { value, locate }
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error
    const [fault] = place([
      {
        problem: { code: error.code, message: error.message + pasteHint(text, error.offset), nodeIds: [] },
        offset: error.offset,
      },
    ])
    return { value: undefined, fault, locate: (problems) => problems }
  }
}
