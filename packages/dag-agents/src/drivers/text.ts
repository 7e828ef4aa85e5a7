import { StringDecoder } from "node:string_decoder"
import { gist, lineSplitter, plainText } from "@omo-dag/core"
import type { OnChunk } from "../processes/pipes.ts"

/** Far above any message. An agent that never ends a line would otherwise crash its keeper. */
const MAX_LINE_CHARS = 32 * 2 ** 20

export function lastLine(text: string): string {
  return gist(plainText(text).trim().split("\n").at(-1)!)
}

export function byLine(onLine: (line: string) => void): OnChunk {
  const decoder = new StringDecoder()
  const split = lineSplitter(onLine, MAX_LINE_CHARS)
  return (chunk) => split(decoder.write(chunk))
}

/** The last bytes of a stream. */
export class Tail {
  static readonly #MAX_BYTES = 1000
  #bytes = Buffer.alloc(0)

  add(chunk: Uint8Array): void {
    this.#bytes = Buffer.concat([this.#bytes, chunk.subarray(-Tail.#MAX_BYTES)]).subarray(-Tail.#MAX_BYTES)
  }

  get text(): string {
    return plainText(this.#bytes.toString()).trim()
  }
}

/** The first and last bytes of a stream, as they were written. */
export class Excerpt {
  static readonly #END_BYTES = 4096
  #head = Buffer.alloc(0)
  #tail = Buffer.alloc(0)
  #bytes = 0

  add(chunk: Uint8Array): void {
    const room = Excerpt.#END_BYTES - this.#head.length
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)])
    const rest = chunk.subarray(room).subarray(-Excerpt.#END_BYTES)
    this.#tail = Buffer.concat([this.#tail, rest]).subarray(-Excerpt.#END_BYTES)
    this.#bytes += chunk.length
  }

  get text(): string {
    const omitted = this.#bytes - this.#head.length - this.#tail.length
    const gap = omitted > 0 ? `\n[… ${omitted} bytes left out …]\n` : ""
    return Buffer.concat([this.#head, Buffer.from(gap), this.#tail]).toString()
  }
}
