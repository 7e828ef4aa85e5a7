import { once } from "node:events"
import { createWriteStream, fstatSync } from "node:fs"
import type { Writable } from "node:stream"
import type { Refusal } from "@omo-dag/engine"
import type { Command } from "commander"
import { jsonChunks, toJson } from "./json.ts"
import { afterRefusal } from "./views/refusals.ts"
import { plainText } from "./views/text.ts"

export const EXIT = { success: 0, failed: 1, refused: 2, paused: 3, interrupted: 130 }

const words = process.argv.slice(2)

/** Read here and not by the parser, since a usage error must be JSON too. */
export const wantsJson: boolean = words
  .slice(0, words.includes("--") ? words.indexOf("--") : undefined)
  .includes("--json")

/** What a write meets once the pipe or the terminal has been closed. */
const READER_HAS_GONE = ["EPIPE", "ECONNRESET", "EIO"]

// On a full disk, Node's own stream for a file drops the rest of a short write without an error.
const stdout: Writable = fstatSync(1).isFile() ? createWriteStream("", { fd: 1, autoClose: false }) : process.stdout
stdout.once("error", ({ code = "", message }: NodeJS.ErrnoException) => {
  if (READER_HAS_GONE.includes(code)) return
  process.stderr.write(`dag: The output is incomplete: ${message}.\n`)
  process.exitCode = EXIT.refused
})

/** Prints a command's result: as JSON, or as the lines that `describe` makes of it. */
export function print<Result>(result: Result, describe: (result: Result) => string[]): void {
  stdout.write(wantsJson ? jsonLine(result) : `${describe(result).join("\n")}\n`)
}

/** `print` for a result that holds a run's nodes, and so may be huge. */
export async function printRun<Result extends object>(
  result: Result,
  describe: (result: Result) => string[],
): Promise<void> {
  if (wantsJson) await stream(jsonChunks(result))
  else print(result, describe)
}

export function jsonLine(value: unknown): string {
  return `${toJson(value)}\n`
}

export function printRefusal(refusal: Refusal, command?: Command): void {
  const next = afterRefusal(refusal, words, command)
  if (wantsJson) stdout.write(jsonLine({ error: { ...refusal.toJSON(), next } }))
  else process.stderr.write(plainText(`dag: ${refusal.message}\n${next.map((step) => `Try: ${step}\n`).join("")}`))
}

/** Writes to stdout no faster than it is read, and stops when its reader has gone. */
export async function stream(chunks: AsyncIterable<string | Uint8Array> | Iterable<string>): Promise<void> {
  let isOpen = true
  stdout.once("error", () => (isOpen = false))
  for await (const chunk of chunks) {
    if (!stdout.write(chunk)) await once(stdout, "drain").catch(() => {})
    if (!isOpen) return
  }
}

/** Prints `bytes`, or with --json one object that has them as the text `name`. A terminal gets no escape codes. */
export function printBytes(name: string, { bytes, ...fields }: { bytes: AsyncIterable<Uint8Array> }): Promise<void> {
  if (wantsJson) return stream(asJson(fields, name, bytes))
  return stream(process.stdout.isTTY ? asText(bytes, plainText) : bytes)
}

async function* asText(bytes: AsyncIterable<Uint8Array>, escape: (text: string) => string): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true })
  for await (const chunk of bytes) yield escape(decoder.decode(chunk, { stream: true }))
  yield escape(decoder.decode())
}

/** One object whose last field holds the text, which is never whole in memory. */
async function* asJson(fields: object, name: string, bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  yield toJson({ ...fields, [name]: "" }).slice(0, -'"}'.length)
  yield* asText(bytes, (text) => toJson(text).slice(1, -1))
  yield '"}\n'
}
