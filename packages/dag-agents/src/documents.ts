import { open } from "node:fs/promises"
import { extname } from "node:path"
import { type Document, messageOf, parseDocument } from "@omo-dag/core"

const MAX_MIB = { yaml: 8, json: 64 }

/** Reads a plan or a settings file. `name` is what messages call it. */
export async function readDocument(path: string, name: string, maxNodes?: number): Promise<Document> {
  const format = /^\.jsonc?$/i.test(extname(path)) ? "json" : "yaml"
  const maxBytes = MAX_MIB[format] * 2 ** 20
  const unreadable = (code: string, message: string): Document => ({
    value: undefined,
    fault: { code, message, nodeIds: [], file: name },
    locate: (problems) => problems,
  })
  let text: string
  try {
    // One byte past the limit is enough to refuse it, and the path may be a pipe.
    const bytes = await readAtMost(path, maxBytes + 1)
    if (bytes.length > maxBytes) {
      return unreadable(
        "file_too_large",
        `It is larger than ${MAX_MIB[format]} MiB, the limit for a ${format.toUpperCase()} file.`,
      )
    }
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes)
  } catch (error) {
    const causes: Record<string, string> = {
      ENOENT: `There is no such file.${name === "-" ? " To read standard input, use /dev/stdin." : ""}`,
      EISDIR: "It is a folder.",
      ERR_ENCODING_INVALID_ENCODED_DATA:
        "It is not UTF-8 text; Windows may have saved it as UTF-16 or ANSI. Save it as UTF-8.",
    }
    return unreadable(
      "file_unreadable",
      causes[(error as NodeJS.ErrnoException).code ?? ""] ?? `It cannot be read: ${messageOf(error)}.`,
    )
  }
  return parseDocument(text, format, name, maxNodes)
}

/** A stream would leave as much again in chunks for the collector. */
async function readAtMost(path: string, most: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(most)
  await using file = await open(path)
  let size = 0
  for (let added = 1; added > 0 && size < most; size += added)
    added = (await file.read(bytes, size, most - size, null)).bytesRead
  return bytes.subarray(0, size)
}
