import { type Path, valueAt } from "../plan/fields.ts"
import { quote } from "../text.ts"

const MAX_ITEMS = 100_000
const MAX_VALUES = 3_000_000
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

/** A line may be megabytes long, so only this much of it is looked at. */
export const NEAR_CHARS = 200

export function restOfLine(text: string, offset: number): string {
  return text.slice(offset, offset + NEAR_CHARS).split(/[\r\n]/, 1)[0]!
}

/** `1.10` and `007` are kept as they were typed, since text may be expected there. */
export function asTyped(value: unknown, source: string): unknown {
  return String(value) === source ? value : source
}

/** Makes a reader's lists and mappings. It stops at the first value too many, since the rest could cost gigabytes. */
export class Builder {
  readonly #maxNodes: number
  /** The fields that are being read, outermost first. */
  readonly #fields: string[] = []
  readonly #offsets = new Map<unknown, Map<string | number, number>>()
  readonly #mostPlaced: number
  #values = 0

  /** It remembers where in the text the first `mostPlaced` values stood. */
  constructor(maxNodes: number, mostPlaced: number) {
    this.#maxNodes = maxNodes
    this.#mostPlaced = mostPlaced
  }

  get hasPlacedAll(): boolean {
    return this.#values <= this.#mostPlaced
  }

  /** In an `output` schema values are plain JSON: `1.0` is a number, and `null` a value. */
  get isInSchema(): boolean {
    const at = this.#fields.indexOf("output")
    // Under `agents` and `categories`, names are the author's.
    return at > 0 && at < this.#fields.length - 1 && this.#fields[0] !== "agents" && this.#fields[0] !== "categories"
  }

  get #isInItem(): boolean {
    return this.#fields.length > 2 && this.#fields[0] === "nodes" && this.#fields[1] === "forEach"
  }

  push(list: unknown[], value: unknown, offset: number): void {
    const isNode = this.#fields.length === 1 && this.#fields[0] === "nodes"
    if (isNode && list.length >= this.#maxNodes) {
      const message = `The plan has more than the ${this.#maxNodes} nodes that the setting max_nodes_per_run allows.`
      throw new SyntaxFault(message, offset, "node_count_exceeded")
    }
    this.#note(list, list.length, list.push(value), offset)
  }

  /** Adds the `nth` field of a mapping, with what `read` gives. One without a value is absent, unless it is data. */
  set(mapping: Record<string, unknown>, field: string, nth: number, offset: number, read: () => unknown): void {
    if (Object.hasOwn(mapping, field)) throw new SyntaxFault(`The field ${quote(field)} is given twice.`, offset)
    this.#note(mapping, field, nth, offset)
    this.#fields.push(field)
    const value = read()
    const isPresent = value !== null || this.isInSchema || this.#isInItem
    this.#fields.pop()
    if (!isPresent) return
    if (field !== "__proto__") mapping[field] = value
    else Object.defineProperty(mapping, field, { value, enumerable: true, writable: true, configurable: true })
  }

  offsetOf(container: unknown, key: string | number): number | undefined {
    return this.#offsets.get(container)?.get(key)
  }

  /** Where the longest part of `path` that the document has begins. */
  along(root: unknown, path: Path): number {
    const inner = (offset: number, key: string | number, depth: number): number =>
      this.offsetOf(valueAt(root, path.slice(0, depth)), key) ?? offset
    return path.reduce(inner, 0)
  }

  #note(container: object, key: string | number, nth: number, offset: number): void {
    const most = Math.max(this.#maxNodes, MAX_ITEMS)
    if (nth > most) throw new SyntaxFault(`A list or mapping has more than ${most} items.`, offset)
    if (++this.#values > MAX_VALUES) throw new SyntaxFault(`It has more than ${MAX_VALUES} values.`, offset)
    if (!this.hasPlacedAll) return
    this.#offsets.set(container, (this.#offsets.get(container) ?? new Map<string | number, number>()).set(key, offset))
  }
}
