import { Refusal } from "@omo-dag/engine"

const WORD = /^\s*(?:"((?:[^"\\]|\\.)*)"(?=\s|$)|(\S+))/

/** What follows `/dag`, taken from the left. A word that has spaces stands in double quotes. */
export class Words {
  #rest: string
  /** Ends each complaint. */
  usage = ""

  constructor(typed: string) {
    this.#rest = typed
  }

  optional(): string | undefined {
    const match = WORD.exec(this.#rest)
    this.#rest = this.#rest.slice(match?.[0].length)
    return match ? (match[2] ?? match[1]!.replaceAll(/\\(.)/g, "$1")) : undefined
  }

  required(name: string): string {
    return this.optional() ?? this.refuse(`${name} is missing.`)
  }

  all(): string[] {
    const words: string[] = []
    for (let word = this.optional(); word !== undefined; word = this.optional()) words.push(word)
    return words
  }

  /** All that is left, as it was typed. */
  text(): string {
    return this.#rest.trim()
  }

  /** Takes `name` if it comes next. */
  flag(name: string): boolean {
    const before = this.#rest
    if (this.optional() === name) return true
    this.#rest = before
    return false
  }

  /** Gives back what was `taken`, unless something is left over. */
  end<Taken>(taken: Taken): Taken {
    const extra = this.optional()
    return extra === undefined ? taken : this.refuse(`${JSON.stringify(extra)} is not expected.`)
  }

  refuse(why: string): never {
    throw new Refusal("invalid_arguments", `${why}\nUsage: ${this.usage}`)
  }
}

/** The way to type `word`. */
export function spell(word: string): string {
  return /^"|\s/.test(word) ? `"${word.replaceAll(/["\\]/g, "\\$&")}"` : word
}
